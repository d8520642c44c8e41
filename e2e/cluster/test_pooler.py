"""Nodes behind PgBouncer."""

import contextlib
import shutil
import subprocess

import pytest

from support import eventually

PORT = 6432


@contextlib.contextmanager
def pgbouncer(database, mode, connections):
    """Its socket is beside the server's. Yields its host."""
    server, program = database.server, shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
    (server.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={server.folder} port={server.port} user=tenuto\n"
        f"[pgbouncer]\nunix_socket_dir = {server.folder}\nlisten_port = {PORT}\nauth_type = any\n"
        f"pool_mode = {mode}\ndefault_pool_size = {connections}\nserver_round_robin = 1\n"
    )
    with subprocess.Popen([program, "--quiet", "pgbouncer.ini"], **server.as_owner) as process:
        try:
            eventually((server.folder / f".s.PGSQL.{PORT}").exists)
            yield database.host.replace(f":{server.port}", f":{PORT}")
        finally:
            process.terminate()


@pytest.mark.parametrize(("mode", "connections"), [("session", 12), ("transaction", 3)])
def test_two_nodes_serve_each_others_threads(launch, database, mode, connections):
    with pgbouncer(database, mode, connections) as host:
        first, second = (launch.serve(TENUTO_STORE=database.url(host=host)) for _ in range(2))
        threads = [node.web.create(prompt="One.") for node in [first, second] * 5]
        for thread, other in zip(threads, [second, first] * 5, strict=True):
            elsewhere = other.web.thread(thread.id)
            assert thread.wait(elsewhere.send("Two."))["finalText"] == "echo: Two."
            assert first.connect().view(thread).prompts() == ["One.", "Two."]
        assert "ERROR" not in first.stderr() + second.stderr()
