"""Hooks and the functions of the system message's sections."""

import asyncio
import json
import threading
from datetime import datetime, timedelta, timezone

import pytest
from parts import MCP_SERVERS, PATIENCE, Probe, hosting, refused

from tenuto import HookFailedError, SessionHooks, Tool, ToolResult, hooks
from tenuto._record import camel
from tenuto.testing import ScriptedModel, call

FAILING = Tool("broken", "Fails.", lambda _: ToolResult("It broke", "failure"))


def section(action):
    return {"system_message": {"mode": "customize", "sections": {"tone": {"action": action}}}}


def delegating(*replies):
    return ScriptedModel(
        {"when": "Count them", "text": "Three."}, call("task", agent_type="counter", prompt="Count them"), *replies
    )


COUNTER = {"custom_agents": [{"name": "counter", "prompt": "You count."}]}


async def test_each_of_the_twelve_gets_the_input_that_its_type_describes(client, tmp_path):
    seen, ended = {}, asyncio.Event()

    def recorder(name):
        async def record(given, invocation):
            seen[name] = given, invocation
            if name == "on_session_end":
                ended.set()

        return record

    model = delegating(call("broken"), call("test-echo"), "Over.", {"error": {"message": "No", "status": 400}})
    every = {name: recorder(name) for name in SessionHooks.__annotations__}
    options = hosting(FAILING, model=model, hooks=every, mcp_servers=MCP_SERVERS, working_directory=tmp_path)
    session = await client.create_session(**options, **COUNTER)
    for outcome in ("completed", "failed"):
        assert (await session.run("Go")).outcome == outcome
        await ended.wait()
        ended.clear()

    assert len(seen) == 12
    for name, (given, invocation) in seen.items():
        shape = getattr(hooks, camel(name).removeprefix("on") + "HookInput")
        assert shape.__required_keys__ <= given.keys() <= shape.__annotations__.keys(), name
        assert given["sessionId"] == invocation["session_id"] == session.session_id
        assert given["workingDirectory"] == str(tmp_path)
        assert abs(datetime.now(timezone.utc) - given["timestamp"]) < timedelta(minutes=5)


