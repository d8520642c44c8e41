"""A client that stops reading costs bounded memory, and slows nobody."""

import contextlib
import socket

import pytest

from support import PATIENCE, TOKEN, eventually, frame

MIB = 1024 * 1024


def request(method, **params):
    return frame({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


@pytest.fixture
def deaf(runtime):
    with socket.create_connection(("127.0.0.1", runtime.port), timeout=PATIENCE) as stream:
        stream.sendall(request("connect", token=TOKEN))
        yield stream


def test_a_client_that_asks_and_never_reads_is_cut_off(runtime, client, deaf):
    session, ping = client.create(), request("ping", message="x" * MIB)
    before = runtime.measure("VmHWM")
    with pytest.raises(ConnectionError):
        while True:
            deaf.sendall(ping)
    assert runtime.measure("VmHWM") - before < 100 * 1024
    assert session.ask("hi") == "echo: hi"


def test_a_listener_that_never_reads_is_dropped_while_the_session_goes_on(client, deaf):
    session = client.create()
    deaf.sendall(request("session.resume", sessionId=session.id, tools=[{"name": "only_the_deaf_has_it"}]))
    session.next("session.resume")
    for _ in range(40):
        session.call("session.log", message="x" * MIB, ephemeral=True)
    assert session.ask("hi") == "echo: hi"

    assert eventually(lambda: session.stored("tenuto.configured"))[-1]["setup"]["tools"] == []
    arrived = 0
    with contextlib.suppress(ConnectionError):
        while data := deaf.recv(MIB):
            arrived += len(data)
    assert arrived < 40 * MIB


def test_many_reads_of_a_long_log_do_not_each_hold_a_copy(runtime, client):
    session = client.create()
    for _ in range(6):
        session.call("session.log", message="x" * MIB)
    before = runtime.measure("VmHWM")
    for pending in [session.start("tenuto.transcript") for _ in range(30)]:
        pending.result()
    assert runtime.measure("VmHWM") - before < 60 * 1024
