"""The manual's examples run, and what it points to exists."""

import json
import os
import re
import subprocess
import sys

import pytest

from support import PATIENCE, TOKEN, Web, call, calls, eventually
from support.manual import PAGES, ROOT, blocks


def test_the_raw_tcp_client_prints_what_the_page_shows(runtime):
    [program], [shown] = blocks("docs/protocol.md", "python"), blocks("docs/protocol.md", "text")
    env = {"PORT": str(runtime.port), "TENUTO_TOKEN": TOKEN}
    assert subprocess.check_output([sys.executable, "-c", program], env=env, text=True, timeout=PATIENCE) == shown


def test_each_test_that_holds_a_promise_exists():
    named = re.findall(r"`([\w/]+\.py)`: `(test_\w+)`", (ROOT / "docs/guarantees.md").read_text())
    assert len(named) >= 8
    assert [test for file, test in named if f"def {test}(" not in (ROOT / "e2e" / file).read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings]


def test_the_http_examples_run(launch, model):
    model.script("Oslo.", calls("refund"), "Done.")
    env = {"PATH": os.environ["PATH"], "TENUTO_URL": launch.serve().web.url, "TENUTO_TOKEN": TOKEN}
    script = ["sh", "-ec", "".join(blocks("docs/http.md", "sh"))]
    printed = subprocess.check_output(script, env=env, text=True, timeout=PATIENCE)
    assert printed.split() == ["Oslo.", "True", "True", "completed"]
    assert model.requests[-1].texts("tool") == ["Refunded 40 euros."]


@pytest.mark.parametrize("config", blocks("docs/configuration.md", "toml"))
def test_each_configuration_starts_a_server(launch, config):
    launch.configure(config)
    (launch.home / "replies.json").write_text("[]")
    (launch.home / "projects/shop").mkdir(parents=True)
    server = launch.serve(GATEWAY_KEY="gateway-key", BACKEND_TOKEN="backend-token")
    assert server.web.create().created["workspace"] == ("shop" if "shop" in config else "default")
    assert server.connect().call("auth.getStatus")["isAuthenticated"]


def test_the_deployment_example_keeps_its_threads_in_postgres(launch, database):
    [command] = blocks("docs/deployment.md", "sh")
    setting, _, *flags = command.replace("0.0.0.0:8787", "127.0.0.1:0").split()
    server = launch.spawn(*flags, TENUTO_TOKEN=TOKEN, **{setting.partition("=")[0]: database.url()})
    Web(server.read_number(r"Threads and console at http://.*:(\d+)/\n"), TOKEN).create()
    assert database.sql("SELECT count(*) FROM tenuto.sessions") == [(1,)]


def test_the_examples_of_providers_reach_their_models(client, model):
    *examples, script = blocks("docs/providers.md", "json")
    scripted = client.create(provider={"type": "scripted", "script": json.loads(script)})
    assert scripted.ask("What is it like in Oslo?") == "It is raining in Oslo."
    for example in examples:
        options = json.loads(example.replace("http://localhost:11434/v1", model.url))
        assert client.create(**options).ask("hi") == "echo: hi"
    assert [request.body["model"] for request in model.requests] == ["qwen3", "qwen3:4b"]


def test_the_example_of_a_key_command_gives_the_key(launch, model):
    [config] = blocks("docs/providers.md", "toml")
    launch.configure(config.replace("https://models.example.com/v1", model.url).replace("gcloud auth", "echo"))
    assert launch.tcp().connect().create(model="gateway/any").ask("hi") == "echo: hi"
    assert model.requests[0].headers["authorization"] == "Bearer print-access-token"


def test_the_tenants_example_keeps_its_tenant_apart(launch):
    [config] = blocks("docs/tenants.md", "toml")
    launch.configure(config)
    (launch.home / "projects/shop").mkdir(parents=True)
    server = launch.serve(BACKEND_TOKEN="backend-token")
    assert server.connect(token="backend-token").call("tenuto.threads.create", title="Ours")["workspace"] == "shop"
    assert server.connect().call("session.list")["sessions"] == []


def test_the_seats_example_runs(launch, model):
    [config], [script] = blocks("docs/seats.md", "toml"), blocks("docs/seats.md", "sh")
    launch.configure(config)
    (launch.home / "projects/shop").mkdir(parents=True)
    env = {"PATH": os.environ["PATH"], "TENUTO_URL": launch.serve().web.url, "TENUTO_TOKEN": TOKEN}
    printed = subprocess.check_output(["sh", "-ec", script], env=env, text=True, timeout=PATIENCE)
    assert json.loads(printed)["to"] == {"workspace": "shop", "label": "lead"}
    assert eventually(lambda: model.requests)[0].seat == "shop/lead"


@pytest.mark.parametrize(
    "options",
    [it for page in ["agents", "cost", "retries", "rewind", "tools"] for it in blocks(f"docs/{page}.md", "json")],
)
def test_each_example_of_session_options_is_taken_whole(client, options):
    session = client.create(**json.loads(options))
    assert session.ask("hi") == "echo: hi"
    assert json.loads(options).items() <= session.stored("session.start")[0]["setup"]["settings"].items()


def test_the_prices_example_prices_a_call(launch):
    [config], [command] = blocks("docs/cost.md", "toml"), blocks("docs/cost.md", "sh")
    launch.configure(config)
    launch.tcp().connect().create(model="gpt-5.4", labels={"customer": "acme"}).ask("hi")
    assert launch.run(*command.split()[1:]).stdout.splitlines()[1].split()[::7] == ["acme", "$0.0001"]


def test_the_rules_example_allows_and_denies(launch, model):
    [config] = blocks("docs/tools.md", "toml")
    launch.configure(config)
    session = launch.tcp().connect().create()
    model.script(calls(call("create", path="src/a", file_text="a"), call("view", path=".env")))
    session.ask("Go.")
    assert session.verdicts() == ["ok", "denied"]


def test_the_structured_output_example_refuses_what_does_not_fit(client, model):
    [options] = blocks("docs/messages.md", "json")
    model.script("{}", '{"city": "Oslo"}')
    assert client.create().ask("Where?", **json.loads(options)) == '{"city": "Oslo"}'


def test_the_skill_and_the_agent_examples_are_found(client, launch):
    paths = [".github/skills/release/SKILL.md", ".github/agents/reviewer.agent.md"]
    for path, text in zip(paths, blocks("docs/workspace-files.md", "markdown"), strict=True):
        (launch.folder / path).parent.mkdir(parents=True)
        (launch.folder / path).write_text(text)
    session = client.create(enableConfigDiscovery=True)
    assert session.call("session.skills.list")["skills"][0]["name"] == "release"
    assert session.call("session.agent.list")["agents"][0]["tools"] == ["view", "grep", "glob"]


def test_the_mcp_example_is_accepted(client):
    [options] = map(json.loads, blocks("docs/mcp.md", "json"))
    # Started, they would reach out to other hosts.
    session = client.create(**options, disabledMcpServers=list(options["mcpServers"]))
    assert [server["status"] for server in session.call("session.mcp.list")["servers"]] == ["disabled"] * 2
