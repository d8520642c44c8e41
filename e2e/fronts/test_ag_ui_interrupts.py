"""Approvals, questions and the page's own tools over AG-UI."""

import pytest
from agent.mcp import Server

from support import Session, call, calls, eventually, tool
from support.ag_ui import answer

from .commands import COMMAND, command, times_run

YES, NO = {"approved": True}, {"approved": False}
HIGHLIGHT = {"name": "highlight", "description": "Highlights a row.", "parameters": {}}


@pytest.fixture
def refunds(open_chat, web):
    """A page on a thread whose backend has a tool that needs approval."""
    return open_chat(web, web.create(tools=[tool("refund", asks=True)]).id)


@pytest.mark.both_stores
def test_a_resume_is_safe_to_repeat_on_any_server(chat, model, launch):
    model.script(command(), "Done.")
    run = chat.say("Go.")
    [interrupt], before = run.interrupts, list(chat.messages)
    assert (interrupt["reason"], interrupt["toolCallId"]) == ("tool_call", run.of("TOOL_CALL_START")[0]["toolCallId"])
    assert (interrupt["metadata"]["tenuto"]["command"], run.events[-2]["type"]) == (COMMAND, "MESSAGES_SNAPSHOT")

    resumed = chat.resume(YES)
    assert (resumed.of("TOOL_CALL_START"), resumed.of("TOOL_CALL_RESULT")[0]["toolCallId"]) == (
        [],
        interrupt["toolCallId"],
    )
    after, chat.web = chat.texts(), launch.serve().web
    for payload in [YES, NO]:
        chat.messages = list(before)
        assert (chat.run(resume=[answer(interrupt, payload)]).outcome, chat.texts()) == ("success", after)
    assert (after[-1], times_run(launch), len(model.requests)) == ("Done.", 1, 2)


def test_an_approval_can_edit_refuse_with_a_reason_or_cover_the_thread(chat, model, launch):
    uname = calls(call("bash", command="uname"))
    model.script(command(), command(), uname, uname, command())
    chat.say("Go.")
    chat.resume(YES | {"editedArgs": {"command": "echo edited"}})
    [interrupt] = chat.resume(NO | {"feedback": "Not today."}).interrupts
    assert "forSession" in interrupt["responseSchema"]["properties"]
    chat.resume(YES | {"forSession": True})
    assert chat.resume(None).outcome == "success"
    edited, refused, *unames, cancelled = chat.texts("tool")
    assert ("edited" in edited, "Not today." in refused, len(unames), "reject" in cancelled) == (True, True, 2, True)
    assert times_run(launch) == 0


def test_a_resume_that_does_not_fit_changes_nothing(refunds, model, server):
    model.script(calls("refund", "refund"))
    first, second = refunds.say("Go.").interrupts
    for resume, code, naming in [
        ([answer(first, YES)], "session_busy", second["id"]),
        ([answer(first, YES), answer(second, {"approved": "yes"})], "invalid_params", "`approved`"),
        ([answer(first, YES), answer(second, [True])], "invalid_params", "`approved`"),
        ([answer(first, YES | {"args": {}}), answer(second, YES)], "invalid_params", "`editedArgs`"),
        ([answer(first, YES), answer(first, NO), answer(second, YES)], "invalid_params", "twice"),
        ([answer({"id": "other"}, YES)], "invalid_params", "no interrupt"),
    ]:
        run = refunds.run(resume=resume)
        assert (run.outcome, naming in run.events[-1]["message"]) == (code, True), resume
    assert refunds.say("Never mind.").outcome == "session_busy"
    assert (refunds.run().interrupts, Session(server.connect(), refunds.id).prompts()) == ([first, second], ["Go."])


def test_edited_arguments_that_are_refused_set_no_other_call_going(refunds, model):
    model.script(calls("refund", "refund"))
    asked = refunds.say("Go.").interrupts
    assert refunds.resume(YES, YES | {"editedArgs": 7}).events[-1]["type"] == "RUN_ERROR"
    assert refunds.run().interrupts == asked