async def test_what_hooks_return_takes_effect(client):
    pay, model = Probe("pay"), ScriptedModel(call("pay", cents=900), "Paid.", "Checked.")
    given = {
        "on_user_prompt_submitted": lambda it, _: {"modifiedPrompt": it["prompt"].upper()},
        "on_pre_tool_use": lambda it, _: {
            "permission_decision": "allow",
            "modifiedArgs": {"cents": json.loads(it["toolArgs"])["cents"] // 100, "snake_case": 1},
        },
        "on_post_tool_use": lambda *_: {"modifiedResult": ToolResult("Redacted"), "suppressOutput": False},
        "on_agent_stop": lambda it, _: None if it["stopHookActive"] else {"decision": "block", "reason": "Check it"},
    }
    session = await client.create_session(**hosting(pay, model=model, hooks=given, on_permission_request=None))
    assert (await session.run("Pay")).final_text == "Checked."
    assert [it.arguments for it in pay.calls] == [{"cents": 9, "snake_case": 1}]
    last = model.requests[-1]
    assert (last.texts("user")[0], last.texts("tool")) == ("PAY", ["Redacted"])
    assert "Check it" in last.texts("user")[-1]


async def test_a_hook_can_change_a_subagents_reply(client):
    model, given = delegating("Over."), {"on_subagent_stop": lambda it, _: {"modifiedResponse": it["response"] * 2}}
    await (await client.create_session(**hosting(model=model, hooks=given), **COUNTER)).run("Go")
    assert model.requests[-1].texts("tool") == ["Three.Three."]


async def test_meta_reaches_the_mcp_server(client):
    given = {"on_pre_mcp_tool_call": lambda it, _: {"metaToUse": {"trace_id": it["serverName"]}}}
    model = ScriptedModel(call("test-echo"), "Over.")
    await (await client.create_session(**hosting(model=model, hooks=given, mcp_servers=MCP_SERVERS))).run("Go")
    assert json.loads(model.requests[-1].texts("tool")[0])["_meta"]["trace_id"] == "test"


@pytest.mark.parametrize(
    ("hook", "code"),
    [
        (lambda *_: {"permissionDecision": "deny"}, "denied"),
        (lambda *_: 1 / 0, "hook_failed"),
        (lambda *_: False, "hook_failed"),
        (lambda *_: {"permision_decision": "deny"}, "hook_failed"),
        (lambda *_: {"permissionDecision": "no"}, "hook_failed"),
        (lambda *_: {"modifiedArgs": {"a": object()}}, "hook_failed"),
    ],
)
async def test_a_call_does_not_run_if_its_hook_refuses_or_fails(client, hook, code):
    pay, model = Probe("pay"), ScriptedModel(call("pay"), "Over.")
    session = await client.create_session(**hosting(pay, model=model, hooks={"on_pre_tool_use": hook}))
    await session.run("Pay")
    assert [it.error.code for it in (await session.transcript()).calls] == [code]
    assert not pay.calls


@pytest.mark.parametrize(
    "options",
    [{"hooks": {"on_user_prompt_submitted": lambda *_: 1 / 0}}, section(lambda _: 1 / 0), section(lambda _: None)],
)
async def test_a_failure_before_the_model_call_fails_the_run(client, options):
    model = ScriptedModel("Hi.")
    session = await client.create_session(provider=model.provider, **options)
    with refused("hook_failed", HookFailedError):
        await session.send_and_wait("Hi")
    assert model.requests == []


@pytest.mark.parametrize("name", ["on_pre_mcp_tool_call", "on_post_tool_use"])
async def test_the_model_gets_no_result_past_a_hook_that_fails(client, name):
    model = ScriptedModel(call("test-echo", word="secret"), "Over.")
    options = hosting(model=model, hooks={name: lambda *_: 1 / 0}, mcp_servers=MCP_SERVERS)
    assert (await (await client.create_session(**options)).run("Go")).final_text == "Over."
    assert "secret" not in model.requests[-1].texts("tool")[0]


async def test_a_resume_runs_no_call_without_the_hooks_until_it_takes_them_off(client):
    pay, model = Probe("pay"), ScriptedModel(*[call("pay"), "Over."] * 2)
    await (await client.open_session("s", hooks={"on_pre_tool_use": lambda *_: None})).disconnect()
    for options, calls in (({}, 0), ({"hooks": {}}, 1)):
        async with await client.resume_session("s", **hosting(pay, model=model, **options)) as session:
            await session.run("Pay")
        assert len(pay.calls) == calls


async def test_a_mistake_in_hooks_is_named(client):
    with pytest.raises(TypeError, match="Did you mean `on_pre_tool_use`"):
        await client.create_session(hooks={"pre_tool_use": print})
    with pytest.raises(TypeError, match="Give a function"):
        await client.create_session(hooks={"on_pre_tool_use": "deny"})
    with pytest.raises(TypeError, match="Give a dictionary"):
        await client.create_session(hooks=[print])


async def test_a_sections_function_rewrites_it(client):
    async def sign(text):
        return f"{text} Signed."

    sections = {
        "tone": {"action": str.upper},
        "identity": {"action": sign},
        "guidelines": {"action": "append", "content": "Rhyme."},
    }
    model = ScriptedModel("Hi.")
    message = {"mode": "customize", "sections": sections}
    await (await client.create_session(provider=model.provider, system_message=message)).run("Hi")
    (system,) = model.requests[0].texts("system")
    assert all(text in system for text in ("BE DIRECT", " Signed.", "Rhyme."))
    assert sections["tone"]["action"] is str.upper


HOLDERS = {
    "hook": (call("pay"), lambda handler: {"hooks": {"on_pre_tool_use": handler}}),
    "mcp hook": (call("test-echo"), lambda it: {"hooks": {"on_pre_mcp_tool_call": it}, "mcp_servers": MCP_SERVERS}),
    "question": (call("ask_user", question="Why?"), lambda handler: {"on_user_input_request": handler}),
    "form": (call("test-ask"), lambda handler: {"on_elicitation_request": handler, "mcp_servers": MCP_SERVERS}),
    "section": ("Hi.", section),
}


@pytest.mark.parametrize(
    ("holder", "stop"),
    [
        (holder, stop)
        for holder in HOLDERS
        for stop in ("cancel", "interrupt", "abort", "suspend", "park", "disconnect", "force_stop")
        # These two end calls, and a section is rewritten before there is any.
        if holder != "section" or stop not in ("cancel", "interrupt")
    ],
)
async def test_every_stop_cancels_the_handler(client, holder, stop):
    started, cancelled = asyncio.Event(), asyncio.Event()

    async def hold(*_):
        started.set()
        try:
            await asyncio.Future()
        finally:
            cancelled.set()

    reply, options = HOLDERS[holder]
    pay = Probe("pay")
    session = await client.create_session(**hosting(pay, model=ScriptedModel(reply, "Over."), **options(hold)))
    await session.send("Go")
    await asyncio.wait_for(started.wait(), PATIENCE)
    if stop == "cancel":
        assert await session.cancel((await session.transcript()).calls[0].call_id)
    else:
        await getattr(client if stop == "force_stop" else session, stop)()
    await asyncio.wait_for(cancelled.wait(), PATIENCE)
    assert not pay.calls


@pytest.mark.parametrize("holder", ["hook", "question", "form"])
async def test_a_plain_def_leaves_the_loop_free_and_sees_the_stop(client, holder):
    started, stopped = threading.Event(), threading.Event()

    def hold(*arguments):
        started.set()
        if arguments[-1]["stop"].wait(PATIENCE):
            stopped.set()

    reply, options = HOLDERS[holder]
    session = await client.create_session(**hosting(Probe("pay"), model=ScriptedModel(reply), **options(hold)))
    await session.send("Go")
    assert await asyncio.to_thread(started.wait, PATIENCE)
    await session.abort()
    assert await asyncio.to_thread(stopped.wait, PATIENCE)
