"""What a tenant may reach of the machine, and how much of it."""

import pytest
from agent.steps import ALLOW_ALL, bash, put, results

from support import RpcError, Session, call, calls, eventually, refused, tool

from .house import EVERY_GRANT


@pytest.mark.parametrize("tenant", ["ash", "cedar"])
def test_without_a_grant_there_are_no_shell_or_file_tools(house, model, launch, tenant):
    put(launch.folder / "AGENTS.md", "The operator's own notes.")
    client = house.open().client(tenant)
    session = client.create(permissionRules=ALLOW_ALL, tools=[tool("own")])
    model.script(calls(bash("touch ran"), "own"), "Done.")
    message = session.send("Go.")
    session.give(session.next("external_tool.requested"), "ok")
    session.ended(message)
    with refused("unknown_tool"):
        session.execute("view", arguments={"path": "AGENTS.md"}).result()

    offered = model.requests[0].tools + [it["name"] for it in client.call("tools.list")["tools"]]
    assert not {"bash", "view", "create", "edit", "grep", "glob"} & set(offered)
    assert session.verdicts() == ["unknown_tool", "ok", "unknown_tool"] and not list(launch.folder.rglob("ran"))
    assert "own notes" not in str(model.requests)


@pytest.mark.parametrize(
    ("grant", "options"),
    [
        ("endpoints", {"provider": {"baseUrl": "http://127.0.0.1:1/v1"}}),
        ("endpoints", {"providers": [{"name": "own", "baseUrl": "http://127.0.0.1:1/v1"}]}),
        ("endpoints", {"mcpServers": {"web": {"url": "http://127.0.0.1:1/mcp"}}}),
        ("mcp_commands", {"mcpServers": {"local": {"command": "true"}}}),
        (
            "mcp_commands",
            {"customAgents": [{"name": "a", "prompt": "p", "mcpServers": {"local": {"command": "true"}}}]},
        ),
        ("tools", {"skillDirectories": ["."]}),
        ("tools", {"instructionDirectories": ["."]}),
    ],
)
def test_an_option_that_reaches_out_needs_its_grant(house, grant, options):
    house.open(birch=f'grants = ["{grant}"]')
    # Disabled, no server is started or reached.
    options |= {"disabledMcpServers": ["web", "local"]}
    client = house.client("ash")
    for attempt in [lambda: client.create(**options), lambda: client.resume(client.create(), **options)]:
        with refused("forbidden", naming=f"`{grant}`"):
            attempt()
    house.client("birch").create(**options)


@pytest.mark.parametrize(
    "options",
    [
        {"sandbox": {"enabled": False}},
        {"provider": {"type": "scripted", "script": []}},
        {"provider": {"baseUrl": "https://localhost/v1", "caFile": "ca.pem"}},
    ],
)
def test_some_things_are_the_operators_whatever_is_granted(house, options):
    client = house.open(ash=EVERY_GRANT).client("ash")
    for attempt in [lambda: client.create(**options), lambda: client.call("runtime.shutdown")]:
        with refused("forbidden", naming="operator"):
            attempt()


def test_a_file_is_attached_only_with_the_grant_and_from_the_tenants_workspace(house, model, launch):
    house.open(birch='grants = ["attachments"]')
    own, foreign = put(launch.folder / "birch/a", "Birch's."), put(launch.folder / "ash/a", "Ash's.")
    (launch.folder / "birch/link").symlink_to(foreign)
    with refused("forbidden", naming="`attachments`"):
        house.client("ash").create().send("Read.", attachments=[{"type": "file", "path": str(foreign)}])
    session = house.client("birch").create()
    for path in [str(foreign), "../ash/a", "link"]:
        with refused("workspace_unauthorized"):
            session.send("Read.", attachments=[{"type": "file", "path": path}])
    assert "Birch's." in session.ask("Read.", attachments=[{"type": "file", "path": str(own)}])


