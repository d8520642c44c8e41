"""The model's questions, forms, and answering both from the inbox."""

import asyncio
import json

import pytest
from parts import MCP_SERVERS, PATIENCE, hosting, refused

from tenuto import Tool, UnsupportedError
from tenuto.testing import BlockingHarness, Harness, ScriptedModel, call

ASK = call("ask_user", question="Which colour?", choices=["red", "blue"])


@pytest.mark.parametrize("answer", ["blue", {"answer": "blue", "wasFreeform": False}])
async def test_a_handler_answers_the_models_question(client, answer):
    asked, model = [], ScriptedModel(ASK, call("ask_user", question="Why?"), "Over.")

    def respond(request, invocation):
        asked.append(request)
        return answer

    await (await client.create_session(provider=model.provider, on_user_input_request=respond)).run("Paint")
    assert asked == [
        {"question": "Which colour?", "choices": ["red", "blue"], "allowFreeform": True},
        {"question": "Why?", "choices": [], "allowFreeform": True},
    ]
    assert "blue" in model.requests[-1].texts("tool")[0]


@pytest.mark.parametrize("handler", [lambda *_: 1 / 0, lambda *_: None])
async def test_a_handler_that_gives_no_answer_fails_only_the_call(client, handler):
    session = await client.create_session(provider=ScriptedModel(ASK, "Over.").provider, on_user_input_request=handler)
    assert (await session.run("Paint")).final_text == "Over."
    assert [it.error.code for it in (await session.transcript()).calls] == ["failure"]


@pytest.mark.parametrize("answer", ["blue", {"answer": "blue"}])
async def test_a_question_outlasts_the_runtime_in_the_inbox(answer):
    async with Harness(ASK, "Over.") as harness:
        client = harness.client
        session = await client.open_session("s", permissions="inbox", available_tools=["builtin:ask_user"])
        message = await session.send("Paint")
        assert (await session.wait_for_run(message)).outcome == "waiting"
        await harness.kill_and_restart()

        (request,) = await client.list_requests()
        assert (request.kind, request.arguments["question"]) == ("question", "Which colour?")
        with pytest.raises(TypeError, match="does not answer a question"):
            await client.answer(request, {"text": "blue"})
        assert (await client.answer(request, answer)).success
        session = await client.open_session("s")
        assert (await session.wait_for_run(message)).final_text == "Over."
        assert [it.data.answer for it in await session.get_events() if it.type == "user_input.completed"] == ["blue"]


async def test_a_form_is_answered_from_the_inbox(client, other):
    session = await client.create_session(permissions="inbox")
    asking = asyncio.ensure_future(session.ui.input("Your name?", {"minLength": 2}))
    request = (await anext(other.watch())).request
    assert (request.kind, request.arguments["message"]) == ("form", "Your name?")
    with refused("invalid_arguments"):
        await other.answer(request, {"action": "accept", "content": {"value": "A"}})
    with pytest.raises(TypeError, match="does not answer a form"):
        await other.answer(request, {"value": "Ada"})
    assert (await other.answer(request, {"action": "accept", "content": {"value": "Ada"}})).success
    assert await asking == "Ada"
    assert (await other.answer(request, {"action": "decline"})).reason == "already_answered"


async def test_a_deferred_tools_result_is_data_whatever_its_keys(client):
    model = ScriptedModel(call("later"), "Over.")
    session = await client.create_session(**hosting(Tool("later", "Waits.", skip_permission=True), model=model))
    message = await session.send("Go")
    (request,) = (await session.wait_for_run(message)).requests
    await client.answer(request, {"answer": "yes", "action": "accept"})
    await session.wait_for_run(message)
    assert json.loads(model.requests[-1].texts("tool")[0]) == {"answer": "yes", "action": "accept"}


def test_the_dialogs_give_what_was_entered():
    def fill(context):
        (field,) = context["requestedSchema"]["properties"]
        value = {"confirmed": True, "selection": "b", "value": "text", "snake_case": 7}[field]
        return {"action": "accept", "content": {field: value}}

    with BlockingHarness() as harness:
        ui = harness.client.create_session(on_elicitation_request=fill).ui
        assert (ui.confirm("Sure?"), ui.select("Which?", ["a", "b"]), ui.input("What?")) == (True, "b", "text")
        schema = {"type": "object", "properties": {"snake_case": {"type": "integer"}}}
        filled = ui.elicitation({"message": "How many?", "requestedSchema": schema})
        assert filled == {"action": "accept", "content": {"snake_case": 7}}


@pytest.mark.parametrize(
    "handler",
    [lambda _: {"action": "decline"}, lambda _: 1 / 0, lambda _: True, lambda _: {"action": "accept", "content": {}}],
)
async def test_a_dialog_that_is_not_filled_in_gives_nothing(client, handler):
    ui = (await client.create_session(on_elicitation_request=handler)).ui
    assert (await ui.confirm("Sure?"), await ui.select("Which?", ["a"]), await ui.input("What?")) == (False, None, None)


async def test_a_dialog_needs_somebody_to_ask_and_something_to_choose(client):
    ui = (await client.create_session()).ui
    with refused("unsupported", UnsupportedError):
        await ui.confirm("Sure?")
    with pytest.raises(ValueError, match="one or more"):
        await ui.select("Which?", [])


async def test_cancelling_a_dialogs_caller_withdraws_the_form(client):
    session = await client.create_session(permissions="inbox")
    feed, asking = client.watch(), asyncio.ensure_future(session.ui.confirm("Sure?"))
    assert (await anext(feed)).kind == "request_opened"
    asking.cancel()
    assert (await asyncio.wait_for(anext(feed), PATIENCE)).kind == "request_settled"


async def test_an_mcp_servers_form_reaches_the_handler(client):
    def fill(context):
        return {"action": "accept", "content": {"name": f"{context['message']} {context['elicitationSource']}"}}

    model = ScriptedModel(call("test-ask"), "Over.")
    options = hosting(model=model, mcp_servers=MCP_SERVERS, on_elicitation_request=fill)
    await (await client.create_session(**options)).run("Go")
    assert json.loads(model.requests[-1].texts("tool")[0])["content"] == {"name": "Who? test"}
