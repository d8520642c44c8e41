"""Every front names a full disk, a read-only folder or a damaged store, and nothing is lost once it is mended."""

import contextlib
import os

import pytest

from support import refused


@contextlib.contextmanager
def full(launch, confine):
    confine("prlimit", "--fsize=0")
    yield
    confine()


@contextlib.contextmanager
def read_only(launch, confine):
    if os.geteuid() == 0:
        confine("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override")
    modes = {path: path.stat().st_mode for path in [launch.home, *launch.home.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    yield
    for path, mode in modes.items():
        path.chmod(mode)


@contextlib.contextmanager
def cut_short(launch, confine):
    launch.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    backup = launch.store.read_bytes()
    launch.store.write_bytes(half := backup[: len(backup) // 2])
    yield
    assert "backup" in launch.run("store", "check").stdout
    assert launch.store.read_bytes() == half
    launch.store.write_bytes(backup)


@pytest.mark.parametrize(
    ("trouble", "code", "status"),
    [(full, "store_full", 507), (read_only, "store_unavailable", 503), (cut_short, "store_corrupt", 500)],
)
def test_trouble_from_the_start_is_named_and_loses_nothing(launch, confine, model, trouble, code, status):
    earlier, client = launch.stdio()
    kept = client.create(sessionId="kept")
    kept.ask("before")
    earlier.terminate()

    with trouble(launch, confine):
        for command in [("run", "lost"), ("sessions", "delete", "kept")]:
            result = launch.run(*command)
            assert result.returncode == 1 and str(launch.store) in result.stderr, result
        (sidecar, client), server = launch.stdio(), launch.serve()
        with refused(code, naming=str(launch.store)):
            client.create()
        with refused(code) as error:
            server.web.create(prompt="lost")
        assert (error.value.number, server.web.request("GET", "/health").status) == (status, 200)
        assert (sidecar.terminate(), server.terminate()) == (0, 0)

    assert "The store is sound. Sessions: 1." in launch.run("store", "check").stdout
    launch.tcp().connect().resume(kept).ask("after")
    assert [request.texts("user") for request in model.requests] == [["before"], ["before", "after"]]
