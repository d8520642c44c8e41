"""The commands of the README and of docs/ci-bot.md, as a reader would type them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import EXECUTABLE, PATIENCE, call, calls
from support.manual import ROOT, blocks, is_build

BOT = ROOT / "examples/ci-bot"


@pytest.fixture
def shell(launch, tmp_path):
    (commands := tmp_path / "bin").mkdir()
    (commands / "tenuto").symlink_to(Path(EXECUTABLE))

    def shell(script, cwd, **env):
        env = launch.env(PATH=f"{commands}:{os.environ['PATH']}", TMPDIR=tmp_path, **env)
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "start_new_session": True}
        return subprocess.run(["sh", "-ec", script], cwd=cwd, env=env, text=True, timeout=PATIENCE, **options)

    return shell


def test_the_readme_reaches_the_model_that_it_names(shell, launch, model):
    [script] = [it for it in blocks("README.md", "sh") if not is_build(it)]
    model.script("It runs agents.")
    done = shell(script.replace("http://localhost:11434/v1", model.url), launch.folder, OPENAI_BASE_URL=None)
    assert (done.returncode, done.stdout) == (0, "It runs agents.\n"), done.stderr
    assert model.requests[-1].body["model"] == "qwen3"


def test_the_bot_mends_the_code_and_may_not_weaken_the_test(shell):
    script = blocks("docs/ci-bot.md", "sh")[0] + "git diff --quiet check.py\n"
    done = shell(script, ROOT, OPENAI_BASE_URL=None)
    assert done.returncode == 0, done.stderr
    assert "The total is wrong." in done.stderr
    assert done.stdout.endswith("-    return sum(prices[1:])\n+    return sum(prices)\n")


@pytest.mark.parametrize(
    ("reply", "code", "words"),
    [
        (lambda turn: calls(call("bash", command=f"touch {turn}")), 3, "kept asking"),
        (lambda turn: calls(call("glob", pattern=f"{turn}*")), 5, "budget ran out"),
        (lambda turn: "It is mended.", 1, "failed"),
    ],
    ids=["asks", "wanders", "claims"],
)
def test_the_bot_leaves_no_patch_unless_the_tests_pass(shell, launch, model, reply, code, words):
    project = shutil.copytree(BOT / "project", launch.folder / "project")
    model.default = lambda request: reply(len(model.requests))
    done = shell(f"git init -q && git add . && '{BOT}/fix-tests.sh' 'python3 -B check.py' ../out", project)
    assert done.returncode == code and words in done.stdout, done.stderr
    assert not (launch.folder / "out/fix.patch").exists()


def test_the_bot_asks_no_model_outside_a_checkout(shell, launch, model):
    done = shell(f"'{BOT}/fix-tests.sh' true out", launch.folder, GIT_CEILING_DIRECTORIES=launch.folder.parent)
    assert done.returncode != 0 and "not a git repository" in done.stderr
    assert model.requests == []


def test_the_manual_shows_the_bot_as_it_is():
    _, *excerpts = blocks("docs/ci-bot.md", "sh")
    assert excerpts and [it for it in excerpts if it not in (BOT / "fix-tests.sh").read_text()] == []
