"""Help, completions, and the examples of `docs/cli.md`."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support import EXECUTABLE, PATIENCE, call, calls
from support.manual import blocks


def run_script(launch, script, **env):
    (folder := launch.folder / "bin").mkdir(exist_ok=True)
    (folder / "tenuto").symlink_to(Path(EXECUTABLE))
    options = {"stdin": subprocess.DEVNULL, "cwd": launch.folder, "start_new_session": True, "timeout": 3 * PATIENCE}
    env = launch.env(PATH=f"{folder}:{os.environ['PATH']}", **env)
    return subprocess.check_output(["bash", "-euo", "pipefail", "-c", script], env=env, text=True, **options)


@pytest.mark.parametrize(
    "command", ["", "run", "chat", "sessions", "requests", "seats", "mcp", "doctor", "completions"]
)
def test_help_has_examples_that_parse(tenuto, command):
    shown = tenuto(*command.split(), "--help").out.partition("Examples:")[2]
    examples = re.findall(r"tenuto ((?:'.*?'|[^|>#)\n])*)", shown)
    assert len(examples) >= 3
    for example in examples:
        # Words are checked in order, so a fault is found before the flag that keeps the command from running.
        tenuto(*shlex.split(example), "--help")


def test_bash_completes_commands_and_flags(launch):
    script = """
        eval "$(tenuto completions bash)"
        complete_after() {
            COMP_WORDS=(tenuto "$@") COMP_CWORD=$#
            _tenuto tenuto "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
            echo "${COMPREPLY[@]}"
        }
        complete_after requests app
        complete_after run --res
        complete_after run --on-ask d
    """
    assert run_script(launch, script).splitlines() == ["approve", "--resume", "deny"]


def test_the_manual_s_examples_run(tenuto, launch, model, thread):
    replies = {"Refund the order.": calls(call("refund", euros=40)), "Count the notes.": '{"count": 1}'}
    model.default = lambda request: replies.get(request.messages[-1]["content"].partition("\n")[0], "An answer.")
    (launch.folder / "notes.txt").write_text("Buy milk.")
    (launch.folder / "shop").mkdir()
    launch.configure('[workspaces.shop]\npath = "../shop"\n')
    script = "".join(blocks("docs/cli.md", "sh"))
    printed = run_script(launch, script, MODEL_URL=model.url, MODEL_KEY="model-key", THREAD=thread)
    assert printed.splitlines().count("An answer.") == 7
    assert '{"count":1}' in printed.splitlines()
    assert 'Approved refund {"euros":40}' in printed
    assert "Despawned shop/tester" in printed
    assert model.requests[1].texts("user") == ["Summarise these notes.\n\nBuy milk."]
    assert model.requests[-1].texts("tool") == ["Refunded 40 euros."]
    assert "tenuto.run_ended" in (launch.folder / "events.jsonl").read_text()
