"""Finding sessions, and deleting them."""

import pytest

from support import calls, refused, tool

pytestmark = pytest.mark.both_stores


def ids(listing):
    return [session["sessionId"] for session in listing["sessions"]]


def all_pages(client, **query):
    pages = [client.call("tenuto.sessions.list", **query)]
    while "cursor" in pages[-1]:
        pages.append(client.call("tenuto.sessions.list", cursor=pages[-1]["cursor"], **query))
    return [ids(page) for page in pages]


def test_sessions_are_listed_with_their_metadata_from_creation_on(client, restart, tmp_path):
    spoken = client.create(workingDirectory=str(tmp_path / "project"))
    silent = client.create()
    spoken.ask("Plan the trip")
    client = restart()
    assert ids(client.call("session.list")) == [spoken.id, silent.id]
    assert ids(client.call("session.list", filter={"cwd": str(tmp_path / "project")})) == [spoken.id]
    assert client.call("session.getLastId") == {"sessionId": spoken.id}
    found = client.view(spoken).call("session.getMetadata")["session"]
    assert (found["summary"], found["state"], found["isRemote"]) == ("Plan the trip", "parked", False)
    assert client.call("session.getMetadata", sessionId="nobody") == {}


def test_pages_by_label_hold_each_session_once(client):
    made = [client.create(labels={"team": "ab"[number % 2], "tier": str(number % 3)}).id for number in range(10)]
    assert all_pages(client, labels={"team": "a"}, limit=2) == [[made[8], made[6]], [made[4], made[2]], [made[0]]]
    assert all_pages(client, labels={"team": "a", "tier": "0"}) == [[made[6], made[0]]]
    assert all_pages(client, labels={"team": "a' OR '1'='1"}) == [[]]


def test_paging_is_not_upset_by_changes_between_pages(client):
    made = [client.create() for _ in range(4)]
    first = client.call("tenuto.sessions.list", limit=2)
    made[0].ask("now the last to change")
    client.create()
    second = client.call("tenuto.sessions.list", limit=2, cursor=first["cursor"])
    assert ids(first) + ids(second) == [session.id for session in reversed(made)]


def test_sessions_are_listed_by_state(client, model, restart):
    options = {"tools": [tool("pay", asks=True)], "permissions": "inbox"}
    sessions = {state: client.create(**options) for state in ["idle", "waiting", "running", "parked"]}
    model.script(calls("pay"))
    sessions["waiting"].send("pay")
    sessions["waiting"].next("permission.requested")
    reply = model.hold()
    sessions["running"].send("think")
    reply.wait_until_asked()
    sessions["parked"].call("tenuto.park")
    for state, session in sessions.items():
        assert (all_pages(client, state=state), session.status()["state"]) == ([[session.id]], state)

    client = restart()
    assert [len(all_pages(client, state=state)[0]) for state in sessions] == [0, 0, 0, 4]


def test_a_cursor_from_nowhere_is_refused(client):
    for method in ["tenuto.sessions.list", "tenuto.requests.list", "tenuto.watch"]:
        with refused("invalid_cursor"):
            client.call(method, cursor="from nowhere")


def test_clients_hear_of_sessions_coming_and_going(client, other):
    session = client.create()
    session.ask("hi")
    session.call("session.delete")
    for kind in ["session.created", "session.updated", "session.deleted"]:
        heard = other.take(lambda message, kind=kind: message.get("params", {}).get("type") == kind)
        assert (heard["method"], heard["params"]["sessionId"]) == ("session.lifecycle", session.id)


@pytest.mark.sqlite_only
def test_a_deleted_session_is_gone_from_every_file(client, launch, model):
    kept = client.create()
    kept.ask("keep-this-text")
    doomed = client.create(tools=[tool("pay", asks=True)], permissions="inbox", labels={"note": "erase-this-text"})
    doomed.ask("erase-this-text " * 2000)
    model.script(calls("pay"))
    doomed.send("erase-this-text")
    doomed.next("permission.requested")
    assert launch.files_holding("erase-this-text")
    rows = launch.sql("SELECT json FROM events JOIN sessions ON session = key WHERE id = ?", doomed.id)

    def rows_on_disk():
        files = b"".join(path.read_bytes() for path in launch.home.glob("tenuto.db*"))
        return [packed for (packed,) in rows if packed[:40] in files]

    assert len(rows_on_disk()) == len(rows)

    assert doomed.call("session.delete") == {"success": True}
    assert launch.files_holding("erase-this-text") == rows_on_disk() == []
    assert launch.files_holding("keep-this-text")
    assert ids(client.call("session.list")) == [kept.id]
    assert client.call("tenuto.requests.list")["requests"] == []
    assert {entry["sessionId"] for entry in client.call("tenuto.watch")["entries"]} == {kept.id}
    assert doomed.call("session.delete")["success"] is False
    with refused("session_not_found"):
        client.resume(doomed)


def test_deleting_a_running_session_ends_its_work_and_frees_its_id(client, model):
    session, reply = client.create(sessionId="reused"), model.hold()
    waiter = session.start("session.sendAndWait", prompt="old")
    reply.wait_until_asked()
    session.call("session.delete")
    reply.wait_until_dropped()
    assert client.response(waiter.id).get("result", {}).get("outcome") != "completed"
    client.create(sessionId="reused").ask("new")
    assert model.requests[-1].texts("user") == ["new"]
