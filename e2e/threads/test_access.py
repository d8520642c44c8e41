"""Tokens, scopes, roots and foreign sites. Each refusal is its own error, and stores nothing."""

import collections
import json

import pytest

from support import TOKEN, calls, refused, tool

CONFIG = """
hosts = ["agents.example.com"]
[tokens.dashboard]
scope = "viewer"
token = "viewer-token-71d0"
[tokens.backend]
scope = "collaborator"
token = "backend-token-c4e9"
"""
VIEWER, COLLABORATOR = "viewer-token-71d0", "backend-token-c4e9"
READS = {
    *("connect", "ping", "status.get", "auth.getStatus", "models.list", "session.detach", "session.destroy"),
    *("session.list", "session.getMetadata", "session.getLastId", "session.getForeground", "session.getMessages"),
    *("session.queue.pendingItems", "session.permissions.pendingRequests", "session.eventLog.read"),
    *("session.eventLog.tail", "session.eventLog.registerInterest", "session.eventLog.releaseInterest"),
    *("tenuto.status", "tenuto.transcript", "tenuto.run.wait", "tenuto.requests.list", "tenuto.watch"),
    *("tenuto.sessions.list", "tenuto.observe", "tenuto.threads.get", "tenuto.threads.list"),
    *("tenuto.requests.count", "tenuto.requests.settlement"),
    *("tenuto.stalls.list", "tenuto.usage", "session.schedule.list", "session.tasks.list", "session.tasks.refresh"),
    *("session.tasks.getProgress", "session.tasks.waitForPending", "session.tasks.getCurrentPromotable"),
    *("session.mode.get", "session.plan.read", "session.plan.readSqlTodos", "session.workspaces.getWorkspace"),
    *("session.plan.readSqlTodosWithDependencies", "session.history.listRewindPoints", "session.history.previewRewind"),
    *("tenuto.workspaces.list", "tenuto.access", "tenuto.seats.list", "tenuto.seats.whoami", "tenuto.seats.mail"),
    *("tools.list", "session.model.getCurrent", "session.metadata.activity", "session.skills.list", "session.mcp.list"),
    *("session.agent.list", "session.agent.getCurrent", "session.mcp.listTools", "session.mcp.isServerRunning"),
}


@pytest.fixture
def server(launch):
    launch.configure(CONFIG)
    return launch.serve("--log-level", "all")


def writes(web, thread):
    """Every route that is not a GET."""
    paths = web.get("/openapi.json")["paths"]
    found = [(verb.upper(), path) for path, verbs in paths.items() for verb in verbs if verb != "get"]
    assert len(found) >= 7
    return [(verb, path.format_map(collections.defaultdict(lambda: "1", id=thread.id))) for verb, path in found]


@pytest.mark.parametrize(
    ("token", "flags", "status", "code"),
    [
        (None, [], 401, "authentication_required"),
        ("wrong", [], 401, "authentication_failed"),
        (VIEWER, [], 403, "forbidden"),
        (TOKEN, ["--read-only"], 403, "read_only"),
    ],
)
def test_every_write_over_http_is_refused(launch, web, token, flags, status, code):
    thread = web.create()
    refusing, before = launch.serve(*flags).web.with_token(token), launch.sql("SELECT * FROM events")
    for verb, path in writes(web, thread):
        with refused(code) as error:
            refusing.request(verb, path).result()
        assert error.value.number == status
    assert launch.sql("SELECT * FROM events") == before


@pytest.mark.parametrize(("token", "flags", "code"), [(VIEWER, [], "forbidden"), (TOKEN, ["--read-only"], "read_only")])
def test_every_method_that_is_not_a_read_is_refused_on_tcp(launch, web, token, flags, code):
    thread = web.create()
    session = launch.serve(*flags).connect(token=token).view(thread)
    for method in set(json.loads(launch.run("schema").stdout)["methods"]) - READS:
        with refused(code, naming=method):
            session.call(method)
    assert len(session.log()) == 1


def test_a_viewer_reads_and_follows(web):
    thread, viewer = web.create(prompt="hi"), web.with_token(VIEWER)
    with viewer.thread(thread.id).events() as events:
        events.until("tenuto.run_ended")
    assert viewer.thread(thread.id).texts() == ["hi", "echo: hi"]
    assert viewer.get("/v1/access") == {"scope": "viewer", "tenant": "default", "name": "dashboard", "readOnly": False}


def test_a_collaborator_answers_under_its_tokens_name_and_may_not_do_what_owners_do(server, web, model, launch):
    model.script(calls("pay"))
    thread = web.with_token(COLLABORATOR).create(prompt="pay", tools=[tool("pay", asks=True)])
    thread.answer(thread.wait()["requests"][0], {"kind": "reject"}, by="the owner")
    assert thread.get("/transcript")["calls"][0]["decidedBy"]["name"] == "the owner via backend"

    client = server.connect(token=COLLABORATOR)
    session = client.resume(thread)
    for method in ["session.delete", "session.permissions.setApproveAll", "runtime.shutdown"]:
        with refused("forbidden", naming="owner"):
            session.call(method, enabled=True)
    with refused("forbidden", naming="provider"):
        client.create(provider=model.provider())
    with refused("workspace_unauthorized"):
        client.create(workingDirectory=str(launch.folder.parent))


