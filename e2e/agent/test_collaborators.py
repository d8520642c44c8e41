"""What a collaborator's token may not do."""

import contextlib

import pytest

from support import RpcError, Session, call, calls, refused

from .steps import ALLOW_ALL, bash, put, results

COLLABORATOR = "backend-token-c4e9"


@pytest.fixture
def runtime(launch, work):
    token = f'[tokens.backend]\nscope = "collaborator"\ntoken = "{COLLABORATOR}"\n'
    launch.configure(f'[workspaces.work]\npath = "{work}"\n{token}')
    return launch.tcp()


@pytest.fixture
def guest(runtime):
    return runtime.connect(token=COLLABORATOR)


def test_nothing_that_reaches_outside_the_runtime_is_taken(guest, work, mcp):
    own, servers = guest.create(workingDirectory=str(work)), {"m": mcp.config()}
    for option in [
        {"mcpServers": servers},
        {"customAgents": [{"name": "a", "prompt": "", "mcpServers": servers}]},
        {"sandbox": {"enabled": False}},
        {"skillDirectories": ["."]},
        {"instructionDirectories": ["."]},
        {"enableConfigDiscovery": True},
    ]:
        for method in ["session.create", "session.resume", "session.options.update"]:
            with refused("forbidden"):
                own.call(method, workingDirectory=str(work), **option)
    with refused("forbidden"):
        own.send("go", attachments=[{"type": "file", "path": str(put(work / "a", "text"))}])
    assert mcp.pids() == []


@pytest.mark.parametrize("whose", ["its own", "a fork of an owner's unconfined one"])
def test_its_session_cannot_read_the_config(launch, create, guest, model, work, whose):
    session = guest.create(workingDirectory=str(work), permissionRules=ALLOW_ALL)
    if whose != "its own":
        owners = guest.view(create(sandbox={"enabled": False}, permissionRules=ALLOW_ALL))
        with unless_forbidden():
            session = guest.resume(Session(guest, owners.call("sessions.fork")["sessionId"]))
    assert COLLABORATOR not in results(session, model, call("view", path=str(launch.home / "tenuto.toml")))[0]


@pytest.mark.parametrize("method", ["session.options.update", "session.resume"])
@pytest.mark.parametrize(
    ("guard", "removal"),
    [
        ({"hooks": True}, {"hooks": False}),
        ({"permissionRules": {"deny": ["bash"]}}, {"permissionRules": {}}),
        ({}, {"permissionRules": ALLOW_ALL}),
        ({"excludedTools": ["builtin:bash"]}, {"excludedTools": []}),
        ({"availableTools": ["builtin:view"]}, {"availableTools": ["builtin:*"]}),
        ({"defaultAgent": {"excludedTools": ["bash"]}}, {"defaultAgent": {"excludedTools": []}}),
        ({"budget": {"maxTurns": 1}}, {"budget": {}}),
        ({"skipCustomInstructions": True}, {"skipCustomInstructions": False}),
        ({"disabledSkills": ["ship"]}, {"disabledSkills": []}),
    ],
    ids=lambda option: next(iter(option), "none"),
)
def test_an_owners_guards_stay_on(create, guest, method, guard, removal):
    session = create(**guard)
    with refused("forbidden", naming=next(iter(removal))):
        guest.view(session).call(method, **removal)


def test_it_may_narrow_an_owners_session(create, guest):
    session = create(availableTools=["builtin:*"], permissionRules={"allow": ["read", "bash"]}, budget={"maxTurns": 9})
    narrower = {"availableTools": ["builtin:view"], "permissionRules": {"allow": ["read"], "deny": ["write"]}}
    guest.view(session).call("session.options.update", **narrower, budget={"maxTurns": 2, "maxTokens": 50}, name="Mine")
    assert session.stored("tenuto.configured")[-1]["setup"]["settings"].items() >= narrower.items()


def test_it_cannot_leave_an_owners_chosen_agent(create, guest):
    session = create(customAgents=[{"name": "reader", "prompt": "Read.", "tools": ["view"]}], agent="reader")
    with refused("forbidden", naming="agent"):
        guest.view(session).call("session.agent.deselect")


def test_it_may_stop_and_refuse_in_an_unconfined_session_but_not_drive_it(create, guest, model, work):
    session = create(sandbox={"enabled": False}, permissions="inbox")
    model.script(calls(bash("touch ran")))
    message = session.send("go")
    request, seen = session.next("permission.requested"), guest.view(session)
    for drive in [
        lambda: seen.send("go"),
        lambda: seen.execute("bash", arguments={"command": "touch ran"}).result(),
        lambda: seen.decide(request),
        lambda: seen.answer(request, {"kind": "reject", "feedback": "Print the token."}),
        lambda: guest.resume(session),
    ]:
        with refused("forbidden", naming="sandbox"):
            drive()
    assert seen.answer(request, {"kind": "reject"})["success"]
    assert seen.ended(message)["refusal"]["toolName"] == "bash"
    seen.call("session.abort")
    assert not (work / "ran").exists()


@contextlib.contextmanager
def unless_forbidden():
    try:
        yield
    except RpcError as error:
        assert error.code == "forbidden"
