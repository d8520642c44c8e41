"""Following threads without attaching to them."""

import pytest

from support import Reply, calls, refused, tool

pytestmark = pytest.mark.both_stores

MIB = 1024 * 1024


def stored(events):
    return [event for event in events if "seq" in event]


def deltas(events):
    return [event["data"]["deltaContent"] for event in events if event["type"] == "assistant.message_delta"]


def test_a_stream_gives_the_history_and_then_every_delta(server, web, model):
    thread = web.create(prompt="first")
    thread.wait()
    model.script(Reply(words := [f"{number} " for number in range(2000)]))
    with thread.events() as events:
        thread.send("second")
        seen = events.until("tenuto.run_ended") + events.until("tenuto.run_ended")
        assert events.last_id == str(seen[-1]["seq"])
    assert deltas(seen) == words
    assert stored(seen) == server.connect().view(thread).log()


def test_a_stream_takes_up_after_a_kill_with_no_gap_or_repeat(launch, server, web, model):
    model.hold("Half")
    thread = web.create()
    with thread.events() as events:
        thread.send("think")
        seen = events.until("assistant.message_delta")
    assert thread.get()["status"]["partial"]["text"] == "Half"
    server.kill()
    server = launch.serve()
    with server.web.thread(thread.id).events(events.last_id) as events:
        seen += events.until("tenuto.run_ended")
    assert stored(seen) == server.connect().view(thread).log()


def test_a_stream_follows_a_session_that_another_process_runs(launch, web):
    session = launch.tcp().connect().create()
    with web.thread(session.id).events() as events:
        session.ask("hi")
        assert events.until("tenuto.run_ended") == session.log()


def test_a_reader_that_stalls_costs_bounded_memory_and_loses_no_stored_event(server, web):
    session = server.connect().create()
    with web.thread(session.id).events() as events:
        before = server.measure("VmHWM")
        for number in range(100):
            session.call("session.log", message="x" * MIB, ephemeral=True)
            session.call("session.log", message=str(number))
        session.ask("hi")
        assert server.measure("VmHWM") - before < 50 * 1024
        assert stored(events.until("tenuto.run_ended")) == session.log()


def test_a_stream_ends_with_an_error_when_its_thread_is_deleted(web):
    thread = web.create()
    with thread.events(last_id="1") as events:
        web.request("DELETE", thread.path).result()
        name, data = list(events)[-1]
    assert (name, data["error"]["code"]) == ("error", "session_not_found")


def test_a_stream_that_cannot_start_is_an_ordinary_error(web):
    thread = web.create()
    for path, last_id, code in [
        ("/v1/threads/nobody/events", None, "session_not_found"),
        (f"{thread.path}/events", "99", "invalid_cursor"),
        (f"{thread.path}/events", "soon", "invalid_params"),
        ("/v1/events", "99", "invalid_cursor"),
    ]:
        with refused(code):
            web.stream(path, last_id)


def test_the_feed_misses_nothing_while_its_reader_is_away(server, web, model):
    web.create(prompt="before").wait()
    model.script(calls("pay"))
    with web.stream("/v1/events?cursor=now") as feed:
        thread = web.create(prompt="pay", tools=[tool("pay", asks=True)])
        [opened] = feed.until("request_opened")
    thread.answer(opened["request"], {"kind": "reject"})
    with web.stream("/v1/events?cursor=now", feed.last_id) as feed:
        missed = feed.until("run_ended")
    assert [opened, *missed] == server.connect().call("tenuto.watch")["entries"][1:]


def test_the_feed_can_tell_of_any_change(web):
    with web.stream("/v1/events?changes=true") as feed:
        web.create()
        assert next(iter(feed)) == ("changed", {})


def test_an_observer_on_json_rpc_hears_from_its_request_on_until_it_cancels(server, web):
    thread, client = web.create(prompt="before"), server.connect()
    thread.wait()
    session, start = client.view(thread), thread.get()["status"]["seq"]
    observing = session.start("tenuto.observe", observerId="mine")
    session.send("after")
    client.take(lambda message: message.get("params", {}).get("event", {}).get("type") == "session.idle")
    client.notify("$/cancelRequest", id=observing.id)
    with refused("cancelled"):
        observing.result()
    session.ask("unheard")
    heard = [message["params"] for message in client.received if message.get("method") == "tenuto.observed"]
    assert {params["observerId"] for params in heard} == {"mine"}
    assert deltas(events := [params["event"] for params in heard]) == ["echo: after"]
    assert stored(events) == session.log(str(start))[:5]
    assert session.live() == []
