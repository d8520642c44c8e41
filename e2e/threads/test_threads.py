"""A thread's life over HTTP."""

import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import Reply, call, calls, eventually, refused, tool

pytestmark = pytest.mark.both_stores

APPROVE = {"kind": "approve-once"}


def test_each_prompt_reaches_the_model_once_and_each_wait_settles_on_its_own_reply(launch, model):
    (shop := launch.folder / "shop").mkdir()
    launch.configure('model = "house-model"\n[workspaces.shop]\npath = "../shop"')
    web, first, second = launch.serve().web, model.hold("One."), model.hold("Two.")
    thread = web.create("  Orders ", workspace="shop", prompt="first")
    shown = {"title": "Orders", "started": True, "workspace": "shop", "directory": str(shop), "state": "running"}
    assert shown.items() <= thread.created.items()
    assert thread.wait(timeoutMs=0)["outcome"] == "timeout"
    first.release()
    assert thread.wait()["finalText"] == "One."

    sent = thread.post("/messages", prompt="second")
    assert (sent["messageCountBefore"], sent["alreadyPresent"]) == (2, False)
    assert thread.wait(sent["messageId"], timeoutMs=0)["outcome"] == "timeout"
    assert thread.get()["state"] == "running"
    second.release()
    assert thread.wait(sent["messageId"])["finalText"] == "Two."
    asked = [(request.body["model"], request.texts("user")) for request in model.requests]
    assert asked == [("house-model", ["first"]), ("house-model", ["first", "second"])]
    assert thread.texts() == ["first", "One.", "second", "Two."]
    assert thread.get("/transcript")["finalAssistantText"] == "Two."
    assert thread.post("/abort") == {"success": True}
    assert thread.get()["state"] == "idle"


def test_a_thread_is_the_same_session_over_json_rpc(server, web, launch):
    thread, client = web.create("Only a title"), server.connect()
    assert (thread.created["started"], thread.created["directory"]) == (False, str(launch.folder))
    [listed] = client.call("session.list")["sessions"]
    assert (listed["sessionId"], listed["summary"]) == (thread.id, "Only a title")
    session = client.resume(thread)
    session.ask("over TCP")
    assert session.reply_to(thread.send("over HTTP")) == "echo: over HTTP"
    assert thread.get("/transcript") == session.call("tenuto.transcript")


def test_threads_are_listed_in_pages_and_deleted(web):
    ids = [web.create(f"Thread {number}").id for number in range(5)]
    first = web.get("/v1/threads", limit=3)
    rest = web.get("/v1/threads", limit=3, cursor=first["cursor"])
    assert [thread["id"] for thread in first["threads"] + rest["threads"]] == ids[::-1]
    assert "cursor" not in rest
    assert web.request("DELETE", f"/v1/threads/{ids[0]}").result() == {"success": True}
    for verb in ["GET", "DELETE"]:
        with refused("session_not_found", naming=ids[0]):
            web.request(verb, f"/v1/threads/{ids[0]}").result()


def test_context_and_instructions_reach_the_model_and_not_the_transcript(web, model):
    reply = model.hold("One.")
    thread = web.create(prompt="first", context="cart: 3 items", instructions="Be brief.", model="small")
    queued = thread.send("second", context="cart: 4 items", key="k")
    model.script("Two.")
    reply.release()
    thread.wait(queued)
    request = model.requests[-1]
    assert request.texts("user") == [
        "<context>\ncart: 3 items\n</context>\n\nfirst",
        "<context>\ncart: 4 items\n</context>\n\nsecond",
    ]
    assert request.texts("system")[0].endswith("Be brief.") and request.body["model"] == "small"
    assert thread.texts() == ["first", "One.", "second", "Two."]
    assert thread.send("second", context="cart: 4 items", key="k") == queued
    with refused("idempotency_conflict"):
        thread.send("second", context="cart: 5 items", key="k")