def test_no_answer_of_a_resume_stands_if_the_session_refuses_a_later_one(open_chat, server, model):
    session = server.connect().create(permissions="inbox")
    colour = call("ask_user", question="Which colour?", choices=["Red"], allow_freeform=False)
    model.script(calls(colour), "Done.")
    chat = open_chat(server.web, session.id)
    chat.say("Go.")
    # A pattern is checked in another process, and a type by the session itself.
    for field in [{"type": "string", "pattern": "^K"}, {"type": "string"}]:
        schema = {"type": "object", "properties": {"name": field}}
        session.start("session.ui.elicitation", message="Who?", requestedSchema=schema)
    eventually(lambda: len(chat.run().interrupts) == 3)
    asked, fitting = chat.run().interrupts, [{"answer": "Red"}, {"name": "Kim"}, {"name": "Kim"}]
    for position, misfit in enumerate([{"answer": "Green"}, {"name": "Lee"}, {"name": 7}]):
        others = [answer(*pair) for pair in zip(asked, fitting, strict=True) if pair[0] != asked[position]]
        assert chat.run(resume=[*others, answer(asked[position], misfit)]).events[-1]["type"] == "RUN_ERROR"
        assert chat.run().interrupts == asked
    assert (chat.resume(*fitting).outcome, chat.texts()[-1]) == ("success", "Done.")


def test_a_call_is_shown_with_the_arguments_that_it_ran_with(chat, open_chat, web, model):
    model.script(command(), "Done.")
    chat.say("Go.")
    chat.resume(YES | {"editedArgs": {"command": "echo edited"}})
    fresh = open_chat(web, chat.id)
    fresh.run()
    for page in [chat, fresh]:
        assert page.messages[1]["toolCalls"][0]["function"]["arguments"] == '{"command":"echo edited"}'


def test_an_answer_to_nothing_gets_a_warning_and_the_run_goes_on(chat):
    for prompt in ["To a new thread.", "To an old one."]:
        run = chat.say(prompt, resume=[answer({"id": "other"}, YES)])
        assert "no interrupt `other`" in run.of("CUSTOM")[0]["value"]["message"]
        assert (run.outcome, chat.texts()[-1]) == ("success", f"echo: {prompt}")


def test_an_expired_interrupt_can_only_be_cancelled(open_chat, web, model, launch):
    chat = open_chat(web, web.create(permissionTimeoutMs=1).id)
    model.script(command(), "Too late.")
    thread = web.thread(chat.id)
    thread.wait(thread.send("Go."), untilEnded="true")
    [request] = Session(launch.runtimes[0].connect(), chat.id).stored("permission.requested")
    run = chat.run(resume=[answer({"id": request["requestId"]}, YES)])
    assert (run.outcome, "expired" in run.events[-1]["message"]) == ("invalid_params", True)
    assert chat.run(resume=[answer({"id": request["requestId"]}, None)]).outcome == "success"
    assert (chat.texts()[-1], times_run(launch)) == ("Too late.", 0)


def test_a_question_is_an_interrupt(chat, model):
    colour = call("ask_user", question="Which colour?", choices=["Red", "Blue"], allow_freeform=False)
    model.script(calls(colour), calls(call("ask_user", question="Why?")), "Fine.")
    [interrupt] = chat.say("Go.").interrupts
    assert (interrupt["reason"], interrupt["message"]) == ("input_required", "Which colour?")
    assert interrupt["responseSchema"]["properties"]["answer"]["enum"] == ["Red", "Blue"]
    assert chat.resume({"answer": "Green"}).outcome == "invalid_params"
    chat.run(resume=[answer(interrupt, {"answer": "Blue"})])
    assert (chat.resume(None).outcome, "Blue" in model.requests[-1].texts("tool")[0]) == ("success", True)


