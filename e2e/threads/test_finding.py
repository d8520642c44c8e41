"""Searching and renaming threads, and finding requests and how they ended."""

import json

import pytest

from support import Reply, call, calls, refused, tool

pytestmark = pytest.mark.both_stores


def titles(web, **query):
    return [thread["title"] for thread in web.get("/v1/threads", **query)["threads"]]


def test_threads_are_found_by_any_part_of_their_title_in_any_case(web):
    threads = [web.create(title) for title in ("ÆRLIG talt", "100% sure", "100 more", "İstanbul", "snake_case!")]
    for search, found in {
        "ærlig T": ["ÆRLIG talt"],
        " 100% ": ["100% sure"],
        "İst": ["İstanbul"],
        "_": ["snake_case!"],
        "e!": ["snake_case!"],
        "'; --\0": [],
        "".join(map(chr, range(0x430, 0x430 + 120))): [],
        threads[2].id: ["100 more"],
    }.items():
        assert titles(web, search=search) == found
    assert titles(web, ids=json.dumps([threads[0].id, "absent", threads[1].id])) == ["100% sure", "ÆRLIG talt"]
    assert titles(web, ids="[]") == []
    for query in ({"search": "x" * 121}, {"ids": json.dumps(["x"] * 101)}, {"state": "asleep"}):
        with refused("invalid_params"):
            titles(web, **query)


def test_threads_are_filtered_by_state_and_paged_by_activity(server, web, model):
    idle = web.create("idle")
    model.script(Reply('"outcome":"discarded"'), Reply("No.", status=400), calls("pay"), calls("mail"))
    failed = web.create("failed", prompt="go")
    failed.wait()
    failed.wait(failed.send("again"))
    web.create("waiting", prompt="go", tools=[tool("pay", asks=True)]).wait()
    stalled = server.connect().create(name="stalled", tools=[tool("mail")])
    stalled.send("go")
    stalled.next("external_tool.requested")
    stalled.call("tenuto.park")
    held = model.hold()
    web.create("running", prompt="go")
    held.wait_until_asked()
    assert titles(web, state="running") == ["running"]
    assert titles(web, state="waiting") == ["stalled", "waiting"]
    assert titles(web, state="stalled") == ["stalled"]
    assert titles(web, state="idle") == ["failed", "idle"]
    assert titles(web, state="failed") == ["failed"]
    assert (failed.get()["failed"], web.thread(stalled.id).get()["stalled"]) == (True, "host")

    failed.wait(failed.post("/retry")["messageId"])
    idle.wait(idle.send("hello"))
    assert titles(web, state="failed") == []
    first = web.get("/v1/threads", order="activity", limit=2)
    assert [thread["title"] for thread in first["threads"]] == ["idle", "failed"]
    assert sorted(titles(web, order="activity", cursor=first["cursor"])) == ["running", "stalled", "waiting"]


def test_a_parked_session_is_renamed_and_keeps_its_request(server, web, model):
    session = server.connect().create(tools=[tool("pay", asks=True)], permissions="inbox")
    model.script(calls("pay"))
    session.send("go")
    request = session.next("permission.requested")
    session.call("tenuto.park")
    renamed = web.thread(session.id).post("/title", title=" Paying ")
    assert (renamed["title"], renamed["state"]) == ("Paying", "waiting")
    assert session.answer(request, {"kind": "approve-once"})["stall"]["tools"] == ["pay"]
    with refused("invalid_params"):
        web.thread(session.id).post("/title", title=" ")
    with refused("session_not_found"):
        web.thread("absent").post("/title", title="Any")


def test_requests_are_filtered_and_counted_and_their_ends_can_be_read(server, web, model):
    model.script(calls("hosted"), calls("pay", call("look", host="x"), call("ask_user", question="Which?")))
    hosted = server.connect().create(tools=[tool("hosted")])
    hosted.send("go")
    hosted.next("external_tool.requested")
    thread = web.create("Paying", prompt="go", tools=[tool("pay", asks=True), tool("look")])
    thread.wait()

    def names(**query):
        return sorted(request["toolName"] for request in web.get("/v1/requests", **query)["requests"])

    assert web.get("/v1/requests/count") == {"needPerson": 3}
    assert names(kind="tool") == ["hosted", "look"]
    assert names(kind="tool", search="PAY") == ["look"]
    [request] = web.get("/v1/requests", kind="permission")["requests"]
    path = f"/requests/{request['requestId']}/settlement"
    assert thread.get(path) == {}
    thread.answer(request, {"kind": "approve-once"}, by="ops")
    ended = thread.get(path)["event"]["data"]
    assert (ended["result"]["kind"], ended["decidedBy"]["name"]) == ("approved", "ops")
    with refused("session_not_found"):
        web.thread("absent").get(path)
