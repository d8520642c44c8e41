"""Loops and crash loops end."""

import itertools

import pytest

from support import call, calls, eventually, tool


@pytest.fixture(autouse=True)
def view(launch):
    launch.configure('[permissions]\nallow = ["read"]')
    for name in "ab":
        (launch.folder / name).write_text(name)
    return lambda name: calls(call("view", path=name))


def notices(request):
    return [text for text in request.texts("user") if text.startswith("Notice from the runtime")]


@pytest.mark.parametrize("cycle", ["a", "ab"])
def test_a_model_that_repeats_itself_is_told_and_then_stopped(client, model, view, cycle):
    names = itertools.cycle(cycle)
    session, model.default = client.create(), lambda _: view(next(names))
    report = session.ended(session.send("Look."))
    assert (report["outcome"], report["error"]["code"]) == ("failed", "loop_detected")
    assert [len(notices(request)) for request in model.requests] == [0] * (len(cycle) + 10) + [1] * 10
    assert [warning["warningType"] for warning in session.seen("session.warning")] == ["loop"]


def test_a_model_that_heeds_the_notice_completes(client, model, view):
    session = client.create(budget={"maxRepeats": 4})
    model.default = lambda request: "I am stuck." if notices(request) else view("a")
    assert session.ask("Look.") == "I am stuck."
    assert len(model.requests) == 4


def test_the_same_call_with_new_results_is_no_loop(launch, client, model, view):
    def poll(_):
        (launch.folder / "a").write_text(f"{len(model.requests)} percent")
        return view("a") if len(model.requests) < 10 else "Done."

    session, model.default = client.create(budget={"maxRepeats": 2}), poll
    assert session.ask("Poll.") == "Done."
    assert notices(model.requests[-1]) == []


def test_a_sub_agent_that_loops_fails_only_its_task(client, model, view):
    session = client.create(budget={"maxRepeats": 2})
    model.script(calls(call("task", agent_type="explore", prompt="Look.")), view("a"), view("a"), view("a"), "Sorry.")
    assert session.ask("Delegate.") == "Sorry."
    assert session.verdicts() == ["ok"] * 3 + ["loop_detected"]
    assert len(notices(model.requests[-2])) == 1


@pytest.mark.both_stores
def test_a_step_that_three_runtimes_die_in_fails_its_run(launch, model):
    launch.configure("[store]\nlease_seconds = 1")
    launch.skips_leases = False
    server, reply = launch.serve(), model.hold()
    thread = server.web.create(prompt="Think.")
    for deaths in [1, 2, 3]:
        reply.wait_until_asked()
        server.kill()
        reply = model.hold() if deaths < 3 else None
        server = launch.serve()

    thread = server.web.thread(thread.id)
    [message] = [it["messageId"] for it in thread.get("/transcript")["messages"]]
    report = thread.wait(message, untilEnded="true")
    assert (report["outcome"], report["error"]["code"]) == ("failed", "crash_loop")
    assert len(model.requests) == 3
    assert thread.wait(thread.post("/retry")["messageId"])["finalText"] == "echo: Think."


def test_deaths_with_progress_between_them_end_nothing(client, model, view, restart):
    session, reply = client.create(), model.hold()
    message = session.send("Think.")
    for name in "abab":
        reply.wait_until_asked()
        model.script(view(name))
        reply = model.hold("Done.")
        session = restart().resume(session, continuePendingWork=True)
    reply.release()
    assert session.reply_to(message) == "Done."


def test_deaths_while_a_run_waits_for_a_clients_tool_end_nothing(client, model, restart):
    tools = [tool("pay", idempotent=True)]
    session = client.create(tools=tools)
    model.script(calls("pay"), "Done.")
    message = session.send("Pay.")
    for _ in range(4):
        session.next("external_tool.requested")
        session = restart().resume(session, tools=tools, continuePendingWork=True)
    session.give(session.next("external_tool.requested"), "Paid.")
    assert session.reply_to(message) == "Done."


def test_deaths_while_a_run_rests_at_an_approval_end_nothing(launch, model):
    options = {"tools": [tool("pay", asks=True)], "permissions": "inbox"}
    session = launch.tcp("--session-idle-timeout", "1").connect().create(**options)
    model.script(calls("pay"))
    session.send("Pay.")
    for _ in range(3):
        eventually(lambda: launch.sql("SELECT state FROM sessions WHERE has_work = 1") == [("parked",)])
        launch.runtimes[-1].kill()
        client = launch.tcp("--session-idle-timeout", "1").connect()
        session = client.resume(session, continuePendingWork=True, **options)
    assert len(session.requests()) == 1


def test_of_two_suspects_only_the_one_that_goes_on_crashing_fails(launch, model):
    def die_after(requests):
        eventually(lambda: len(model.requests) == requests)
        launch.runtimes[-1].kill()

    model.default = lambda _: model_holds
    model_holds = model.hold()
    web = launch.serve().web
    threads = {name: web.create(prompt=name) for name in ["guilty", "innocent"]}
    for requests in [2, 4]:
        die_after(requests)
        launch.serve()
    die_after(6)

    model.default = lambda request: model_holds if request.texts("user") == ["guilty"] else "Done."

    def outcome(name):
        thread = launch.runtimes[-1].web.thread(threads[name].id)
        return thread.wait(threads[name].created["messageId"], untilEnded="true")["outcome"]

    launch.serve()
    assert outcome("innocent") == "completed"
    die_after(8)
    launch.serve()
    assert outcome("guilty") == "failed"


def test_a_call_that_keeps_taking_its_host_down_fails_the_run(runtime, model):
    session, model.default = runtime.connect().create(tools=[tool("convert")]), lambda _: calls("convert")
    message = session.send("Convert.")
    for _ in range(3):
        request = session.next("external_tool.requested")
        session.call("session.detach")
        session = runtime.connect().resume(session, tools=[tool("convert")], continuePendingWork=True)
        session.call("tenuto.cancel", toolCallId=request["toolCallId"])
    assert session.ended(message)["error"]["code"] == "crash_loop"
