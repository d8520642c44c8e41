"""Health and readiness, as orchestrators and load balancers ask for them."""

import socket

import pytest

from support import PATIENCE, eventually, refused


@pytest.mark.parametrize("path", ["/health", "/ready"])
def test_a_probe_needs_no_token_and_may_name_any_host_or_none(web, path):
    for head in [f"GET {path} HTTP/1.1\r\nHost: tenuto_nodes", f"GET {path} HTTP/1.0", f"HEAD {path} HTTP/1.0"]:
        with socket.create_connection(("127.0.0.1", web.port), PATIENCE) as stream:
            stream.sendall(f"{head}\r\n\r\n".encode())
            assert stream.makefile().readline().split()[1] == "200"
    assert web.get("/openapi.json")["paths"][path]["get"]["security"] == []
    with refused("foreign_origin"):
        web.request("GET", path, headers={"Origin": "https://elsewhere.example"}).result()


def test_a_runtime_that_is_shutting_down_is_not_ready(server, web):
    server.connect().call("runtime.shutdown")
    with refused("shutting_down") as error:
        web.with_token(None).get("/ready")
    assert error.value.number == 503


def test_an_unreadable_store_fails_readiness_but_not_health_and_only_the_log_says_where_it_is(launch):
    launch.home.mkdir()
    launch.store.write_bytes(b"This was once a database. " * 1000)
    server = launch.serve()
    web = server.web.with_token(None)
    with refused("store_corrupt") as error:
        web.get("/ready")
    assert (error.value.number, str(launch.home) in error.value.message) == (503, False)
    assert web.get("/health") == {"success": True}
    eventually(lambda: "not ready" in server.stderr())
    launch.store.unlink()
    eventually(lambda: web.request("GET", "/ready").status == 200)


def test_a_runtime_whose_disk_is_full_is_not_ready(server, web):
    web.get("/ready")
    with server.full_disk(), refused("store_full") as error:
        web.get("/ready")
    assert error.value.number == 503
    web.get("/ready")


def test_the_debug_log_tells_the_story_of_a_session(launch):
    runtime = launch.tcp("--log-level", "debug")
    session = runtime.connect().create(sessionId="told")
    with runtime.full_disk(), refused("store_full"):
        session.send("Lost.")
    session.call("tenuto.park")
    eventually(lambda: "unloaded" in runtime.stderr())
    story = "".join(line for line in runtime.stderr().splitlines() if "told" in line)
    places = [story.index(word) for word in ["loaded", "committed", "rolling back", "unloaded"]]
    assert places == sorted(places)
