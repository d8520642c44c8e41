"""`web_fetch`, against the tests' own servers on loopback."""

import base64
import json

import pytest

from support import call, calls
from support.images import PNG_BLOB
from support.site import Answer, Site, redirect

from .steps import results

ARTICLE = """<html><head><meta charset="windows-1252"><style>p {}</style><script>hidden()</script></head>
<h1>Caf\xe9</h1><ul><li><a href="/menu">Menu</a></ul><img alt="Logo" src="data:image/png;base64,AAAA">"""
HTML = {"Content-Type": "text/html"}


@pytest.fixture
def other_site():
    with Site(lambda visit: Answer("Elsewhere.")) as site:
        yield site


@pytest.fixture
def site(other_site):
    answers = {
        "/article": Answer(ARTICLE.encode("windows-1252"), headers=HTML),
        "/long": Answer("".join(f"line {number}\n" for number in range(8_000))),
        "/deep": Answer("<div>" * 1_000, headers=HTML),
        "/pixel": Answer(base64.b64decode(PNG_BLOB["data"])),
        "/archive": Answer(b"PK\0\0", headers={"Content-Type": "application/zip"}),
        "/moved": redirect("/article"),
        "/loop": redirect("/loop"),
        "/away": redirect(other_site.url),
    }
    with Site(lambda visit: answers.get(visit.path, Answer("No such page.", 404))) as site:
        yield site


def fetch(site, path, **arguments):
    return call("web_fetch", url=site.url + path, **arguments)


def test_a_page_comes_as_markdown_and_a_long_one_in_pages(create, model, site):
    session = create(permissionRules={"allow": [f"web_fetch({site.host})"]})
    page, raw, *pages = results(
        session,
        model,
        fetch(site, "/moved"),
        fetch(site, "/article", raw=True),
        *(fetch(site, "/long", page=number) for number in [1, 2, 3, 4]),
    )
    assert page == f"From {site.url}/article, page 1 of 1:\n\n# Café\n\n- [Menu](/menu)\n\n![Logo]()"
    assert "<h1>Café</h1>" in raw and "page 2." in pages[0] and "ends at page 3" in pages[3]
    lines = [line for text in pages[:3] for line in text.splitlines() if line.startswith("line ")]
    assert lines == [f"line {number}" for number in range(8_000)]


def test_an_image_is_shown_and_what_cannot_be_read_says_why(create, model, site):
    session = create(permissionRules={"allow": [f"web_fetch({site.host})"]})
    paths = {"/missing": "404 Not Found.\nNo such page.", "/archive": "zip", "/loop": "10 times", "/deep": "`raw`"}
    told = results(session, model, fetch(site, "/pixel"), *(fetch(site, path) for path in paths))
    assert [words in text for words, text in zip(paths.values(), told[1:], strict=True)] == [True] * 4
    assert "data:image/png" in json.dumps(model.requests[-1].body)


def test_this_machine_is_out_of_reach_unless_a_rule_names_it_and_so_after_a_redirect(create, model, site, other_site):
    session = create(permissionRules={"allow": ["*", f"web_fetch({site.host})"]})
    by_name = call("web_fetch", url=f"http://localhost:{other_site.server_port}/")
    told = results(session, model, fetch(other_site, "/"), by_name, fetch(site, "/away"))
    assert (["on this machine" in text for text in told], other_site.visits) == ([True] * 3, [])
    session = create(permissionRules={"allow": ["web_fetch(127.0.0.1)"]})
    assert "Elsewhere." in results(session, model, fetch(site, "/away"))[0]


def test_an_approval_shows_the_address_and_does_not_follow_a_redirect_to_another_host(create, model, site, other_site):
    session = create(permissions="inbox", permissionRules={"ask": ["web_fetch(127.0.0.1)"]})
    model.script(calls(fetch(site, "/away")))
    message, asked = session.send("Go."), session.next("permission.requested")
    shown = asked["permissionRequest"]
    assert (shown["kind"], shown["url"], site.visits) == ("url", f"{site.url}/away", [])
    session.decide(asked)
    assert (f"Fetch {other_site.url}/ to go on" in session.reply_to(message), other_site.visits) == (True, [])


def test_it_works_in_plan_mode(create, model, site):
    session = create(permissionRules={"allow": [f"web_fetch({site.host})"]})
    session.call("session.mode.set", mode="plan")
    assert "# Café" in results(session, model, fetch(site, "/article"))[0]


def test_it_is_absent_where_the_network_is_denied(create, model, site):
    rules = {"allow": [f"web_fetch({site.host})"]}
    session = create(permissionRules=rules, sandbox={"enabled": True, "network": False})
    results(session, model, fetch(site, "/article"))
    assert ("web_fetch" in model.requests[0].tools, session.verdicts(), site.visits) == (False, ["unknown_tool"], [])
