"""`tenuto.watch`: one durable feed across sessions."""

import pytest

from support import calls, tool

pytestmark = pytest.mark.both_stores


def awaiting_approval(client, model):
    session = client.create(tools=[tool("pay", asks=True)], permissions="inbox")
    model.script(calls("pay"))
    return session, session.send("pay"), session.next("permission.requested")


def test_a_watcher_that_never_attached_hears_of_a_new_approval(client, other, model):
    client.create().ask("old news")
    cursor = other.call("tenuto.watch", cursor="now", waitMs=0)["cursor"]
    poll = other.start("tenuto.watch", cursor=cursor, waitMs=300_000)
    session, message, asked = awaiting_approval(client, model)
    (entry,) = poll.result()["entries"]
    assert (entry["kind"], entry["sessionId"], entry["messageId"]) == ("request_opened", session.id, message)
    assert (entry["request"]["requestId"], entry["request"]["toolName"]) == (asked["requestId"], "pay")


def test_a_watcher_that_was_down_misses_nothing(client, model, restart):
    first, message, asked = awaiting_approval(client, model)
    cursor = client.call("tenuto.watch")["cursor"]
    second = client.create()
    second.ask("hi")
    first.answer(asked, {"kind": "reject"}, by="auditor")
    first.ended(message)

    client, entries = restart(), []
    while (page := client.call("tenuto.watch", cursor=cursor, limit=1, waitMs=0))["entries"]:
        entries, cursor = entries + page["entries"], page["cursor"]
    happened = [(entry["kind"], entry["sessionId"]) for entry in entries]
    assert happened == [("run_ended", second.id), ("request_settled", first.id), ("run_ended", first.id)]
    assert (entries[0]["outcome"], entries[0]["finalText"]) == ("completed", "echo: hi")
    assert entries[1]["decidedBy"]["name"] == "auditor"


def test_a_cursor_stays_good_when_the_newest_session_is_deleted(client):
    doomed = client.create()
    doomed.ask("one"), doomed.ask("two")
    cursor = client.call("tenuto.watch")["cursor"]
    doomed.call("session.delete")
    client.create().ask("three")
    assert [entry["finalText"] for entry in client.call("tenuto.watch", cursor=cursor)["entries"]] == ["echo: three"]
