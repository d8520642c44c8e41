"""One odd tool, page or redirect costs only itself."""

import re

import pytest

from support import call, calls
from support.site import Site, redirect

from .person import settled
from .servers import answer_mcp, text, tool


def open_session(client, url, config=None, **options):
    session = client.create(
        mcpServers={"s": {"url": url, **(config or {})}}, permissionRules={"allow": ["s-*"]}, **options
    )
    settled(session)
    return session


def results(session, model, *asked):
    model.script(calls(*asked))
    session.ask("Go.")
    return model.requests[-1].texts("tool")[-len(asked) :]


@pytest.mark.parametrize(("last_page", "warned"), [(None, 4), ({"tools": [], "nextCursor": "2"}, 3)])
def test_a_tool_or_a_page_that_makes_no_sense_is_named_and_the_rest_is_offered(client, model, last_page, warned):
    tools = [
        tool("good", annotations={"readOnlyHint": "yes"}, description=5),
        {"name": "bare"},
        tool("wrong", inputSchema="object"),
        tool("for-its-app", _meta={"ui": {"visibility": ["app"]}}),
        tool("only-as-a-task", execution={"taskSupport": "required"}),
        tool("disabled"),
        "nameless",
    ]
    pages = {"tools/list": lambda it: last_page if "cursor" in it else {"tools": tools, "nextCursor": "2"}}
    with Site(lambda visit: answer_mcp(visit, pages)) as site:
        session = open_session(client, site.url, {"disabledTools": ["disabled"]})
        assert results(session, model, call("s-bare")) == ["pong"]
    assert [name for name in model.requests[0].tools if name.startswith("s-")] == ["s-bare", "s-good"]
    assert len(session.seen("session.warning")) == warned


def test_instructions_go_only_to_an_agent_that_has_a_tool_of_the_server(client, model):
    with Site(lambda visit: answer_mcp(visit, {}, instructions="Ping first.")) as site:
        for excluded in [[], ["s/*"]]:
            open_session(client, site.url, excludedTools=excluded).ask("hi")
    assert ["Ping first." in request.texts("system")[0] for request in model.requests] == [True, False]


def test_a_redirect_is_followed_within_the_origin_and_named_beyond_it(client):
    with Site(lambda visit: answer_mcp(visit, {})) as other:
        places = {"/mcp": "/mcp/", "/away": f"{other.url}/mcp?key=hunter2", "/loop": "/loop"}
        with Site(lambda it: redirect(places[it.path], 307) if it.path in places else answer_mcp(it, {})) as site:
            near, away, loop = (settled(open_session(client, site.url + path)) for path in places)
    assert [it["status"] for it in [near, away, loop]] == ["connected", "failed", "failed"]
    assert f"redirects to {other.url}/mcp." in away["error"] and other.visits == []


def test_the_middle_of_a_long_result_can_be_searched_without_an_approval(client, model):
    rows = ",".join(f'{{"row":{number}}}' for number in range(30_000))
    with Site(lambda visit: answer_mcp(visit, {"tools/call": text(rows)})) as site:
        session = open_session(client, site.url)
        [shown] = results(session, model, call("s-ping"))
        assert len(shown) < 40_000 and shown.endswith("29999}") and '"row":15000}' not in shown
        search = call("grep", pattern=":15000}", path=re.search(r"/\S+\.txt", shown)[0], output_mode="content")
        assert '"row":15000}' in results(session, model, search)[0]

        [shown] = results(open_session(client, site.url, availableTools=["mcp:*"]), model, call("s-ping"))
        assert shown.endswith("29999}") and "view" not in shown


def test_the_command_line_lists_a_servers_prompts_and_prints_one(launch):
    def prompt(params):
        return {
            "messages": [{"role": "user", "content": {"type": "text", "text": f"Sort {params['arguments']['team']}."}}]
        }

    prompts = {
        "prompts/list": {"prompts": [{"name": "triage", "arguments": [{"name": "team"}]}]},
        "prompts/get": prompt,
    }
    with Site(lambda visit: answer_mcp(visit, prompts)) as site:
        assert launch.run("mcp", "prompt", site.url).stdout.split()[-2:] == ["triage", "team"]
        assert launch.run("mcp", "prompt", site.url, "triage", "team=web").stdout == "Sort web.\n"
