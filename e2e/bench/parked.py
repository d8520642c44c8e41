"""What parked sessions cost: 10,000 of them, each with an open approval. Usage: python -m bench.parked"""

import statistics
import tempfile
from pathlib import Path

from support import Client, Launcher, MockModel, Runtime, tool

from .measuring import memory, timed

FEW, MANY, AT_ONCE, SAMPLES = 100, 10_000, 50, 300
OPTIONS = {
    "provider": {"type": "scripted", "script": [{"toolCalls": [{"name": "pay", "arguments": {"euros": 40}}]}]},
    "tools": [tool("pay", asks=True)],
    "permissions": "inbox",
    "labels": {"team": "billing"},
}
PAGES = {
    "approvals": ("tenuto.requests.list", {}),
    "sessions": ("tenuto.sessions.list", {}),
    "sessions by label and state": ("tenuto.sessions.list", {"labels": {"team": "billing"}, "state": "parked"}),
}


def park(runtime: Runtime, count: int) -> None:
    for _ in range(count // AT_ONCE):
        client = runtime.connect()
        sessions = [client.create(**OPTIONS) for _ in range(AT_ONCE)]
        for session in sessions:
            session.send("Pay the invoice.")
        for session in sessions:
            session.next("permission.requested")
            session.call("tenuto.park")
        client.close()


def count_approvals(client: Client) -> int:
    page = client.call("tenuto.requests.list")
    count = len(page["requests"])
    while "cursor" in page:
        page = client.call("tenuto.requests.list", cursor=page["cursor"])
        count += len(page["requests"])
    return count


def main() -> None:
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other, MockModel() as model:  # noqa: SIM117
        with Launcher(Path(one), model) as small, Launcher(Path(other), model) as large:
            runtimes = {FEW: small.tcp(), MANY: large.tcp()}
            pid = runtimes[MANY].process.pid
            # Opens the store, which is no cost of parking.
            runtimes[MANY].connect().create().call("session.delete")
            before = memory(pid)["pss_mib"]
            for count, runtime in runtimes.items():
                park(runtime, count)
            clients = {count: runtime.connect() for count, runtime in runtimes.items()}
            assert [count_approvals(client) for client in clients.values()] == [FEW, MANY]
            print(f"{MANY} parked sessions add {memory(pid)['pss_mib'] - before:.2f} MiB to {before} MiB.")

            for name, (method, params) in PAGES.items():
                # Taking turns, so that both stores meet the same load on the machine.
                times = [[timed(it.call, method, **params) for it in clients.values()] for _ in range(SAMPLES)]
                few, many = (statistics.median(column) * 1e3 for column in zip(*times, strict=True))
                print(f"A page of 100 {name}: {few:.2f} ms among {FEW}, {many:.2f} ms among {MANY}.")


if __name__ == "__main__":
    main()
