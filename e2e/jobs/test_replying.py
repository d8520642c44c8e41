"""With `replyWhileWaiting`, the conversation goes on while a request waits."""

import pytest
from agent.steps import APPROVE, bash, runs, task, write

from support import Reply, call, calls, eventually, tool

from .steps import jobs, notices, woken

OPTIONS = {"tools": [tool("refund", asks=True)], "permissions": "inbox", "replyWhileWaiting": True}


def ask_while_waiting(session, model, *asked):
    """Returns the request that is left open."""
    model.script(*asked, "It waits for a manager.")
    first, request = session.send("Refund me."), session.next("permission.requested")
    assert session.ask("Any news?") == "It waits for a manager."
    assert session.ended(first)["outcome"] == "completed"
    return request


@pytest.mark.both_stores
def test_a_question_is_answered_while_the_approval_waits_and_the_result_comes_later(create, model, restart):
    session = create(**OPTIONS)
    request = ask_while_waiting(session, model, calls(call("refund", amount=5)))
    assert "no result yet" in model.requests[-1].texts("tool")[0]
    assert model.requests[-1].messages[-1]["content"] == "Any news?"
    assert [(job["kind"], job.get("endsAt")) for job in session.status()["jobs"]] == [("call", None)]

    session = restart().resume(session, continuePendingWork=True, **OPTIONS)
    assert session.ask("And now?") == "echo: And now?"
    assert [it["requestId"] for it in session.requests()] == [request["requestId"]]
    session.answer(request, APPROVE)
    session.give(session.next("external_tool.requested"), "Refunded 5.")
    woken(session)
    [notice] = notices(model.requests[-1])
    assert notice.endswith("> Refunded 5.") and len(session.stored("external_tool.requested")) == 1


def test_without_the_option_the_message_waits(create, model):
    session = create(**{**OPTIONS, "replyWhileWaiting": False})
    model.script(calls("refund"))
    session.send("Refund me."), session.next("permission.requested")
    second = session.send("Any news?")
    assert session.status()["queued"] == [second]


def test_a_programs_message_waits(create, model):
    session = create(**OPTIONS)
    model.script(calls("refund"))
    session.send("Refund me."), session.next("permission.requested")
    second = session.send("Paid.", source="payments")
    assert session.status()["queued"] == [second]


def test_a_wait_for_the_later_message_does_not_return_for_the_earlier_request(create, model):
    session = create(**OPTIONS)
    ask_while_waiting(session, model, calls("refund"))
    held = model.hold("Soon.")
    message = session.send("Hello?")
    held.wait_until_asked()
    assert session.call("tenuto.run.wait", messageId=message, timeoutMs=50)["outcome"] == "timeout"


def test_a_rejection_reaches_the_model_as_a_notice(create, model):
    session = create(**OPTIONS)
    session.answer(ask_while_waiting(session, model, calls("refund")), {"kind": "reject"})
    woken(session)
    assert "rejected" in notices(model.requests[-1])[0]


def test_the_model_withdraws_a_request_that_is_no_longer_wanted(create, model):
    session = create(**OPTIONS)
    request = ask_while_waiting(session, model, calls("refund"))
    model.script(calls(call("stop_bash", id="job-1")), "Withdrawn.")
    session.ask("Never mind.")
    assert "had no effect" in model.requests[-1].texts("tool")[-1]
    assert (session.requests(), session.answer(request, APPROVE)["success"]) == ([], False)


def test_an_approved_job_with_no_host_is_listed_as_a_stall(client, create, model):
    session = create(**OPTIONS)
    request = ask_while_waiting(session, model, calls("refund"))
    session.call("session.detach")
    assert client.call("tenuto.stalls.list")["stalls"] == []
    assert session.answer(request, APPROVE)["stall"]["tools"] == ["refund"]


def test_the_calls_behind_a_request_keep_their_order_and_hold_no_later_one_up(create, model, work):
    session = create(**OPTIONS, permissionRules={"allow": ["bash"]})
    request = ask_while_waiting(session, model, calls(write("file", "first"), bash("cat file > copy")))
    model.script(calls(bash("echo ran >> runs")), "Ran.")
    session.ask("Meanwhile, run it.")
    assert (jobs(session), runs(work), (work / "copy").exists()) == (["job-1", "job-2"], 1, False)
    session.answer(request, APPROVE)
    woken(session, 2)
    assert (work / "copy").read_text() == "first"


def test_a_sub_agent_that_waits_becomes_the_job(create, model):
    session = create(**OPTIONS)
    request = ask_while_waiting(session, model, calls(task()), calls("refund"))
    model.script(Reply("The refund is made."))
    session.answer(request, APPROVE)
    session.give(session.next("external_tool.requested"), "ok")
    woken(session)
    eventually(lambda: not jobs(session))
    assert notices(model.requests[-1])[0].endswith("> The refund is made.")