def test_a_read_only_server_carries_no_thread_on(launch, server, web, model):
    reply, thread = model.hold(), web.create(prompt="hi")
    reply.wait_until_asked()
    server.kill()
    launch.configure("read_only = true")
    thread.web = launch.serve().web
    assert thread.wait(timeoutMs=300)["outcome"] == "timeout"
    assert len(model.requests) == 1


def test_no_workspace_leaves_the_roots_even_by_a_link(launch):
    inside, outside = launch.folder / "root/inside", launch.folder / "root-but-not"
    inside.mkdir(parents=True)
    outside.mkdir()
    (launch.folder / "root/link").symlink_to(outside)
    paths = {"inside": "root/inside", "outside": "root-but-not", "link": "root/link", "dots": "root/../root-but-not"}
    tables = [f'[workspaces.{name}]\npath = "../{path}"' for name, path in (paths | {"gone": "root/gone"}).items()]
    launch.configure("\n".join(['roots = ["../root"]', *tables]))
    server = launch.serve()
    web, client = server.web, server.connect()
    assert web.get("/v1/workspaces")["workspaces"] == [{"name": "inside", "directory": str(inside)}]
    thread = web.create(workspace="inside")
    for name in ["outside", "link", "dots"]:
        with refused("workspace_unauthorized"):
            web.create(workspace=name, prompt="hi")
        for method in ["session.create", "session.resume"]:
            with refused("workspace_unauthorized"):
                client.view(thread).call(method, workingDirectory=str(launch.folder / paths[name]))
    for name in ["gone", "unheard-of"]:
        with refused("workspace_not_found", naming=name):
            web.create(workspace=name)
    with refused("invalid_params", naming="inside"):
        web.create()

    inside.rmdir()
    inside.symlink_to(outside)
    with refused("workspace_unauthorized"):
        thread.send("hi")
    with refused("workspace_unauthorized"):
        client.resume(thread)
    assert launch.sql("SELECT count(*) FROM events") == [(1,)]


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "rebound.example"}, "foreign_host"),
        ({"Host": "localhost.rebound.example"}, "foreign_host"),
        ({"Host": "192.0.2.7"}, "foreign_host"),
        ({"Host": ""}, "foreign_host"),
        ({"Origin": "https://elsewhere.example"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
    ],
)
def test_a_foreign_site_is_refused_on_every_path(web, headers, code):
    for path in ["/", "/openapi.json", "/v1/threads", "/nowhere"]:
        with refused(code):
            web.request("GET", path, headers=headers).result()


def test_the_servers_own_names_are_accepted(web):
    for headers in [
        {"Origin": web.url},
        {"Host": "LOCALHOST:9", "Origin": "http://localhost:9"},
        {"Host": "[::1]:9"},
        {"Host": "agents.example.com", "Origin": "https://agents.example.com"},
    ]:
        assert web.request("GET", "/v1/threads", headers=headers).result() == {"threads": []}


def test_a_token_is_never_taken_from_a_query_or_written_anywhere(launch, server, web):
    with refused("authentication_required"):
        web.with_token(None).get("/v1/threads", token=TOKEN, access_token=TOKEN)
    with refused("invalid_params") as error:
        web.get("/v1/threads", token=TOKEN)
    web.with_token(COLLABORATOR).create(prompt="hi").wait()
    server.terminate()
    assert not any(token in server.stderr() + error.value.message for token in [TOKEN, COLLABORATOR])
    assert launch.files_holding(TOKEN) == []
    assert launch.files_holding(COLLABORATOR) == [launch.home / "tenuto.toml"]


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ('[tokens.a]\nscope = "admin"\ntoken = "hidden"', 'line 2: `scope` must be "owner"'),
        ('[tokens.a]\nscope = "viewer"', "line 1: Give one of `token` and `token_env`"),
        ('[tokens.a]\nscope = "viewer"\ntoken_env = "UNSET"', "line 3: The variable named here is not set"),
        ('[tokens.a]\nscope = "viewer"\ntoken = "hidden word"', "line 3: A token must fit"),
        (f'[tokens.a]\nscope = "viewer"\ntoken = "{TOKEN}"', "the same as the owner's"),
        ("".join(f'[tokens.{it}]\nscope = "viewer"\ntoken = "hidden"\n' for it in "ab"), "line 6: This token is the"),
        ("\n[workspaces.a]", "line 2: A workspace needs a `path`"),
        ('[workspace.a]\npath = "."', "Did you mean `workspaces`?"),
        ('roots = "/srv"', "`roots` must be a list"),
        ("roots = []", "`roots` is empty"),
        ('hosts = ["https://agents.example.com"]', "`hosts` takes bare names"),
        ('read_only = "yes"', "`read_only` must be true or false"),
        ('[workspaces.a]\npath = "."\nread_only = true', "line 3: `read_only` does not belong here"),
    ],
)
def test_a_mistake_in_the_config_is_named_with_its_line(launch, config, complaint):
    launch.configure(config)
    ended = launch.run("serve", "--http", "0", TENUTO_TOKEN=TOKEN)
    assert ended.returncode == 1 and complaint in ended.stderr, ended.stderr
    assert "hidden" not in ended.stderr and TOKEN not in ended.stderr


def test_no_auth_is_for_loopback_alone(launch):
    assert launch.serve("--no-auth").web.with_token(None).get("/v1/access")["scope"] == "owner"
    assert "needs a loopback address" in launch.run("serve", "--http", "0.0.0.0:0", "--no-auth").stderr
