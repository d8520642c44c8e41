"""Servers that want OAuth: tokens from a login, and from the application."""

import json
import os
import threading
import urllib.error
from urllib.parse import parse_qsl, urlsplit

import pytest

from support import PATIENCE, call, calls

from .person import browse, log_in, settled, start_login
from .servers import Guarded


@pytest.fixture
def guarded():
    with Guarded() as server:
        yield server


def open_session(client, guarded, **options):
    return client.create(mcpServers={"g": {"url": guarded.mcp}}, permissionRules={"allow": ["*"]}, **options)


def told(started):
    return started.result()["textResultForLlm"]


def give(session, request, token=None):
    result = {"kind": "token", "accessToken": token} if token else {"kind": "cancelled"}
    return session.call("session.mcp.oauth.handlePendingRequest", requestId=request["requestId"], result=result)


def test_a_login_by_name_serves_later_sessions_until_the_logout(launch, client, guarded):
    (launch.folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"desk": {"url": guarded.mcp}}}))
    assert "tenuto doctor" in log_in(launch, "desk")
    assert guarded.visits == []
    assert "tenuto mcp login" in launch.run("doctor", "--trust").stdout

    assert log_in(launch, "desk") == "Logged in."
    session = open_session(client, guarded)
    assert (settled(session)["status"], told(session.execute("g-ping"))) == ("connected", "pong")
    assert settled(open_session(client, guarded, mcpOAuthTokenStorage="in-memory"))["status"] == "needs-auth"

    assert launch.run("mcp", "logout", "desk").stderr.strip() == "Logged out."
    assert settled(open_session(client, guarded))["status"] == "needs-auth"
    assert launch.files_holding("access-token") == []


def test_a_token_is_in_no_log_no_error_and_no_sandbox(launch, model, guarded, tmp_path):
    log_in(launch, guarded.mcp)
    [file] = launch.files_holding("access-token-1")
    (tmp_path / "work").mkdir()
    runtime = launch.tcp("--log-level", "all", PATH=os.environ["PATH"])
    session = open_session(
        runtime.connect(), guarded, workingDirectory=str(tmp_path / "work"), sandbox={"enabled": True}
    )
    assert settled(session)["status"] == "connected"
    model.script(calls("g-complain", call("bash", command=f"env; cat {file}"), call("view", path=str(file))))
    session.ask("Go.")
    assert model.requests[-1].texts("tool")[0] == "Bad: [redacted]"
    assert "access-token" not in json.dumps([session.log(), model.requests[-1].body, runtime.stderr()])
    assert (launch.files_holding("access-token-1"), file.stat().st_mode & 0o077) == ([file], 0)


def test_processes_that_are_refused_together_refresh_once(launch, guarded):
    log_in(launch, guarded.mcp)
    sessions = [open_session(launch.tcp().connect(), guarded) for _ in range(4)]
    assert [settled(session)["status"] for session in sessions] == ["connected"] * 4
    together = threading.Barrier(4)
    guarded.on_refusal = lambda: together.wait(PATIENCE)
    for refreshes in [1, 2]:
        guarded.tokens.clear()
        assert [told(started) for started in [session.execute("g-ping") for session in sessions]] == ["pong"] * 4
        assert (guarded.refreshes, guarded.calls) == (refreshes, 4 * refreshes)


def test_a_revoked_login_or_a_missing_scope_asks_for_a_new_login_which_a_running_session_takes_up(
    launch, client, model, guarded
):
    def ping():
        model.script(calls("g-ping"))
        session.ask("Go.")
        return model.requests[-1].texts("tool")[-1]

    log_in(launch, guarded.mcp)
    session = open_session(client, guarded)
    assert settled(session)["status"] == "connected"
    guarded.revoke()
    assert all("not made" in it and "tenuto mcp login" in it for it in [ping(), ping()])
    assert guarded.refreshes == 1
    log_in(launch, guarded.mcp)
    assert ping() == "pong"

    guarded.needed_scope = "write"
    assert "more rights" in ping()
    log_in(launch, guarded.mcp)
    assert (ping(), [*guarded.tokens.values()][-1]) == ("pong", "read write")


def test_a_login_heeds_only_the_answer_to_its_own_request(launch, guarded):
    login, page = start_login(launch, guarded.mcp)
    with login:
        asked = dict(parse_qsl(urlsplit(page).query))
        with pytest.raises(urllib.error.HTTPError):
            browse(f"{asked['redirect_uri']}?code=other&state=other")
        browse(f"{asked['redirect_uri']}?error=access_denied&state={asked['state']}")
        assert "access_denied" in login.communicate(timeout=PATIENCE)[1]
    assert (login.returncode, launch.files_holding("client-secret")) == (1, [])


def test_a_server_cannot_pass_for_an_issuer_at_another_origin(launch, guarded):
    with Guarded() as other:
        guarded.issuer = other.url
        assert "issuer mismatch" in log_in(launch, guarded.mcp)
    assert (other.visits, launch.files_holding("access-token")) == ([], [])


def test_the_application_gives_a_token_and_then_each_replacement(launch, client, model, guarded):
    session = open_session(client, guarded)
    assert settled(session)["status"] == "needs-auth"
    session.call("session.eventLog.registerInterest", eventType="mcp.oauth_required")
    asked = session.next("mcp.oauth_required", reason="initial", serverUrl=guarded.mcp)
    assert json.loads(asked["resourceMetadata"])["resource"] == guarded.mcp
    guarded.tokens["host-token-1"] = "read"
    assert [give(session, asked, "host-token-1")["success"] for _ in range(2)] == [True, False]
    assert settled(session)["status"] == "connected"

    guarded.tokens, guarded.needed_scope = {"host-token-2": "read", "host-token-3": "write"}, "write"
    started = session.execute("g-ping")
    give(session, session.next("mcp.oauth_required", reason="refresh"))
    give(session, session.next("mcp.oauth_required", reason="reauth"), "host-token-2")
    give(session, session.next("mcp.oauth_required", reason="upscope"), "host-token-3")
    assert (told(started), guarded.calls, launch.files_holding("host-token")) == ("pong", 1, [])

    guarded.tokens = {"host-token-4": "write"}
    model.script(calls("g-ping"))
    session.send("Go.")
    asked = session.next("mcp.oauth_required", reason="refresh")
    session.call("session.abort")
    session.next("mcp.oauth_completed", requestId=asked["requestId"], outcome="cancelled")
    assert (give(session, asked, "host-token-4")["success"], guarded.calls) == (False, 1)
