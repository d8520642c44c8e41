"""Writes a fixture of a format that is new. Usage: python -m storage.formats.write sqlite|postgres"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from support import Launcher, MockModel, Postgres, Reply, call, calls, tool
from support.postgres import program

FOLDER = Path(__file__).parent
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


def version_of(launch):
    [(version,)] = launch.sql("SELECT version FROM format" if launch.database else "PRAGMA user_version")
    return version


def dump(database):
    """As SQL alone, without comments or psql's own commands."""
    command = [program("pg_dump"), "--inserts", "--no-owner", database.url()]
    return re.sub(r"^(--.*|\\.*|)\n", "", subprocess.check_output(command, text=True), flags=re.M)


def write(name, database=None):
    """Refuses to replace a fixture."""
    with (
        tempfile.TemporaryDirectory() as folder,
        MockModel() as model,
        Launcher(Path(folder), model, database) as launch,
    ):
        # Whoever opens the fixture has to end the dead runtime's claims.
        launch.skips_leases = False
        runtime = launch.tcp()
        transcripts = fill(runtime.connect(), model)
        runtime.kill()
        fixture = FOLDER / name.format(version_of(launch))
        if database:
            with fixture.open("x") as file:
                file.write(dump(database))
        else:
            launch.sql("VACUUM INTO ?", str(fixture))
    fixture.with_suffix(".json").write_text(json.dumps(transcripts, indent=1) + "\n")


if __name__ == "__main__":
    if sys.argv[1] == "sqlite":
        write("sqlite/{}.db")
    else:
        with Postgres() as server, server.database() as database:
            write("postgres/{}.sql", database)