def test_a_wait_tells_a_slow_a_failed_and_a_stopped_run_apart_even_after_a_restart(launch, server, web, model):
    slow = model.hold()
    thread = web.create(prompt="slow")
    assert thread.wait(timeoutMs=20)["outcome"] == "timeout"
    slow.wait_until_asked()
    assert thread.get()["state"] == "running"
    thread.post("/abort")
    model.script(Reply("No.", status=401))
    assert thread.wait(failed := thread.send("fail"))["error"]["code"] == "model_authentication"
    model.hold()
    suspended = thread.send("hold")
    thread.post("/suspend")
    server.kill()
    thread.web = launch.serve().web
    assert [thread.wait(it)["outcome"] for it in [None, failed, suspended]] == ["aborted", "failed", "suspended"]


def test_one_key_sent_many_times_at_once_makes_one_message(web, model):
    thread = web.create()
    with ThreadPoolExecutor(8) as pool:
        sent = list(pool.map(lambda _: thread.post("/messages", prompt="once", key="k"), range(8)))
    assert sorted(it["alreadyPresent"] for it in sent) == [False] + [True] * 7
    [message_id] = {it["messageId"] for it in sent}
    thread.wait(message_id)
    assert len(model.requests) == 1


@pytest.mark.parametrize("fields", [{}, {"prompt": "once", "context": "hidden"}], ids=["bare", "prompted"])
def test_one_key_makes_one_thread_even_across_a_restart(launch, server, web, fields):
    with ThreadPoolExecutor(8) as pool:
        threads = list(pool.map(lambda _: web.create(key="k", **fields), range(8)))
    assert sorted(it.created["alreadyPresent"] for it in threads) == [False] + [True] * 7
    threads[0].wait(threads[0].send("later"))
    server.kill()
    web = launch.serve().web
    threads.append(web.create(key="k", **fields))
    assert len({(it.id, it.created.get("messageId")) for it in threads}) == 1
    for other in [{"prompt": "other"}, fields | {"model": "other"}, fields | {"title": "Other"}]:
        with refused("idempotency_conflict"):
            web.create(key="k", **other)
    assert len(web.get("/v1/threads")["threads"]) == 1
    assert threads[-1].texts()[::2] == (["once", "later"] if fields else ["later"])


def test_a_tool_is_approved_and_answered_over_http(server, web, model):
    model.script(calls(call("pay", euros=40)))
    thread = web.create(prompt="pay", tools=[tool("pay", asks=True)])
    [permission] = thread.wait()["requests"]
    assert web.get("/v1/requests")["requests"] == [permission]
    assert (thread.get()["state"], thread.get()["openRequests"]) == ("waiting", 1)
    assert thread.answer(permission, APPROVE, arguments={"euros": 4}, by="on call") == {"success": True}
    [request] = thread.wait()["requests"]
    assert (request["kind"], request["arguments"]) == ("tool", {"euros": 4})
    thread.answer(request, "Paid.")
    assert thread.wait()["finalText"].endswith("Paid.")
    assert thread.answer(permission, {"kind": "reject"})["decidedBy"]["name"] == "on call"

    server.connect().resume(thread, tools=[tool("look")]).ask("hi")
    assert model.requests[-1].tools[:2] == ["pay", "look"]


def test_an_unanswered_approval_is_denied_at_its_deadline(web, model):
    model.script(calls("pay"))
    thread = web.create(tools=[tool("pay", asks=True)], permissionTimeoutMs=50)
    with thread.events() as events:
        message = thread.send("pay")
        request = events.until("permission.requested")[-1]["data"]
    assert thread.wait(message, untilEnded="true")["outcome"] == "completed"
    before = thread.get("/transcript")
    assert before["calls"][0]["error"]["code"] == "denied"
    assert thread.answer(request, APPROVE)["success"] is False
    assert thread.get("/transcript") == before


def test_an_interrupt_ends_the_open_call_and_the_run_goes_on(web, model):
    model.script(calls("pay"))
    thread = web.create(prompt="pay", tools=[tool("pay")])
    assert thread.wait()["outcome"] == "waiting"
    thread.post("/interrupt")
    assert thread.wait()["outcome"] == "completed"
    assert thread.get("/transcript")["calls"][0]["error"]["code"] == "user_aborted"


