"""That one label's usage is summed as fast among many sessions as among few. Usage: python -m bench.usage"""

import argparse
import contextlib
import statistics
import sys
import tempfile
from pathlib import Path

from support import Client, Launcher, MockModel, Postgres

from .measuring import timed

FEW, SESSIONS_OF_A_CUSTOMER, AT_ONCE, SAMPLES = 1_000, 20, 200, 300
LONGEST_RATIO = 1.5
CONFIG = """
model = "test/big"

[providers.test]
type = "scripted"
script = "replies.json"

[prices.big]
input = 10
output = 50
"""
QUERY = {"labels": {"customer": "7"}}


def fill(launch: Launcher, count: int) -> Client:
    """Runs each session for real. Those of one customer are spread over the whole store."""
    launch.configure(CONFIG)
    (launch.home / "replies.json").write_text('[{"text": "Done."}]')
    client = launch.tcp().connect()
    for first in range(0, count, AT_ONCE):
        customers = [str(number % (count // SESSIONS_OF_A_CUSTOMER)) for number in range(first, first + AT_ONCE)]
        created = [
            client.start("tenuto.threads.create", title="Refund", prompt="Refund.", labels={"customer": customer})
            for customer in customers
        ]
        threads = [it.result() for it in created]
        waits = [client.start("tenuto.run.wait", sessionId=it["id"], messageId=it["messageId"]) for it in threads]
        assert {wait.result()["outcome"] for wait in waits} == {"completed"}
        client.forget()
    assert client.call("tenuto.usage", **QUERY)["modelCalls"] == SESSIONS_OF_A_CUSTOMER
    return client


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(MockModel())
        server = stack.enter_context(Postgres()) if options.postgres else None
        clients = []
        for count in [FEW, options.sessions]:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            database = stack.enter_context(server.database()) if server else None
            clients.append(fill(stack.enter_context(Launcher(folder, model, database)), count))
        # Taking turns, so that both stores meet the same load on the machine.
        times = [[timed(client.call, "tenuto.usage", **QUERY) for client in clients] for _ in range(SAMPLES)]
        few, many = (statistics.median(column) * 1e3 for column in zip(*times, strict=True))
        whole = timed(clients[1].call, "tenuto.usage") * 1e3
    print(f"The usage of one label: {few:.2f} ms among {FEW} sessions, {many:.2f} ms among {options.sessions}.")
    print(f"The usage of all {options.sessions}: {whole:.0f} ms.")
    sys.exit(f"That is more than {LONGEST_RATIO} times as long." if many > LONGEST_RATIO * few else None)


if __name__ == "__main__":
    main()
