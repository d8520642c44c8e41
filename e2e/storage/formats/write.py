"""Writes a store of the current format, once, when that format is new. Usage: python -m storage.formats.write"""

import json
import tempfile
from pathlib import Path

from support import Launcher, MockModel, Reply, call, calls, tool

TOOLS = [tool("pay", asks=True), tool("look", effect="read")]


def fill(client, model):
    def create(name, **options):
        return client.create(sessionId=name, workingDirectory="/project", tools=TOOLS, permissions="inbox", **options)

    finished = create("finished", labels={"team": "billing"}, systemMessage={"content": "Be brief."})
    model.script(calls(call("pay", euros=40)), "Paid.", Reply("No.", status=400))
    message = finished.send("Pay.", context="Invoice 7.", idempotencyKey="invoice-7")
    finished.answer(finished.next("permission.requested"), {"kind": "approve-once"}, arguments={"euros": 4})
    finished.give(finished.next("external_tool.requested"), "done")
    finished.ended(message)
    finished.ended(finished.send("Fail."))
    finished.call("tenuto.interrupt")

    waiting = create("waiting")
    model.script(calls("pay", "look"))
    waiting.send("Pay and look.")
    waiting.next("external_tool.requested")
    waiting.send("Then this.")

    running, reply = create("running", detached=True), model.hold()
    running.send("Think.")
    reply.wait_until_asked()
    return {session.id: session.call("tenuto.transcript") for session in [finished, waiting, running]}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, MockModel() as model, Launcher(Path(folder), model) as launch:
        runtime = launch.tcp()
        transcripts = fill(runtime.connect(), model)
        runtime.kill()
        [(version,)] = launch.sql("PRAGMA user_version")
        fixture = Path(__file__).with_name(f"{version}.db")
        # This refuses to replace a fixture.
        launch.sql("VACUUM INTO ?", str(fixture))
        fixture.with_suffix(".json").write_text(json.dumps(transcripts, indent=1) + "\n")
