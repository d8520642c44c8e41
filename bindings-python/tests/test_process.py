"""How the SDK lives and dies with its process."""

import concurrent.futures
import signal
from pathlib import Path

import pytest
from parts import PATIENCE, eventually, is_running

import tenuto
from tenuto import BlockingClient

PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize("transport", ["stdio", "tcp"])
@pytest.mark.parametrize("way", ["return", "sys.exit", "os._exit", "blocking", "abandoned loop"])
def test_20_exits_with_calls_pending_leave_no_crash_hang_or_orphan(start, way, transport):
    def leave(_):
        process = start(PROGRAMS / "exit_while_busy.py", way, transport)
        output, errors = process.communicate(timeout=PATIENCE)
        assert (process.returncode, errors) == (0, "")
        if way == "os._exit":
            eventually(lambda: not is_running(int(output)))
        assert not is_running(int(output))

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        list(pool.map(leave, range(20)))


def test_a_handler_that_ends_with_its_process_has_an_unknown_outcome(start):
    start(PROGRAMS / "exit_while_busy.py", "return", "stdio").communicate(timeout=PATIENCE)
    with BlockingClient() as client:
        (session_id,) = {request.session_id for request in client.list_requests()}
        calls = client.resume_session(session_id).transcript().calls
    assert [call.error.code for call in calls] == ["outcome_unknown"] * 2


@pytest.mark.parametrize("style", ["with_blocks", "try_finally", "no_stop", "blocking", "notebook"])
def test_ctrl_c_aborts_the_run_and_leaves_no_process(start, style):
    # A shell starts its background jobs with the signal ignored, and a child would inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start(PROGRAMS / "until_ctrl_c.py", style)
    signal.signal(signal.SIGINT, previous)
    runtime = int(process.stdout.readline())
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == -signal.SIGINT
    assert process.stderr.read().splitlines()[-1] == "KeyboardInterrupt"
    assert process.stdout.read() == "cleaned up\n" + "Still here.\n" * (style == "notebook")
    assert not is_running(runtime)
    with BlockingClient() as client:
        assert client.session("interrupted").transcript().messages[0].outcome == "aborted"


def test_a_client_fails_by_name_after_a_fork_and_the_parent_is_unharmed(run):
    assert run(PROGRAMS / "forking.py").splitlines() == [*["forked"] * 4, "child idle", "exit 0", "parent idle idle"]


@pytest.mark.parametrize("transport", ["stdio", "tcp"])
def test_a_runtime_exits_by_itself_at_a_stop_though_a_fork_holds_its_input(run, tmp_path, transport):
    wrapper = tmp_path / "runtime"
    wrapper.write_text('#!/bin/sh\n"$TENUTO_BIN" "$@"\necho $? > exit-code\n')
    wrapper.chmod(0o755)
    program = f"""
import os, warnings
from tenuto import BlockingClient, RuntimeConnection
warnings.simplefilter("ignore", DeprecationWarning)
client = BlockingClient(connection=RuntimeConnection.for_{transport}(path="./runtime"))
client.create_session()
released, release = os.pipe()
if not os.fork():
    os.close(release)
    os.read(released, 1)
    os._exit(0)
client.stop()
print(os.path.exists("exit-code"))
"""
    assert run("-c", program) == "True\n"


def test_importing_starts_no_thread_and_loads_no_other_package(run):
    program = """
import os, sys
before = set(sys.modules)
import tenuto, tenuto.rpc, tenuto.session_events, tenuto.testing
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
print(len(os.listdir("/proc/self/task")), *loaded - sys.stdlib_module_names)
"""
    assert run("-c", program) == "1 tenuto\n"


def test_the_module_runs_the_executable(run):
    assert run("-m", "tenuto", "--version") == f"tenuto {tenuto.__version__}\n"
