"""1,000 threads running at once, each with a reader on its event stream. Usage: python -m bench.threads

The model holds every reply until all have been asked for, so they really are in flight together.
"""

import asyncio
import json
import resource
import tempfile
import time
from pathlib import Path

from support import TOKEN, Launcher, MockModel, Runtime

from .measuring import cpu_ms

THREADS, DELTAS, BETWEEN_DELTAS = 1_000, 100, 0.05
WORDS = [f"word{number} " for number in range(DELTAS)]


def event(delta: dict[str, str], finish_reason: str | None = None) -> bytes:
    return f"data: {json.dumps({'choices': [{'delta': delta, 'finish_reason': finish_reason}]})}\n\n".encode()


async def start_model() -> asyncio.Server:
    all_asked = asyncio.Barrier(THREADS)

    async def reply(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
        await all_asked.wait()
        for word in WORDS:
            writer.write(event({"content": word}))
            await asyncio.sleep(BETWEEN_DELTAS)
        writer.write(event({}, "stop") + b"data: [DONE]\n\n")
        writer.close()

    return await asyncio.start_server(reply, "127.0.0.1", 0, backlog=THREADS)


async def run_thread(server: Runtime) -> int:
    """Returns how many events its reader got, having checked that they are all that there were."""
    thread = await asyncio.to_thread(server.web.create)
    reader, writer = await asyncio.open_connection("127.0.0.1", server.web.port)
    # With HTTP/1.0, the body comes without chunking.
    writer.write(
        f"GET {thread.path}/events HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode()
    )
    await reader.readuntil(b"\r\n\r\n")
    await asyncio.to_thread(thread.send, "Talk.")
    events: list[dict] = []
    while not events or events[-1]["type"] != "session.idle":
        if (line := await reader.readuntil()).startswith(b"data: "):
            events.append(json.loads(line[6:]))
    writer.close()
    last = (await asyncio.to_thread(thread.get))["status"]["seq"]
    assert [it["seq"] for it in events if "seq" in it] == list(range(1, last + 1))
    assert [it["data"]["deltaContent"] for it in events if it["type"] == "assistant.message_delta"] == WORDS
    return len(events)


async def main() -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    port = (await start_model()).sockets[0].getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, MockModel() as unused, Launcher(Path(folder), unused) as launch:
        server, start = launch.serve(OPENAI_BASE_URL=f"http://127.0.0.1:{port}/v1"), time.monotonic()
        events = sum(await asyncio.gather(*(run_thread(server) for _ in range(THREADS))))
        print(f"{THREADS} threads at once: {events} events read, none lost, in {time.monotonic() - start:.0f} s.")
        print(f"Peak memory: {server.measure('VmHWM') / 1024:.0f} MiB. CPU: {cpu_ms(server.process.pid) / 1e3:.1f} s.")


if __name__ == "__main__":
    asyncio.run(main())
