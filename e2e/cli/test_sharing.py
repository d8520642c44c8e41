"""Sessions that a server or an application has, or will come back to."""

import signal

import pytest

from support import calls, eventually, tool

from .shell import APPROVE

DEPLOY = {"tools": [tool("deploy", asks=True)], "requestPermission": True}


@pytest.fixture
def hosted(server):
    """A thread that the server keeps loaded, because an application is attached and hosts its tool."""
    return server.connect().resume(server.web.create(), tools=DEPLOY["tools"])


def test_a_run_goes_through_the_server_to_the_application_s_tool(tenuto, model, hosted):
    model.script(calls("deploy"), "Deployed.")
    job = tenuto.on_terminal("run", "--resume", hosted.id, "Deploy.", piped=["stdout"], OPENAI_BASE_URL=None)
    job.expect("Run deploy?").type("y\n").expect("Waiting for the tool deploy")
    request = hosted.next("external_tool.requested")
    assert "may have run" in tenuto("requests", "deny", request["requestId"], code=1).err
    hosted.give(request, "Live.")
    assert job.end().out == "Deployed.\n"
    assert len(hosted.stored("session.resume")) == 1


def test_the_model_of_a_session_in_use_is_not_changed(tenuto, hosted):
    assert "in use" in tenuto("run", "--resume", hosted.id, "--model", "other", "hi", code=1).err
    assert hosted.prompts() == []


def test_a_server_carries_a_run_on_after_an_answer_and_run_fetches_the_result(tenuto, model, web):
    model.script(calls("refund"), "Very well.")
    thread = web.create(prompt="Refund it.", tools=[tool("refund", asks=True)])
    [request] = thread.wait()["requests"]
    tenuto("requests", "deny", request["requestId"][:8], "--reason", "No.")
    assert thread.wait()["finalText"] == "Very well."
    assert tenuto("run", "--resume", thread.id).out == "Very well.\n"
    assert len(model.requests) == 2


def test_ctrl_c_only_leaves_a_run_that_is_being_watched(tenuto, model, hosted):
    reply = model.hold("Done.")
    message = hosted.send("Work.")
    job = tenuto.start("run", "--json", "--resume", hosted.id)
    eventually(lambda: job.out)
    job.process.send_signal(signal.SIGINT)
    assert job.end(130).summary["outcome"] == "waiting"
    reply.release()
    assert hosted.reply_to(message) == "Done."


def test_ctrl_c_spares_the_run_ahead(tenuto, model, hosted):
    reply = model.hold("Theirs.")
    message = hosted.send("Work.")
    job = tenuto.start("run", "--resume", hosted.id, "Mine.")
    eventually(lambda: "the run ahead" in job.err)
    job.process.send_signal(signal.SIGINT)
    assert "stays in the session's queue" in job.end(130).err
    reply.release()
    assert hosted.reply_to(message) == "Theirs."


def test_ctrl_c_holds_the_messages_behind(tenuto, model, hosted):
    reply = model.hold()
    job = tenuto.start("run", "--json", "--resume", hosted.id, "Mine.")
    reply.wait_until_asked()
    message = hosted.send("Theirs.")
    job.process.send_signal(signal.SIGINT)
    assert job.end(130).summary["outcome"] == "suspended"
    assert hosted.status()["queued"] == [message]


def test_only_its_own_answer_is_printed(tenuto, model, hosted):
    reply = model.hold("Theirs.")
    hosted.send("Work.")
    job = tenuto.start("run", "--resume", hosted.id, "Mine.")
    hosted.next("tenuto.message_queued")
    reply.release()
    assert job.end().out == "echo: Mine.\n"


def test_on_ask_deny_spares_the_request_of_the_run_ahead(tenuto, model, hosted):
    model.script(calls("deploy"))
    hosted.send("Deploy.")
    request = hosted.next("permission.requested")
    tenuto("run", "--on-ask", "deny", "--resume", hosted.id, "Mine.", code=3)
    assert hosted.answer(request, APPROVE)["success"]


def test_an_application_finds_its_pending_work_as_it_left_it(tenuto, model, client, restart):
    model.script(calls("deploy"), "Deployed.")
    session = client.create(**DEPLOY)
    message = session.send("Deploy.")
    request = session.next("permission.requested")
    client = restart()
    before = client.view(session).log()

    assert "its application's tools" in tenuto("run", "--resume", session.id, "Mine.", code=1).err
    tenuto("run", "--resume", session.id, "--model", "other", code=1)
    tenuto("run", "--resume", session.id, code=3)
    tenuto("sessions", "show", session.id)
    assert client.view(session).log() == before

    assert "application that hosts it" in tenuto("requests", "approve", request["requestId"]).err
    assert "application that hosts it" in tenuto("run", "--resume", session.id, code=3).err
    session = client.resume(session, continuePendingWork=True, **DEPLOY)
    session.give(session.next("external_tool.requested"), "Live.")
    assert session.reply_to(message) == "Deployed."


def test_an_application_s_idle_session_can_be_borrowed(tenuto, model, client):
    session = client.create(**DEPLOY)
    session.ask("one")
    session.call("session.detach")
    borrowed = tenuto("run", "--resume", session.id, "two")
    assert borrowed.out == "echo: two\n"
    assert "without its application's tools" in borrowed.err
    session = client.resume(session, **DEPLOY)
    session.ask("three")
    assert ["deploy" in request.tools for request in model.requests] == [True, False, True]
    assert len({str(start["setup"]["settings"]) for start in session.stored("session.resume")}) == 1


def test_a_follower_does_not_outwait_a_server_that_has_died(tenuto, model, server):
    model.hold()
    thread = server.web.create(prompt="hi")
    job = tenuto.start("run", "--resume", thread.id)
    eventually(lambda: "Waiting for the model" in job.err)
    server.kill()
    assert f"tenuto run --resume {thread.id}" in job.end(3).err


def test_a_run_that_is_parked_on_purpose_stays_parked(tenuto, model, client):
    reply = model.hold()
    job = tenuto.start("run", "hi")
    reply.wait_until_asked()
    client.call("tenuto.park", sessionId=tenuto.only_session())
    assert "tenuto run --resume" in job.end(3).err
    assert len(model.requests) == 1


def test_deleting_takes_a_session_from_its_server(tenuto, model, web):
    reply = model.hold()
    thread = web.create(prompt="hi")
    reply.wait_until_asked()
    assert tenuto("sessions", "delete", thread.id[:8]).out == f"Deleted {thread.id}\n"
    reply.wait_until_dropped()
    assert web.get("/v1/threads")["threads"] == []
