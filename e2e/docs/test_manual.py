"""The manual's examples run, and what it points to exists."""

import json
import os
import re
import subprocess
import sys

import pytest

from support import PATIENCE, TOKEN, calls, eventually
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


def test_the_seats_example_runs(launch, model):
    [config], [script] = blocks("docs/seats.md", "toml"), blocks("docs/seats.md", "sh")
    launch.configure(config)
    for folder in ["shop", "site"]:
        (launch.home / "projects" / folder).mkdir(parents=True)
    env = {"PATH": os.environ["PATH"], "TENUTO_URL": launch.serve().web.url, "TENUTO_TOKEN": TOKEN}
    printed = subprocess.check_output(["sh", "-ec", script], env=env, text=True, timeout=PATIENCE)
    assert json.loads(printed)["to"] == {"workspace": "shop", "label": "lead"}
    assert eventually(lambda: model.requests)[0].seat == "shop/lead"