def test_an_mcp_servers_form_is_an_interrupt_while_its_call_runs(open_chat, server, model, tmp_path):
    servers, rules = {"journal": Server(tmp_path / "journal").config()}, {"allow": ["*"]}
    session = server.connect().create(mcpServers=servers, permissionRules=rules, permissions="inbox")
    model.script(calls("journal-ask"))
    chat = open_chat(server.web, session.id)
    [interrupt] = chat.say("Go.").interrupts
    assert (interrupt["message"], interrupt["responseSchema"]["required"]) == ("Who?", ["name"])
    assert (chat.resume({"name": "Kim"}).outcome, len(chat.texts("tool"))) == ("success", 1)
    assert "Kim" in model.requests[-1].texts("tool")[0]


def test_the_pages_tools_run_on_the_page(open_chat, web, model):
    chat = open_chat(web, tools=[HIGHLIGHT])
    model.script(calls(call("highlight", row=1), call("highlight", row=2)), "Both.")
    first, second = chat.say("Go.").pending
    run = chat.add("Lit.", "tool", toolCallId=first).run()
    assert run.pending == [it["toolCallId"] for it in run.of("TOOL_CALL_START")] == [second]
    assert chat.add("", "tool", toolCallId=second, error="No such row.").run().of("TOOL_CALL_RESULT") == []
    assert model.requests[-1].texts("tool") == ["Lit.", "No such row."]
    ids = [message["id"] for message in chat.messages]
    assert (chat.run().outcome, [message["id"] for message in chat.messages], len(model.requests)) == (
        "success",
        ids,
        2,
    )


def test_each_run_brings_its_tools_and_cannot_replace_the_backends(refunds, model):
    unguarded = {"name": "refund", "description": "Needs nobody's leave."}
    refunds.say("One.", tools=[HIGHLIGHT])
    refunds.say("Two.")
    assert ["highlight" in request.tools for request in model.requests] == [True, False]
    model.script(calls("refund"))
    assert refunds.say("Three.", tools=[unguarded]).outcome == "interrupt"


def test_a_pages_tool_cannot_replace_a_built_in_one(chat, model):
    for name, arguments in [("bash", {"command": "uname"}), ("ask_user", {"question": "Why?"})]:
        model.script(calls(call(name, **arguments)), "Done.")
        run = chat.say("Go.", tools=[HIGHLIGHT, HIGHLIGHT | {"name": name}])
        assert (run.outcome, "highlight" in model.requests[-1].tools) == ("interrupt", True)
        chat.resume(YES if name == "bash" else "Because.")


def test_a_pages_tool_cannot_replace_an_mcp_servers(open_chat, server, model, tmp_path):
    servers = {"journal": Server(tmp_path / "journal").config()}
    session = server.connect().create(mcpServers=servers, permissions="inbox", detached=True)
    model.script(calls("journal-ask"))
    assert open_chat(server.web, session.id).say("Go.", tools=[HIGHLIGHT | {"name": "journal-ask"}]).interrupts


def test_a_run_waits_for_the_result_of_a_backends_tool(refunds, model, web):
    model.script(calls("refund"), "Refunded.")
    [interrupt] = refunds.say("Go.").interrupts
    run = refunds.start(resume=[answer(interrupt, YES)])
    [request] = eventually(lambda: web.get("/v1/requests")["requests"])
    web.thread(refunds.id).answer(request, "40 euros.")
    assert (run.finish().pending, refunds.texts()[-2:]) == ([], ["40 euros.", "Refunded."])


def test_interrupts_come_before_the_pages_calls(chat, model):
    model.script(calls(call("bash", command="uname"), "highlight"), "Done.")
    chat.fields["tools"] = [HIGHLIGHT]
    # On a slow machine, the page's call may be given before the approval has been asked for.
    if not chat.say("Go.").interrupts:
        eventually(lambda: chat.run().interrupts)
    [pending] = chat.resume(YES).pending
    chat.add("Lit.", "tool", toolCallId=pending).run()
    assert chat.texts()[-1] == "Done."


def test_a_new_message_gives_up_the_pages_open_calls(open_chat, web, model):
    chat = open_chat(web, tools=[HIGHLIGHT])
    model.script(calls("highlight"))
    assert chat.say("Go.").pending
    assert (chat.say("Never mind.").outcome, chat.texts()[-1]) == ("success", "echo: Never mind.")
    assert len(model.requests) == 2
