"""What `tenuto run` may read, how it checks the model's work, and what it says of that work."""

import json
import signal

import pytest
from agent.steps import bash, put, write

from support import call, calls, eventually

from .shell import has_ended

FIX = calls(write("fixed"))


def test_the_working_directory_is_read_without_approval_and_its_secrets_are_not(tenuto, launch, model, tmp_path):
    work = launch.folder
    for name in ["src/main.py", ".env.example", ".env", "deploy/tls.KEY", "config/secrets.yml"]:
        put(work / name, f"needle in {name}\n")
    put(launch.home / "note", "needle in the state folder\n")
    (work / "innocent").symlink_to(".env")
    (work / "away").symlink_to("/etc/passwd")
    guarded = [".env", "innocent", "deploy/tls.KEY", "away", str(launch.home / "note")]
    views = [call("view", path=path) for path in ["src/main.py", *guarded]]
    model.script(calls(call("grep", pattern="^needle"), *views, call("grep", pattern="n", path=".env")), "Done.")
    summary = tenuto("run", "--json", "--on-ask", "deny", "Look.").summary
    assert sorted(it["arguments"]["path"] for it in summary["refusedCalls"]) == sorted([*guarded, ".env"])
    found, seen, *_ = model.requests[-1].texts("tool")
    assert [line for line in found.splitlines() if not line.startswith("[")] == ["./.env.example", "./src/main.py"]
    assert "needle in src/main.py" in seen

    model.script(calls(call("view", path=".env"), call("grep", pattern="^needle in dep")), "Done.")
    tenuto("run", "--allow", "read", "Look.")
    seen, found = model.requests[-1].texts("tool")
    assert "needle in .env" in seen and "deploy/tls.KEY" in found
    assert "read(!secrets)" in tenuto("run", "--deny", "read(!secrets)", "Look.", code=2).err


def test_the_summary_lists_this_runs_changed_files_and_refused_calls(tenuto, launch, model):
    put(launch.folder / "old", "text\n")
    model.script(calls(write("earlier")), "Done.", calls(write("new"), bash("rm old"), bash("git push")), "Done.")
    tenuto("run", "--allow", "*", "--deny", "bash(git *)", "One.")
    job = tenuto("run", "--continue", "--json", "Two.")
    assert job.summary["changedFiles"] == [str(launch.folder / name) for name in ["new", "old"]]
    assert [it["arguments"]["command"] for it in job.summary["refusedCalls"]] == ["git push"]
    assert "  deleted  old (+0 -1)" in job.err and "git push" in job.err.partition("Refused calls:")[2]


def test_continue_takes_the_latest_session_of_this_directory(tenuto, client, model, tmp_path):
    assert "--continue" in tenuto("run", "--continue", "Go on.", code=1).err
    tenuto("run", "older")
    tenuto("run", "newer")
    (tmp_path / "other").mkdir()
    client.create(workingDirectory=str(tmp_path / "other")).ask("elsewhere")
    tenuto("chat", "-c", stdin=b"again\n")
    assert model.requests[-1].texts("user") == ["newer", "again"]


def test_a_failed_check_goes_back_to_the_model_and_the_value_is_printed_once(tenuto, launch, model):
    put(launch.folder / "schema.json", '{"type": "object"}')
    model.script('{"try": 1}', FIX, '{"try": 2}')
    check = "echo '[exit code 0]'; sleep 600 & ls fixed"
    job = tenuto("run", "--allow", "write", "--schema", "schema.json", "--verify", check, "Fix it.")
    assert [json.loads(line) for line in job.out.splitlines()] == [{"try": 2}]
    assert any("> ls: cannot access 'fixed'" in text for text in model.requests[-1].texts("user"))
    assert "The check has passed." in job.err and "created  fixed" in job.err


@pytest.mark.parametrize(
    ("flags", "code", "turns", "error"),
    [(["--max-turns", "3"], 5, 3, "budget_exhausted"), ([], 1, 10, "failure"), (["--deny", "bash"], 1, 1, "denied")],
)
def test_a_check_that_never_passes_fails_the_run_within_one_budget(tenuto, model, flags, code, turns, error):
    summary = tenuto("run", "--json", "--verify", "false", *flags, "Fix it.", code=code).summary
    assert (summary["outcome"], summary["verified"], summary["error"]["code"]) == ("failed", False, error)
    assert len(model.requests) == turns


def test_ctrl_c_ends_a_check(tenuto):
    job = tenuto.start("run", "--json", "--verify", "echo pid $$; exec sleep 600", "Fix it.")
    eventually(lambda: "  | pid " in job.err)
    job.process.send_signal(signal.SIGINT)
    assert (job.end(130).summary["outcome"], job.summary["verified"]) == ("aborted", False)
    assert has_ended(int(job.err.partition("  | pid ")[2].split()[0]))


def test_writable_adds_folders_to_the_sandbox_which_holds_the_check_too(tenuto, launch, tmp_path_factory):
    usual, given, other = (tmp_path_factory.mktemp(name) for name in ["usual", "given", "other"])
    launch.configure(f'[sandbox]\nenabled = false\nwritable = ["{usual}"]')
    check = f"touch {usual}/a {given}/a && ! touch {other}/a"
    assert tenuto("run", "--json", "--writable", str(given), "--verify", check, "Go.").summary["verified"]
    assert "Make the folder first" in tenuto("run", "--writable", "absent", "Go.", code=2).err