def test_granted_tools_work_in_a_sandbox_that_hides_other_tenants(house, model, launch):
    secret = put(launch.folder / "birch/secret", "Birch's.")
    client = house.open(ash='grants = ["tools"]').client("ash")
    with refused("workspace_unauthorized"):
        client.create(workingDirectory=str(launch.folder / "birch"))
    asked = [
        bash("echo mine > own"),
        bash(f"cat {secret}"),
        call("view", path=str(secret)),
        bash("cat ../state/tenuto.toml"),
    ]
    told = str(results(client.create(permissionRules=ALLOW_ALL), model, *asked))
    assert (launch.folder / "ash/own").exists() and "Birch's." not in told and "token-of" not in told


def test_granted_tools_see_only_the_system_and_their_own_folders(house, model, launch):
    loose = put(launch.folder / "loose", "The operator's.")
    house.open(ash='grants = ["tools"]', birch='grants = ["tools", "endpoints"]')
    port, pid = house.server.port, house.server.process.pid
    birch, ash = (house.client(name).create(permissionRules=ALLOW_ALL) for name in ["birch", "ash"])
    connect = bash(f": <>/dev/tcp/127.0.0.1/{port} && echo connected")
    kept, connected = results(birch, model, bash("echo Kept. > $TMPDIR/kept; echo $TMPDIR/kept"), connect)
    reads = [bash(f"cat {path}") for path in [loose, kept.split()[0], f"/proc/{pid}/cmdline"]]
    *refusals, hosts = results(ash, model, connect, *reads, bash("cat <(cat /etc/passwd)"))
    assert "connected" in connected and "root" in hosts
    assert [told for told in refusals if "Permission denied" not in told] == []
    assert "The operator's." not in results(ash, model, call("view", path=str(loose)))[0]


def test_no_instructions_are_read_outside_the_workspace(house, model, launch):
    (launch.folder / ".git").mkdir()
    put(launch.folder / "AGENTS.md", "The operator's own notes.")
    put(launch.folder / "ash/AGENTS.md", "Ash's notes.")
    house.open(ash='grants = ["tools"]').client("ash").create(instructionDirectories=[".."]).ask("hi")
    [system] = model.requests[0].texts("system")
    assert "Ash's notes." in system and "own notes" not in system


def test_the_runtimes_own_files_cannot_be_attached(launch):
    launch.configure(
        '[tenants.ash]\ngrants = ["attachments"]\n[workspaces.all]\npath = ".."\ntenant = "ash"\n'
        '[tokens.ash]\nscope = "owner"\ntenant = "ash"\ntoken = "token-of-ash"'
    )
    session = launch.serve().connect(token="token-of-ash").create()
    with refused("forbidden", naming="own files"):
        session.send("Read.", attachments=[{"type": "file", "path": "state/tenuto.toml"}])


def test_headers_for_the_model_need_the_grant(house):
    house.open(birch='grants = ["endpoints"]')
    with refused("forbidden", naming="`endpoints`"):
        house.client("ash").create().send("hi", requestHeaders={"X-Route": "elsewhere"})
    assert house.client("birch").create().ask("hi", requestHeaders={"X-Route": "elsewhere"}) == "echo: hi"


def test_the_quota_of_running_work_covers_resumes_and_handoffs_but_no_repeat(house, model):
    client = house.open(ash="max_runs = 1").client("ash")
    idle, parked, busy = (client.create() for _ in range(3))
    idle.ask("Once.", idempotencyKey="once")
    thread = {"title": "Keyed", "prompt": "Once.", "idempotencyKey": "thread"}
    created = client.call("tenuto.threads.create", **thread)
    client.call("tenuto.run.wait", sessionId=created["id"], messageId=created["messageId"])
    for session in [parked, busy]:
        reply = model.hold()
        session.send("Think.")
        reply.wait_until_asked()
        parked.call("tenuto.park")
    for attempt in [lambda: client.resume(parked, continuePendingWork=True), lambda: idle.call("tenuto.handoff")]:
        with refused("quota_exceeded", naming="max_runs"):
            attempt()
    assert idle.call("session.send", prompt="Once.", idempotencyKey="once")["alreadyPresent"]
    assert client.call("tenuto.threads.create", **thread)["alreadyPresent"]


