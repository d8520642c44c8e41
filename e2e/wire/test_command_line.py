"""The flags and variables with which SDKs and operators start the runtime."""

import os
import socket
import subprocess

import pytest

from support import EXECUTABLE, PATIENCE, TOKEN, frame


@pytest.mark.parametrize("mode", ["--headless", "--server"])
def test_every_flag_that_an_sdk_passes_is_accepted(launch, mode):
    flags = "--no-auto-update --log-level info --no-auto-login --session-idle-timeout 60 --remote"
    _, client = launch.stdio(mode, *flags.split())
    assert client.create().ask("hi") == "echo: hi"


@pytest.mark.parametrize("level", ["none", "error", "warning", "info", "debug", "all"])
def test_no_log_level_writes_to_stdout(launch, level):
    runtime, client = launch.stdio("--log-level", level)
    assert client.create().ask("hi") == "echo: hi"
    client.close()
    assert runtime.exit_code() == 0
    assert level != "none" or runtime.stderr() == ""


PING = frame({"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"message": "there?"}})


def test_stdin_and_stdout_may_be_files(launch, tmp_path):
    (tmp_path / "in").write_bytes(PING)
    with (tmp_path / "in").open() as stdin, (tmp_path / "out").open("w") as stdout:
        subprocess.run(
            [EXECUTABLE, "--stdio"], env=launch.env(), stdin=stdin, stdout=stdout, timeout=PATIENCE, check=True
        )
    assert "pong: there?" in (tmp_path / "out").read_text()


def test_stdin_and_stdout_may_be_one_socket(launch):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(PING)
        ours.shutdown(socket.SHUT_WR)
        subprocess.run(
            [EXECUTABLE, "--stdio"], env=launch.env(), stdin=theirs, stdout=theirs, timeout=PATIENCE, check=True
        )
        assert b"pong: there?" in ours.recv(1000, socket.MSG_DONTWAIT)


@pytest.mark.parametrize("was_blocking", [True, False])
@pytest.mark.parametrize("ending", ["stdin", "SIGTERM"])
def test_stdin_and_stdout_are_left_in_the_mode_that_they_had(launch, was_blocking, ending):
    ours, theirs = socket.socketpair()
    theirs.setblocking(was_blocking)
    with ours, theirs, subprocess.Popen([EXECUTABLE, "--stdio"], env=launch.env(), stdin=theirs, stdout=theirs) as run:
        ours.sendall(PING)
        assert ours.recv(1000)
        run.terminate() if ending == "SIGTERM" else ours.shutdown(socket.SHUT_WR)
        assert run.wait(PATIENCE) == 0
        assert os.get_blocking(theirs.fileno()) == was_blocking


def test_an_unknown_flag_is_named(launch):
    ended = launch.run("--headless", "--nonexistent-flag")
    assert ended.returncode != 0
    assert "--nonexistent-flag" in ended.stderr


def test_a_tcp_runtime_outlives_its_stdin(launch):
    runtime = launch.spawn("--server", "--port", "0", TENUTO_TOKEN=TOKEN)
    runtime.process.stdin.close()
    runtime.read_port()
    assert runtime.connect().create().ask("hi") == "echo: hi"


def test_a_port_in_use_is_named(launch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        ended = launch.run("--headless", "--port", port)
    assert ended.returncode != 0
    assert port in ended.stderr


def test_tcp_listens_on_loopback_alone(runtime):
    with open(f"/proc/{runtime.process.pid}/net/tcp") as table:
        sockets = [line.split() for line in table]
    listening = [
        local for _, local, _, state, *_ in sockets if state == "0A" and local.endswith(f":{runtime.port:04X}")
    ]
    assert listening == [f"0100007F:{runtime.port:04X}"]


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        (["TENUTO_HOME", "COPILOT_HOME", "XDG_DATA_HOME"], "TENUTO_HOME"),
        (["COPILOT_HOME", "XDG_DATA_HOME"], "COPILOT_HOME"),
        (["XDG_DATA_HOME"], "XDG_DATA_HOME/tenuto"),
    ],
)
def test_state_goes_to_the_first_folder_that_is_named(launch, tmp_path, variables, folder):
    _, client = launch.stdio(**{"TENUTO_HOME": None} | {name: tmp_path / name for name in variables})
    client.create()
    assert list(tmp_path.rglob("tenuto.db")) == [tmp_path / folder / "tenuto.db"]


def test_the_store_is_opened_only_when_needed(launch):
    _, client = launch.stdio()
    client.call("connect")
    assert not launch.store.exists()
    client.create()
    assert launch.store.exists()
