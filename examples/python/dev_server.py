"""An agent starts a web server as a job, waits until it listens, calls it and stops it."""

import asyncio
import shlex
import socket
import sys
import tempfile
from pathlib import Path

from tenuto import TenutoClient
from tenuto.session_events import SessionEvent, ToolExecutionCompleteData
from tenuto.testing import ScriptedModel, call

with socket.create_server(("127.0.0.1", 0)) as vacant:
    PORT = vacant.getsockname()[1]
SERVE = f"{shlex.quote(sys.executable)} -u -m http.server --bind 127.0.0.1 {PORT}"
FETCH = f"curl --silent --noproxy 127.0.0.1 http://127.0.0.1:{PORT}/"
MODEL = ScriptedModel(
    call("bash", command=SERVE, description="The web server", background=True),
    call("read_bash", id="job-1", until="output", from_start=True),
    call("bash", command=FETCH),
    call("stop_bash", id="job-1"),
    "The page is served.",
)


def show_results(event: SessionEvent) -> None:
    match event.data:
        case ToolExecutionCompleteData(result=result) if result:
            print(result.content.splitlines()[0])


async def main(site: Path) -> None:
    (site / "index.html").write_text("<h1>Hello</h1>\n")
    async with TenutoClient() as client:
        session = await client.create_session(
            provider=MODEL.provider,
            working_directory=str(site),
            available_tools=["bash"],
            permission_rules={"allow": [f"bash(={SERVE})", f"bash(={FETCH})"]},
            on_event=show_results,
        )
        print((await session.run("Check that the site is served.")).final_text)
        print(f"Jobs left: {len(await session.jobs())}")


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(Path(folder)))