def test_the_quota_of_live_sessions(house):
    client = house.open(ash="max_sessions = 2").client("ash")
    asked = [client.start("session.create", sessionId=name) for name in "abc"]
    assert [pending.result()["sessionId"] for pending in asked[:2]] == ["a", "b"]
    with refused("quota_exceeded", naming="max_sessions"):
        asked[2].result()
    assert len(client.call("session.list")["sessions"]) == 2
    house.client("birch").create()
    client.call("session.detach", sessionId="a")
    assert client.create().ask("hi") == "echo: hi"


def test_the_quota_of_running_work_holds_back_messages_and_mail_but_no_stop(house, model):
    web, reply = house.open(ash="max_runs = 1").web("ash"), model.hold()
    busy, idle = web.create(prompt="Think."), web.create()
    reply.wait_until_asked()
    for attempt in [lambda: idle.send("Me too."), lambda: web.create(prompt="And me.")]:
        with refused("quota_exceeded", naming="max_runs") as error:
            attempt()
        assert error.value.number == 429
    busy.send("Queued behind its own run.")
    web.post("/v1/seats/ash-works/lead/mail", message="When there is room.")
    assert house.web("birch").create(prompt="Mine.").wait()["outcome"] == "completed"
    assert web.get("/v1/mail")["mail"][0]["state"] == "sent"

    busy.post("/abort")
    eventually(lambda: web.get("/v1/mail")["mail"][0]["state"] == "delivered")


def test_answers_past_the_quota_of_running_work_are_stored_and_their_runs_take_turns(house, model):
    client, waiting = house.open(ash="max_runs = 1").client("ash"), []
    for _ in range(3):
        model.script(calls("ask"))
        created = client.call("tenuto.threads.create", title="Waits", prompt="go", tools=[tool("ask", deferred=True)])
        thread = Session(client, created["id"])
        waiting.append((thread, created["messageId"], eventually(thread.requests)[0]))
    replies = [model.hold("Done.") for _ in waiting]
    assert all(thread.answer(request, "Yes.")["success"] for thread, _, request in waiting)
    for turn, (reply, (thread, message, _)) in enumerate(zip(replies, waiting, strict=True), start=1):
        reply.wait_until_asked()
        assert len(model.requests) == len(waiting) + turn
        reply.release()
        assert thread.reply_to(message) == "Done."


def test_the_quota_of_requests_spares_stops_and_other_tenants(house):
    client, other = house.open(ash="requests_per_second = 2").client("ash"), house.client("birch")
    session, refusals = client.create(), []
    for pending in [client.start("ping") for _ in range(200)]:
        try:
            pending.result()
        except RpcError as error:
            refusals.append(error.data["quota"])
    assert len(refusals) > 100 and set(refusals) == {"requests_per_second"}
    assert all(session.call("session.abort")["success"] and other.call("ping") for _ in range(20))

    def is_let_in():
        return "error" not in client.response(client.start("ping").id)

    eventually(is_let_in)


@pytest.mark.parametrize(
    ("config", "naming"),
    [
        ('[tokens.a]\nscope = "owner"\ntoken = "x"\ntenant = "nobody"', "line 4: `tenant` must name"),
        ('[workspaces.a]\npath = "."\ntenant = "nobody"', "line 3: `tenant` must name"),
        ('[tenants.a]\ngrants = ["shell"]', "line 2: `grants` takes: tools,"),
        ('[tenants.a]\ngrants = ["tools"]', "need a workspace"),
        ("[tenants.default]\ngrants = []", "has every right"),
        ('[tenants."a/b"]', "line 1: A tenant's name"),
        ("[tenants.a]\nmax_runs = 0", "at least 1"),
        ('[tenants.a]\n[workspaces.all]\npath = ".."\ntenant = "a"\n[workspaces.own]\npath = "."', "lies within `all`"),
        ("[store]\nlease_seconds = 0", "line 2: `lease_seconds`"),
        ("[store]\nretention_days = 0", "line 2: `retention_days`"),
        ('[store]\nurl = "db.example.com"', "line 2: The store's URL"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(launch, config, naming):
    launch.configure(config)
    result = launch.run("serve", "--http", "0")
    assert result.returncode == 1 and naming in result.stderr


def test_metrics_are_the_operators(house):
    assert house.open().web("ash").request("GET", "/metrics").status == 403
