"""Commands, MCP calls and sub-agents that lose their runtime."""

import time

import pytest

from support import HELD, Hooks, call, calls, tool

from .steps import ALLOW_ALL, APPROVE, GATED, STUBBORN, bash, runs, started, task, wait_until_gone


@pytest.mark.parametrize("continues", [True, False])
def test_a_kill_ends_every_process_and_no_call_runs_again(create, model, work, mcp, restart, continues):
    options = {"permissionRules": ALLOW_ALL, "mcpServers": {"m": mcp.config("stubborn")}}
    session = create(**options)
    model.script(calls(bash(STUBBORN), "m-hang"))
    message, pids = session.send("go"), started(work)
    mcp.wait_for("tools/call")
    pids += mcp.pids()
    session = restart().resume(session, continuePendingWork=continues, **options)
    assert session.ended(message)["outcome"] == ("completed" if continues else "aborted")
    session.ask("again")
    wait_until_gone(pids)
    assert (session.verdicts(), runs(work), len(mcp.heard("tools/call"))) == (["outcome_unknown"] * 2, 1, 1)
    assert all("unknown" in text for text in model.requests[-1].texts("tool"))


def test_the_runtime_and_its_servers_end_when_their_host_goes(launch, work, mcp):
    runtime, client = launch.stdio()
    client.create(workingDirectory=str(work), mcpServers={"m": mcp.config("stubborn")}).ask("hi")
    client.close()
    assert (runtime.exit_code(), len(mcp.pids())) == (0, 2)
    wait_until_gone(mcp.pids())


def test_a_thread_goes_on_alone_with_the_command_that_had_not_started(launch, server, model, work):
    session = server.connect().create(workingDirectory=str(work), permissionRules=ALLOW_ALL, detached=True)
    model.script(calls(task()), calls(bash(GATED), bash(GATED)), "Reported.")
    message, pids = session.send("go"), started(work)
    server.kill()
    wait_until_gone(pids)
    (work / "go").touch()
    session = launch.serve().connect().view(session)
    assert session.reply_to(message) == "echo: Reported."
    assert (session.verdicts(), runs(work)) == (["outcome_unknown", "ok", "ok"], 2)


def test_the_approver_of_a_second_try_is_shown_the_command_that_was_cut_off(create, model, work, restart):
    session = create(requestPermission=True)
    model.script(calls(bash(GATED)), calls(bash(GATED)))
    session.send("go")
    session.decide(session.next("permission.requested"))
    started(work)
    session = restart().resume(session, requestPermission=True, continuePendingWork=True)
    assert session.next("permission.requested")["permissionRequest"]["earlierCall"]["arguments"] == {"command": GATED}


def test_a_command_approved_while_unloaded_runs_once(create, model, work, restart):
    session = create(permissions="inbox")
    model.script(calls(task()), calls(bash("echo ran >> runs")))
    message, asked = session.send("go"), session.next("permission.requested")
    session = restart().view(session)
    assert [session.answer(asked, APPROVE)["success"] for _ in range(2)] == [True, False]
    session.reply_to(message)
    assert (runs(work), session.verdicts()) == (1, ["ok", "ok"])


def test_an_approved_mcp_call_waits_for_a_client_that_brings_its_server(create, model, mcp, restart):
    session = create(permissions="inbox", mcpServers={"m": mcp.config()})
    model.script(calls("m-ping"))
    message, asked = session.send("go"), session.next("permission.requested")
    client = restart()
    client.view(session).answer(asked, APPROVE)
    client.view(session).wait_until_parked()
    session = client.resume(session, mcpServers={"m": mcp.config()}, continuePendingWork=True)
    assert (session.reply_to(message), len(mcp.heard("tools/call"))) == ("echo: pong", 1)


def test_a_command_approved_from_the_command_line_is_not_cut_off_by_its_exit(launch, runtime, create, model, work):
    session = create(permissions="inbox")
    model.script(calls(bash(GATED)))
    message, asked = session.send("go"), session.next("permission.requested")
    runtime.terminate()
    approval = launch.run("requests", "approve", asked["requestId"])
    assert approval.returncode == 0, approval.stderr
    (work / "go").touch()
    session = launch.tcp().connect().resume(session, continuePendingWork=True)
    session.reply_to(message)
    assert (session.verdicts(), runs(work)) == (["ok"], 1)


def test_a_repeatable_call_that_a_rule_allowed_is_dispatched_again(create, model, restart):
    tools = [tool("pay", asks=True, idempotent=True)]
    session = create(tools=tools, permissionRules={"allow": ["pay"]})
    model.script(calls("pay"))
    session.send("go")
    first = session.next("external_tool.requested")
    session = restart().resume(session, tools=tools, continuePendingWork=True)
    assert session.next("external_tool.requested")["callId"] == first["callId"]


@pytest.mark.parametrize("awaited", ["a sub-agent's approver", "a hook's host"])
def test_a_thread_that_cannot_go_on_leaves_its_server_at_rest(server, model, work, awaited):
    client, has_hooks = server.connect(), awaited == "a hook's host"
    hooks = Hooks(client, preToolUse=HELD)
    session = client.create(workingDirectory=str(work), detached=True, permissions="inbox", hooks=has_hooks)
    model.script(calls(task()), calls(call("bash", command="true")))
    session.send("go")
    hooks.next("preToolUse") if has_hooks else session.next("permission.requested")
    session.call("session.detach")
    before = server.measure("voluntary_ctxt_switches")
    time.sleep(1)  # No event tells that nothing happens.
    assert server.measure("voluntary_ctxt_switches") - before < 60
