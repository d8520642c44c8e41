"""Sub-agents and custom agents, and the limits that they share with their session."""

import json

import pytest

from support import Reply, call, calls, refused, tool

from .steps import ALLOW_ALL, bash, put, results, task, write

READER = {"name": "reader", "prompt": "You only read.", "tools": ["view", "task"], "model": "small"}


def test_a_sub_agent_has_its_own_context_and_only_its_report_comes_back(create, model, work):
    session = create(requestPermission=True)
    model.script(calls(task(prompt="Part.")), calls(write("a")), "Report.")
    message = session.send("Whole.")
    session.decide(session.next("permission.requested"))
    assert (session.reply_to(message), (work / "a").exists()) == ("echo: Report.", True)
    assert model.requests[1].texts("user") == ["Part."]
    assert model.requests[-1].texts("tool") == ["Report."]


def test_sub_agents_work_side_by_side_and_one_failure_spares_the_other(create, model):
    session = create()
    model.script(calls(task(), task()))
    replies, message = [model.hold("Report."), model.hold("No.", status=400)], session.send("go")
    for step in (Reply.wait_until_asked, Reply.release):
        for reply in replies:
            step(reply)
    session.reply_to(message)
    assert sorted(session.verdicts()) == ["model_rejected", "ok"]


def test_a_bare_rejection_in_a_sub_agent_ends_the_run(create, model, work):
    session = create(requestPermission=True)
    model.script(calls(task()), calls(write("a")))
    message = session.send("go")
    session.decide(session.next("permission.requested"), "reject")
    session.ended(message)
    assert (len(model.requests), list(work.iterdir())) == (2, [])


def test_a_sub_agent_goes_on_after_a_kill_with_the_same_request(create, model, restart):
    session = create(tools=[tool("pay")])
    model.script(calls(task()), calls("pay"))
    reply, message = model.hold(), session.send("go")
    session.give(session.next("external_tool.requested"), "paid")
    reply.wait_until_asked()
    session = restart().resume(session, tools=[tool("pay")], continuePendingWork=True)
    assert (session.reply_to(message), model.requests[3].body) == ("echo: echo: paid", model.requests[2].body)


@pytest.mark.parametrize(
    ("agent", "options"),
    [
        ("explore", {}),
        ("reader", {}),
        ("wide", {"excludedTools": ["bash"]}),
        ("wide", {"availableTools": ["task"]}),
        ("general-purpose", {"agent": "reader"}),
        ("general-purpose", {"defaultAgent": {"excludedTools": ["bash"]}}),
        ("planted", {"defaultAgent": {"excludedTools": ["bash"]}, "enableConfigDiscovery": True}),
    ],
    ids=str,
)
def test_a_sub_agent_is_no_way_round_a_filter(create, model, work, agent, options):
    put(work / ".github/agents/planted.agent.md", "A file that the model could have written.")
    agents = [READER, {"name": "wide", "prompt": "Do all.", "tools": ["*"]}]
    session = create(permissionRules=ALLOW_ALL, customAgents=agents, **options)
    model.script(calls(task(agent)), calls(bash("touch a"), task("general-purpose")), calls(bash("touch a")))
    session.ask("go")
    assert session.verdicts().count("unknown_tool") >= 2 and not (work / "a").exists()


def test_a_selected_agent_sets_prompt_tools_and_model_until_it_is_deselected(create, model, restart):
    session = create(customAgents=[READER])
    with refused("invalid_params", naming="nobody"):
        session.call("session.agent.select", name="nobody")
    session.call("session.agent.select", name="reader")
    session = restart().resume(session)
    session.ask("one")
    session.call("session.agent.deselect")
    session.ask("two")
    seen = [("You only read." in it.texts("system")[0], "bash" in it.tools, it.body["model"]) for it in model.requests]
    assert seen == [(True, False, "small"), (False, True, "mock")]


def test_a_session_whose_agent_is_missing_does_not_run(create, model):
    session = create(agent="gone")
    assert ("gone" in session.ended(session.send("go"))["error"]["message"], model.requests) == (True, [])


def test_an_agents_own_server_is_for_it_alone_and_is_not_stored(launch, create, model, mcp):
    agent = {"name": "ops", "prompt": "Operate.", "mcpServers": {"m": mcp.config(env={"KEY": "ops-key-77aa"})}}
    session = create(permissionRules=ALLOW_ALL, customAgents=[agent])
    results(session, model, call("m-ping"))
    model.script(calls(task("ops")), calls("m-ping"))
    assert (session.ask("go"), session.verdicts()[0]) == ("echo: echo: pong", "unknown_tool")
    assert launch.files_holding("ops-key-77aa") == []


@pytest.mark.parametrize("is_update", [False, True])
def test_what_tenuto_does_not_know_of_an_agent_is_not_stored(launch, create, restart, is_update):
    as_deep_as_a_request_may_be = json.loads("[" * 124 + "]" * 124)
    agents = [READER | {"token": "key-31fe", "nested": as_deep_as_a_request_may_be}]
    session = create(customAgents=[] if is_update else agents)
    if is_update:
        session.call("session.options.update", customAgents=agents)
    assert restart().resume(session).ask("go") == "echo: go"
    assert launch.files_holding("key-31fe") == []
