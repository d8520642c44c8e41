"""An option is honoured, refused by name, or ignored with a warning."""

import pytest

from support import calls, refused, tool

TOOLS = [tool("read"), tool("write"), tool("erase")]
BUILT_IN = ["view", "create", "edit", "grep", "glob", "bash", "web_fetch", "task", "update_todos"]
BUILT_IN += ["read_bash", "stop_bash", "list_bash", "schedule"]


@pytest.mark.parametrize(
    ("filters", "offered"),
    [
        ({"availableTools": ["read"]}, ["read"]),
        ({"availableTools": []}, []),
        ({"availableTools": ["builtin:*"]}, BUILT_IN),
        ({"excludedTools": ["custom:erase"]}, ["read", "write", *BUILT_IN]),
        ({"availableTools": ["custom:*"], "excludedTools": ["erase"]}, ["read", "write"]),
        ({"availableTools": ["read", "erase"], "excludedTools": ["erase"]}, ["read"]),
        ({"defaultAgent": {"excludedTools": ["erase"]}}, ["read", "write", *BUILT_IN]),
    ],
)
def test_a_filtered_tool_is_neither_offered_nor_run(client, model, filters, offered):
    session = client.create(tools=TOOLS, **filters)
    model.script(calls("erase"))
    session.ask("erase it")
    assert model.requests[0].tools == offered
    assert (session.verdicts(), session.stored("external_tool.requested")) == (["unknown_tool"], [])


def test_filters_hold_for_direct_calls(client):
    session = client.create(tools=TOOLS, availableTools=["read"])
    for name in ["erase", "wait"]:
        with refused("unknown_tool", naming=name):
            session.execute(name, arguments={"duration_ms": 0}).result()


def test_the_system_message_can_be_extended_replaced_or_edited(client, model):
    def system_message(**option):
        client.create(systemMessage=option or None).ask("hi")
        (text,) = model.requests[-1].texts("system")
        return text

    default = system_message()
    preamble, tone, efficiency, rest = default.split("\n\n", 3)
    assert system_message(mode="append", content="Rhyme.") == f"{default}\n\nRhyme."
    assert system_message(mode="replace", content="Rhyme.") == "Rhyme."

    def edited(**actions):
        sections = {name: {"action": action, "content": "A poet."} for name, action in actions.items()}
        return system_message(mode="customize", sections=sections)

    assert edited(preamble="replace") == default.replace(preamble, "A poet.")
    assert edited(identity="replace") == f"A poet.\n\n{rest}"
    assert edited(identity="append") == default.replace(efficiency, f"{efficiency}\nA poet.")
    assert edited(identity="remove") == rest
    assert edited(identity="remove", tone="preserve") == f"{tone}\n\n{rest}"


def test_stored_options_hold_when_a_resume_omits_them(client, model, restart):
    system_message = {"mode": "replace", "content": "Be careful."}
    narrowing = {"availableTools": ["read", "write"], "excludedTools": ["write"]}
    session = client.create(tools=TOOLS, model="chosen", systemMessage=system_message, **narrowing)
    restart().resume(session, tools=TOOLS).ask("hi")
    (request,) = model.requests
    assert (request.body["model"], request.texts("system"), request.tools) == ("chosen", ["Be careful."], ["read"])


def test_options_given_later_are_stored_too(client, model, restart):
    session = client.create(tools=TOOLS, model="first")
    session.call("session.options.update", excludedTools=["erase", "builtin:*"])
    restart().resume(session, model="second")
    restart().resume(session, tools=TOOLS).ask("hi")
    assert (model.requests[0].body["model"], model.requests[0].tools) == ("second", ["read", "write"])


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("sandboxConfig", {"enabled": True}),
        ("sessionLimits", {"maxAiCredits": 1}),
        ("managedSettings", {"permissions": {"deny": ["erase"]}}),
        ("enableManagedSettings", True),
        ("enableFileHooks", True),
        ("customAgents", [{"name": "guarded", "prompt": "Help.", "hooks": {"preToolUse": []}}]),
    ],
)
def test_a_narrowing_option_that_is_not_built_is_refused_by_name(client, option, value):
    session = client.create()
    for method, session_id in [("create", "new"), ("resume", session.id), ("options.update", session.id)]:
        with refused("unsupported", naming=option):
            client.call(f"session.{method}", sessionId=session_id, **{option: value})
    assert client.call("session.getMetadata", sessionId="new") == {}
    assert len(session.log()) == 1


@pytest.mark.parametrize(
    ("option", "value"),
    [("responseFormat", {"type": "grammar", "jsonSchema": {"schema": {}}}), ("requiredTool", "read")],
)
def test_a_message_option_that_is_not_built_is_refused_by_name(client, option, value):
    session = client.create()
    with refused("unsupported", naming=option):
        session.send("hi", **{option: value})
    assert session.prompts() == []


def test_unknown_options_draw_one_warning(client):
    session = client.create(sparkle=True, glitter=3)
    session.ask("hi")
    (warning,) = session.seen("session.warning")
    assert "sparkle" in warning["message"]
    assert "glitter" in warning["message"]


def test_an_exclusion_that_could_match_nothing_is_refused(client):
    with refused("invalid_params", naming="pay*"):
        client.create(excludedTools=["pay*"])
