"""However a `run` ends, it leaves no process, and its session is fit to go on."""

import fcntl
import os
import signal
import struct
import subprocess
import termios

import pytest

from support import eventually

from .shell import CTRL_C, has_ended


def test_ctrl_c_aborts_the_run_and_keeps_its_text(tenuto, model):
    reply = model.hold("Let me see")
    job = tenuto.on_terminal("run", "--json", "hi", piped=["stdout"])
    eventually(lambda: "Let me see" in job.out)
    sidecar = job.sidecar()
    summary = job.type(CTRL_C).end(130).summary
    assert (summary["outcome"], summary["output"]) == ("aborted", "Let me see")
    assert has_ended(sidecar)
    reply.wait_until_dropped()
    assert tenuto.outcomes(summary["sessionId"]) == ["aborted"]


def test_ctrl_c_ends_a_wait_for_stdin(tenuto):
    job = tenuto.start("run", "--json", stdin=subprocess.PIPE)
    eventually(lambda: "stdin" in job.err)
    job.process.send_signal(signal.SIGINT)
    assert job.end(130).summary["outcome"] == "aborted"


@pytest.mark.parametrize(("cause", "code"), [(signal.SIGKILL, -9), (signal.SIGHUP, -1), (signal.SIGTERM, 143)])
def test_a_run_that_is_killed_parks_and_can_be_carried_on(tenuto, model, cause, code):
    reply = model.hold("Let me see")
    job = tenuto.start("run", "hi")
    eventually(lambda: job.out)
    sidecar = job.sidecar()
    job.process.send_signal(cause)
    job.end(code)
    eventually(lambda: has_ended(sidecar))
    reply.wait_until_dropped()
    session = tenuto.only_session()
    assert cause != signal.SIGTERM or f"tenuto run --resume {session}" in job.err

    assert "No model endpoint" in tenuto("run", "--resume", session, code=3, OPENAI_BASE_URL=None).err
    assert tenuto("run", "--resume", session).out == "echo: hi\n"
    assert tenuto.outcomes(session) == ["completed"]


def test_a_stdout_that_closes_aborts_the_run_though_the_model_is_silent(tenuto, model):
    reply, (reader, writer) = model.hold("Start"), os.pipe()
    job = tenuto.start("run", "hi", stdout=writer)
    os.close(writer)
    assert os.read(reader, 5) == b"Start"
    sidecar = job.sidecar()
    os.close(reader)
    assert "tenuto:" not in job.end(141).err
    assert has_ended(sidecar)
    reply.wait_until_dropped()
    assert tenuto.outcomes(tenuto.only_session()) == ["aborted"]


def test_ctrl_c_is_heard_while_stdout_is_full(tenuto, model):
    reader, writer = os.pipe()
    model.hold("x" * 4 * fcntl.fcntl(reader, fcntl.F_GETPIPE_SZ))
    job = tenuto.start("run", "hi", stdout=writer)
    eventually(lambda: struct.unpack("i", fcntl.ioctl(reader, termios.FIONREAD, bytes(4)))[0])
    job.process.send_signal(signal.SIGINT)
    job.end(130)
    assert tenuto.outcomes(tenuto.only_session()) == ["aborted"]
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("words", [["run", "hi"], ["run", "--json", "hi"], ["sessions", "list"]])
def test_a_full_disk_is_a_failure(tenuto, thread, words):
    with open("/dev/full", "wb") as full:
        assert "Cannot write to stdout" in tenuto.start(*words, stdout=full).end(1).err


def test_a_sidecar_that_dies_is_a_failure_that_names_the_session(tenuto, model):
    reply = model.hold()
    job = tenuto.start("run", "--json", "hi")
    reply.wait_until_asked()
    os.kill(job.sidecar(), signal.SIGKILL)
    summary = job.end(1).summary
    assert summary["error"]["code"] == "connection_lost"
    assert tenuto("run", "--resume", summary["sessionId"]).out == "echo: hi\n"


def test_a_run_that_is_stopped_from_elsewhere_has_its_own_code(tenuto, model, client):
    reply = model.hold()
    job = tenuto.start("run", "hi")
    reply.wait_until_asked()
    client.call("session.abort", sessionId=tenuto.only_session())
    assert "aborted" in job.end(4).err
