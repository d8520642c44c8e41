"""Where a rule, a filter or the sandbox could let through too much, or too little."""

import base64
import re
import sys

import pytest

from support import call, eventually, refused

from .steps import ALLOW_ALL, bash, put, results, write


def offered(session, model):
    session.ask("hi")
    return [name for name in model.requests[-1].tools if name.startswith("my_db-")]


def test_rules_know_a_renamed_mcp_tool_by_its_plain_name(create, model, mcp):
    servers = {"my.db": mcp.config(tools=["ping"])}
    for rules in [{"allow": ["*"], "deny": ["my.db-*"]}, {"allow": ["my.db-ping"], "deny": ["my_db-*"]}]:
        session = create(mcpServers=servers, permissionRules=rules)
        [alias] = offered(session, model)
        assert rules["deny"][0] in results(session, model, call(alias))[0]
    assert mcp.heard("tools/call") == []
    session = create(mcpServers=servers, permissionRules={"allow": ["my.db-ping"]})
    assert results(session, model, call(alias)) == ["pong"]


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({"excludedTools": ["my.db-env"]}, "ping"),
        ({"defaultAgent": {"excludedTools": ["mcp:my.db-env"]}}, "ping"),
        ({"availableTools": ["mcp:my.db-env"]}, "env"),
    ],
)
def test_filters_know_a_renamed_mcp_tool_by_its_plain_name(create, model, mcp, options, left):
    [alias] = offered(create(mcpServers={"my.db": mcp.config(tools=["ping", "env"])}, **options), model)
    assert alias.startswith(f"my_db-{left}_")


def test_a_session_is_warned_once_of_each_server_that_it_goes_without(create, mcp):
    session = create(mcpServers={"fast": mcp.config(), "slow": mcp.config("slow"), "broken": {"command": "false"}})
    session.ask("go")
    mcp.let_start()
    eventually(lambda: session.call("session.mcp.isServerRunning", serverName="slow")["running"])
    session.ask("again")
    broken, slow = (warning["message"] for warning in session.seen("session.warning"))
    assert "`broken` did not start" in broken
    assert "`slow` is still starting" in slow


def test_leave_to_write_everything_is_none_to_plant_a_command(create, model, work):
    session = create(permissionRules={"allow": ["write(**)"]})
    results(session, model, write(".git/config"), write(".mcp.json"), write("notes"))
    assert [path.name for path in work.iterdir()] == ["notes"]


def test_a_gitignore_counts_only_within_its_repository(create, model, work):
    put(work.parent / ".gitignore", "*\n")
    put(work / ".gitignore", "b.py\n")
    for name in [".git/HEAD", "src/a.py", "src/b.py"]:
        put(work / name, "needle\n")
    searches = call("grep", pattern="needle", path="src"), call("glob", pattern="**/*.py")
    assert results(create(permissionRules=ALLOW_ALL), model, *searches) == ["src/a.py", "./src/a.py"]


def test_only_a_sessions_own_spilled_output_is_read_without_leave(create, model):
    session = create(permissionRules={"allow": ["bash(seq *)"]})
    path = re.search(r"in (/\S+) for", results(session, model, bash("seq 20000"))[0])[1]
    reads = call("view", path=path, view_range=[9999, 9999]), call("grep", pattern="^9999$", path=path)
    assert results(session, model, *reads) == ["9999. 9999", path]
    assert "9999" not in results(create(), model, call("view", path=path, view_range=[9999, 9999]))[0]


def test_the_sandbox_allows_semaphores_and_terminals_only_if_asked(create, model):
    def works(code, **sandbox):
        session = create(permissionRules=ALLOW_ALL, sandbox={"enabled": True, **sandbox})
        return results(session, model, bash(f"{sys.executable} -c '{code}'"))[0].endswith("[exit code 0]")

    assert works("import multiprocessing; multiprocessing.Lock()")
    assert not works("import os; os.openpty()")
    assert works("import os; os.openpty()", writable=["/dev/ptmx", "/dev/pts"])


def test_an_attachment_that_is_not_utf_8_says_so(create, model, work):
    (work / "menu").write_bytes("café\n".encode("cp1252"))
    create().ask("go", attachments=[{"type": "file", "path": "menu"}])
    assert "menu, which is not valid UTF-8" in model.requests[-1].texts("user")[0]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_an_attachment_is_decoded_as_view_does_it(create, model, work, encoding):
    data = "thé\ncafé\n".encode(encoding)
    (work / "menu").write_bytes(data)
    file = {"type": "file", "path": "menu", "lineRange": {"start": 2, "end": 2}}
    blob = {"type": "blob", "mimeType": "text/plain", "data": base64.b64encode(data).decode()}
    create().ask("go", attachments=[file, blob])
    sent = model.requests[-1].texts("user")[0]
    assert re.findall(r"<attachment>\n(.*?)\n</attachment>", sent, re.DOTALL) == ["café\n", "thé\ncafé\n"]


@pytest.mark.parametrize(("size", "lines"), [(4 << 20, None), (9, {"start": 1, "end": 1})])
def test_a_pdf_that_would_go_in_part_is_refused(create, work, size, lines):
    put(work / "a.pdf", "%PDF-1.4\n" + "x" * size)
    with refused("invalid_params", naming="PDF"):
        create().send("go", attachments=[{"type": "file", "path": "a.pdf", "lineRange": lines}])
