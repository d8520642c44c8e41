"""Tokens and versions."""

import socket
import stat

import pytest

from support import TOKEN, refused


def test_nothing_is_served_before_the_token(runtime):
    stranger = runtime.open()
    for method in ["ping", "session.list", "session.create", "tenuto.watch", "runtime.shutdown"]:
        with refused("authentication_required", naming="AUTHENTICATION_REQUIRED") as error:
            stranger.call(method)
        assert error.value.number == -32001
    assert runtime.connect().call("session.list")["sessions"] == []


@pytest.mark.parametrize("token", [None, "", "wrong", TOKEN[:-1], TOKEN + "x"])
def test_a_wrong_token_is_refused_and_may_be_corrected(runtime, token):
    client = runtime.open()
    with refused("authentication_failed", naming="AUTHENTICATION_FAILED") as error:
        client.call("connect", token=token)
    assert error.value.number == -32002
    with refused("authentication_required"):
        client.call("ping")
    assert client.call("connect", token=TOKEN)["protocolVersion"] == 3


def test_a_stranger_hears_of_no_session(runtime, client):
    stranger = runtime.open()
    client.create().ask("private")
    with refused("authentication_required"):
        stranger.call("ping")
    assert len(stranger.received) == 1


def test_the_token_may_come_from_the_variable_that_stock_sdks_set(launch):
    client = launch.tcp(TENUTO_TOKEN=None, COPILOT_CONNECTION_TOKEN="from-the-sdk").open()
    with refused("authentication_failed"):
        client.call("connect")
    assert client.call("connect", token="from-the-sdk")["ok"]


@pytest.mark.parametrize("given", [None, ""])
def test_without_a_token_one_is_made_for_the_owner_alone(launch, given):
    client = launch.tcp(TENUTO_TOKEN=given).open()
    file = launch.home / "token"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with refused("authentication_failed"):
        client.call("connect", token=given)
    assert client.call("connect", token=file.read_text().strip())["ok"]


def test_no_auth_serves_loopback_without_a_token(launch):
    client = launch.tcp("--no-auth", TENUTO_TOKEN=None).open()
    assert client.call("ping")["message"] == "pong"
    with refused("authentication_not_configured") as error:
        client.call("connect", token="needless")
    assert error.value.number == -32003


def test_no_auth_is_refused_beyond_loopback(launch):
    # The port is taken, so that nothing could listen on it even if the flag were let through.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        ended = launch.run("--headless", "--no-auth", "--host", "0.0.0.0", "--port", port, TENUTO_TOKEN=None)
    assert ended.returncode != 0
    assert "--no-auth" in ended.stderr


def test_the_handshake_lists_the_extensions(runtime):
    hello = runtime.open().call("connect", token=TOKEN)["tenuto"]
    assert (hello["version"], hello["skew"]) == ("1.0", False)
    assert {"tenuto.cancel", "tenuto.interrupt", "tenuto.park", "tenuto.watch"} <= set(hello["features"])


def test_another_minor_version_is_accepted_as_skew(runtime):
    hello = runtime.open().call("connect", token=TOKEN, tenuto={"version": "1.7", "minVersion": "1.0"})["tenuto"]
    assert (hello["version"], hello["skew"]) == ("1.0", True)


@pytest.mark.parametrize(
    "hello", [{"version": "2.0"}, {"version": "0.9"}, {"version": "soon"}, {"version": "1.7", "minVersion": "1.7"}]
)
def test_another_major_or_a_missed_floor_is_refused_with_both_versions(runtime, hello):
    with refused("version_too_old", naming=hello["version"]) as error:
        runtime.open().call("connect", token=TOKEN, tenuto=hello)
    assert "1.0" in error.value.message
