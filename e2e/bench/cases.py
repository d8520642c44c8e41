"""The benchmarks. Each treats the runtime as a black box, so any runtime of protocol v3 can run them."""

import time
from collections.abc import Callable

from .client import data_of
from .lab import Lab
from .measuring import Json, bounded, cpu_ms, memory, now, size_mib, summary, timed
from .mock_model import tokens


def cold_start(lab: Lab) -> Json:
    """New process and empty state each time; the page cache and HOME are warm."""
    connect, first_turn, cpu = [], [], []
    for _ in bounded(10, 40):
        lab.reset()
        start = now()
        client, pid = lab.start()
        connect.append(now() - start)
        client.turn(client.create())
        first_turn.append(now() - start)
        cpu.append(cpu_ms(pid) / 1e3)
    return {"connect_ms": summary(connect), "first_turn_ms": summary(first_turn), "cpu_ms": summary(cpu)}


def idle_memory(lab: Lab) -> Json:
    client, pid = lab.start()
    time.sleep(3)
    connected = memory(pid)
    client.turn(client.create())
    time.sleep(3)
    cpu = cpu_ms(pid)
    time.sleep(3)
    idle = round((cpu_ms(pid) - cpu) / 3, 2)
    return {"connected": connected, "after_one_turn": memory(pid), "idle_cpu_ms_per_s": idle}


def session_create(lab: Lab) -> Json:
    client, pid = lab.start()
    first, cpu = timed(client.create), cpu_ms(pid)
    wall = [timed(client.create) for _ in bounded(50, 20)]
    each = round((cpu_ms(pid) - cpu) / len(wall), 2)
    return {"first_ms": round(first * 1e3, 2), "wall_ms": summary(wall), "cpu_ms_each": each}


def measure_turns(
    lab: Lab, pid: int, create: Callable[[], str], turn: Callable[[str], object],
    sessions: int, skip: int, count: int,
) -> Json:  # fmt: skip
    """In each of several sessions, run `skip` turns and then time `count` more."""
    wall: list[float] = []
    records: list[Json] = []
    cpu, skipped = 0.0, 0
    for _ in bounded(sessions, 40):
        session = create()
        skipped = len([turn(session) for _ in bounded(skip, 150)])
        lab.log()
        cpu -= cpu_ms(pid)
        wall += [timed(turn, session) for _ in bounded(count, 45)]
        cpu += cpu_ms(pid)
        records += lab.log()["records"]
    return {
        "turns_before": skipped,
        "wall_ms": summary(wall),
        "cpu_ms_per_turn": round(cpu / len(wall), 2),
        "model_requests": len(records),
        "pairing_errors": sum(len(r["errors"]) for r in records),
        "mock_parse_ms": summary([r["parse_ms"] / 1e3 for r in records]),
        "last_request": {key: records[-1][key] for key in ("messages", "bytes", "tools")},
        "memory": memory(pid),
    }


def turn_10(lab: Lab) -> Json:
    client, pid = lab.start()
    return measure_turns(lab, pid, client.create, client.turn, 20, 5, 10)


def turn_500(lab: Lab) -> Json:
    client, pid = lab.start()
    return measure_turns(lab, pid, client.create, client.turn, 1, 450, 100)


def tool_round_trip(lab: Lab) -> Json:
    """A whole turn: model, external tool, model."""
    client, pid = lab.start()

    def turn(session: str) -> None:
        request: Json = {"sessionId": session, "requestId": client.pending_tool(session)}
        client.call("session.tools.handlePendingToolCall", **request, result="done")
        client.until(session, "session.idle")

    return measure_turns(lab, pid, client.create, turn, 10, 2, 10)


