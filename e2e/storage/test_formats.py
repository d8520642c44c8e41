"""A store of each released format opens whole, and its pending work goes on."""

import json
import shutil

import pytest
from storage.formats.write import FOLDER, TOOLS, version_of

from support import Session, eventually, refused

FIXTURES = [(path.parent.name, path) for path in sorted(FOLDER.glob("*/*")) if path.suffix in (".db", ".sql")]


def holds(found, stored):
    """Whether `found` has all that `stored` has. A later release may add fields."""
    if isinstance(stored, dict):
        return all(name in found and holds(found[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


@pytest.mark.both_stores
def test_the_current_format_has_a_fixture(client, launch):
    client.create()
    kept = [int(path.stem) for store, path in FIXTURES if store == ("postgres" if launch.database else "sqlite")]
    assert sorted(kept) == list(range(1, version_of(launch) + 1))


@pytest.mark.parametrize(("store", "fixture"), FIXTURES, indirect=["store"], ids=lambda it: getattr(it, "stem", it))
def test_a_released_store_opens_whole_and_goes_on(launch, model, store, fixture):
    if store:
        with store.server.connect(store.name) as connection:
            connection.execute(fixture.read_text())
    else:
        launch.home.mkdir()
        shutil.copy(fixture, launch.store)
    client = launch.tcp().connect()
    transcripts = json.loads(fixture.with_suffix(".json").read_text())
    finished, waiting, running = (Session(client, name) for name in transcripts)
    for session in [finished, waiting, running]:
        assert holds(session.call("tenuto.transcript"), transcripts[session.id])
    [labelled] = client.call("tenuto.sessions.list", labels={"team": "billing"})["sessions"]
    assert labelled["sessionId"] == "finished"
    [stall] = eventually(lambda: client.call("tenuto.stalls.list")["stalls"])
    assert (stall["sessionId"], stall["needs"]) == ("running", "resume")
    spent = client.call("tenuto.usage", labels={"team": "billing"})
    assert (spent["modelCalls"], spent["inputTokens"]) == (2, transcripts["finished"]["usage"]["inputTokens"])

    client.resume(finished, tools=TOOLS)
    assert finished.call("session.send", prompt="Pay.", context="Invoice 7.", idempotencyKey="invoice-7")[
        "alreadyPresent"
    ]
    with refused("user_aborted"):
        finished.execute("pay").result()
    finished.ask("Again.")
    assert model.requests[-1].texts("system")[0].endswith("Be brief.")

    [permission, _], [queued] = waiting.requests(), waiting.status()["queued"]
    client.resume(waiting, tools=TOOLS, continuePendingWork=True)
    waiting.decide(permission)
    for name in ["look", "pay"]:
        waiting.give(waiting.next("external_tool.requested", toolName=name), "done")
    assert waiting.reply_to(queued) == "echo: Then this."

    launch.serve()
    assert running.reply_to(transcripts["running"]["messages"][0]["messageId"]) == "echo: Think."