@pytest.mark.parametrize("end", ["kill", "terminate"])
def test_running_threads_go_on_after_a_restart_and_stopped_ones_do_not(launch, server, web, model, end):
    def start():
        reply, thread = model.hold(), web.create(prompt="first")
        reply.wait_until_asked()
        return thread, thread.send("second")

    client = server.connect()
    (parked, _), (suspended, _), (running, queued) = start(), start(), start()
    client.view(parked).call("tenuto.park")
    suspended.post("/suspend")
    getattr(server, end)()
    running.web = parked.web = suspended.web = launch.serve().web
    assert running.wait(queued)["finalText"] == "echo: second"
    assert running.texts() == ["first", "echo: first", "second", "echo: second"]
    assert parked.texts() == suspended.texts() == ["first"]
    assert len(model.requests) == 5


def test_a_server_takes_over_the_threads_of_one_that_dies(launch, server, web, model):
    spare, reply = launch.serve().web, model.hold()
    thread = web.create(prompt="first")
    reply.wait_until_asked()
    thread.web = spare
    queued = thread.send("by mail")
    server.kill()
    assert thread.wait(queued)["finalText"] == "echo: by mail"
    assert thread.texts()[::2] == ["first", "by mail"]


def test_an_answer_from_a_passing_runtime_is_carried_on_by_the_server(launch, web, model):
    model.script(calls("look"))
    thread = web.create(prompt="look", tools=[tool("look")])
    [request] = thread.wait()["requests"]
    _, passing = launch.stdio("--only-attended", OPENAI_API_KEY="passing-key")
    passing.view(thread).answer(request, "Seen.")
    assert thread.wait()["finalText"] == "echo: Seen."
    assert "passing-key" not in str([request.headers for request in model.requests])


def test_with_no_model_a_prompt_is_refused_and_not_stored(launch):
    server = launch.serve(OPENAI_BASE_URL=None)
    with refused("model_not_configured", naming="OPENAI_BASE_URL"):
        server.web.create(prompt="hi")
    assert server.web.get("/v1/threads")["threads"] == []
    thread = server.web.create()
    with refused("model_not_configured"):
        thread.send("hi")
    assert thread.get()["status"]["seq"] == 1
    eventually(lambda: "threads cannot run" in server.stderr())


def test_attaching_to_a_waiting_thread_leaves_its_approval_open(server, web, model):
    model.script(calls("pay"))
    thread = web.create(prompt="pay", tools=[tool("pay", asks=True)])
    [request] = thread.wait()["requests"]
    assert server.connect().resume(thread).requests() == [request]


def test_an_edit_in_the_wrong_place_approves_nothing(web, model):
    model.script(calls(call("pay", euros=1000)))
    thread = web.create(prompt="pay", tools=[tool("pay", asks=True)])
    [request] = thread.wait()["requests"]
    with refused("invalid_params", naming="beside"):
        thread.answer(request, APPROVE | {"arguments": {"euros": 1}})
    assert thread.wait()["requests"] == [request]


def test_a_thread_whose_call_has_no_host_is_waiting(server, web, model):
    thread = web.create()
    server.connect().resume(thread, tools=[tool("look")]).call("session.detach")
    model.script(calls("look"))
    with thread.events() as events:
        thread.send("look")
        events.until("tool.execution_start")
    assert thread.get()["state"] == "waiting"


def test_a_model_that_goes_in_circles_fails_its_run(web, model):
    model.default = lambda _: calls(f"no_such_tool_{len(model.requests)}")
    assert "25 turns" in web.create(prompt="go").wait()["error"]["message"]
    assert len(model.requests) == 26


@pytest.mark.sqlite_only
def test_a_thread_that_meets_a_full_disk_ends_once_there_is_room(server, web, model):
    reply, thread = model.hold("Lost."), web.create(prompt="first")
    queued = thread.send("second")
    reply.wait_until_asked()
    before = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    reply.release()
    eventually(lambda: server.stderr().count("cannot grow") >= 3)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)
    assert thread.wait()["error"]["code"] == "store_full"
    assert thread.wait(queued)["finalText"] == "echo: second"


def test_health_fails_once_the_runtime_is_shut_down(server, web):
    assert web.with_token(None).get("/health") == {"success": True}
    server.connect().call("runtime.shutdown")
    with refused("shutting_down"):
        web.get("/health")


def test_a_thread_may_be_given_its_id(web):
    assert web.create(id="order-7").id == "order-7"
    with refused("session_exists") as error:
        web.create(id="order-7")
    assert error.value.number == 409