def streaming(lab: Lab, deltas: int = 20_000) -> Json:
    client, pid = lab.start()
    client.turn(client.create())
    runs = []
    for _ in bounded(3, 30):
        session = client.create()
        cpu, start = cpu_ms(pid), now()
        events = client.turn(session, f"[[stream {deltas}]]", timeout=120)
        wall, cpu = now() - start, cpu_ms(pid) - cpu
        parts = [data["deltaContent"] for data in data_of(events, "assistant.message_delta")]
        run = {"deltas_per_s": round(deltas / wall), "cpu_us_per_delta": round(cpu * 1e3 / deltas, 1)}
        text, sent = "".join(parts), "".join(tokens(deltas))
        unique = len(set(text.split()))
        run |= {"events": len(events), "lost": deltas - unique, "repeated": len(text.split()) - unique}
        final = data_of(events, "assistant.message")[-1]["content"]
        runs.append(run | {"deltas_intact": text == sent, "final_intact": final.split() == sent.split()})
    return {"runs": runs, "memory": memory(pid)}


def measure_sessions(lab: Lab, pid: int, create: Callable[[], str], turn: Callable[[str], object]) -> Json:
    """Growth per live session of one finished turn, over a process that already has one."""
    turn(create())
    time.sleep(3)
    base, count = memory(pid), 0
    result: Json = {"1": base}
    for target in (100, 300):
        count += len([turn(create()) for _ in bounded(target - count, 45)])
        time.sleep(3)
        used = memory(pid)
        result[str(count + 1)] = used | {"mib_each": round((used["pss_mib"] - base["pss_mib"]) / count, 3)}
        if count < target or used["pss_mib"] > 2048:
            break
    return result


def session_memory(lab: Lab) -> Json:
    client, pid = lab.start()
    return measure_sessions(lab, pid, client.create, client.turn)


def suspend(lab: Lab) -> Json:
    client, _pid = lab.start()
    wall = []
    for _ in bounded(20, 30):
        client.pending_tool(session := client.create())
        wall.append(timed(client.call, "session.suspend", sessionId=session))
    return {"wall_ms": summary(wall)}


def abort(lab: Lab) -> Json:
    """Abort a flowing stream and a stalled one, and watch the model's end of the connection."""
    client, _pid = lab.start()
    result = {}
    for name, interval in (("flowing", 20), ("stalled", 10_000)):
        reply, idle, closed = [], [], []
        for _ in bounded(10, 20):
            client.send(session := client.create(), f"[[drip {interval}]]")
            client.until(session, "assistant.message_delta")
            start = now()
            reply.append(timed(client.call, "session.abort", sessionId=session))
            client.until(session, "session.idle")
            idle.append(now() - start)
            time.sleep(0.5)
            closed += [r["closed_at"] - start for r in lab.log()["records"] if "closed_at" in r]
        result[name] = {"reply_ms": summary(reply), "idle_ms": summary(idle), "http_closed_ms": summary(closed)}
    return result


def cold_resume(lab: Lab) -> Json:
    client, _pid = lab.start()
    session = client.create()
    turns = len([client.turn(session) for _ in bounded(500, 150)])
    client.call("session.destroy", sessionId=session)
    stored = size_mib(lab.state)
    resume, cpu, next_turn = [], [], []
    for _ in bounded(5, 40):
        lab.kill_all()
        client, pid = lab.start()
        before = cpu_ms(pid)
        resume.append(timed(client.resume, session))
        cpu.append((cpu_ms(pid) - before) / 1e3)
        next_turn.append(timed(client.turn, session))
        client.call("session.destroy", sessionId=session)
    result = {"resume_ms": summary(resume), "cpu_ms": summary(cpu), "next_turn_ms": summary(next_turn)}
    return result | {"turns": turns, "state_mib": stored, "messages_sent": len(lab.log()["last"])}


def install_size(lab: Lab) -> Json:
    # The peer's executable is only a launcher for the library beside it.
    files = [lab.executable, *lab.executable.parent.glob("*.node")]
    size = sum(file.stat().st_size for file in files)
    return {"executable_mib": round(size / 2**20, 2), "home_mib": size_mib(lab.home)}


Case = Callable[[Lab], Json]
BENCHMARKS: list[Case] = [
    cold_start, idle_memory, session_create, turn_10, turn_500, tool_round_trip,
    streaming, session_memory, suspend, abort, cold_resume, install_size,
]  # fmt: skip
