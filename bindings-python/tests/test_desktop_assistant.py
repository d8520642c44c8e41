"""The program of docs/desktop-assistant.md, used as that page says."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from parts import PATIENCE, ROOT

EXAMPLE = ROOT / "examples" / "python" / "desktop_assistant.py"
GUIDE = (ROOT / "docs" / "desktop-assistant.md").read_text()


class Assistant:
    def __init__(self, process):
        self.process = process

    def read_until(self, words):
        shown = ""
        while not shown.endswith(words):
            character = self.process.stdout.read(1)
            assert character, shown + self.process.stderr.read()
            shown += character
        return shown

    def enter(self, line, until):
        print(line, file=self.process.stdin, flush=True)
        return self.read_until(until)

    def quit(self):
        _, errors = self.process.communicate("/quit\n", timeout=PATIENCE)
        assert (self.process.returncode, errors) == (0, "")


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    return tmp_path / "notes"


@pytest.fixture
def launch(start, notes):
    return lambda: Assistant(start("-W", "error", EXAMPLE, notes.name))


def test_the_guides_commands_start_it(tmp_path):
    (script,) = re.findall(r"^```sh\n(.*?)^```", GUIDE, re.M | re.S)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    options = {"cwd": tmp_path, "env": env, "text": True, "timeout": PATIENCE}
    assert subprocess.check_output(["sh", "-ec", script], input="/help\n", **options).startswith("Type a message")


def test_the_guides_walk(launch, notes):
    assistant = launch()
    assert "+milk" in assistant.enter("Start a shopping list.", "Allow create?")
    assistant.quit()
    assert not (notes / "list.txt").exists()

    assistant = launch()
    assert assistant.read_until("Allow create?").startswith("user: Start a shopping list.")
    assistant.enter("/yes", "The list is in list.txt. [completed]")
    assistant.enter("Tell me a story.", "Once upon a time")
    assistant.enter("/rewind", "a run is under way.")
    assistant.enter("/stop", "[aborted]")
    assert "Add eggs" in assistant.enter("/plan Shop for pancakes.", "Allow exit_plan_mode?")
    assert "+eggs" in assistant.enter("/yes", "Allow edit?")
    assistant.enter("/yes", "Done. [completed]")
    assert (notes / "list.txt").read_text() == "milk\neggs\n"
    assistant.enter("/rewind", "Restored 1, skipped 0.")
    assert (notes / "list.txt").read_text() == "milk\n"
    assistant.quit()


def test_a_refused_change_is_not_made_and_a_stop_closes_the_dialog(launch, notes):
    assistant = launch()
    assistant.enter("Start a shopping list.", "Allow create?")
    assistant.enter("/no", "[completed]")
    assistant.enter("Start a shopping list.", "Allow create?")
    assistant.enter("/stop", "[aborted]")
    print("/yes", file=assistant.process.stdin)
    assistant.quit()
    assert not (notes / "list.txt").exists()


def test_ctrl_c_keeps_the_question(launch):
    assistant = launch()
    assistant.enter("Start a shopping list.", "Allow create?")
    assistant.enter("/help", "or /quit.")
    assistant.process.send_signal(signal.SIGINT)
    _, errors = assistant.process.communicate(timeout=PATIENCE)
    assert (assistant.process.returncode, errors) == (0, "")
    assistant = launch()
    assistant.read_until("Allow create?")
    assistant.quit()


def test_a_folder_that_began_on_the_script_goes_on_with_a_named_model(launch, home, monkeypatch):
    assistant = launch()
    assistant.enter("Hello.", "Done. [completed]")
    assistant.quit()
    (home / "replies.json").write_text('[{"when": "", "text": "I am the other model."}]')
    (home / "tenuto.toml").write_text('[providers.other]\ntype = "scripted"\nscript = "replies.json"\n')
    monkeypatch.setenv("TENUTO_MODEL", "other/any")
    assistant = launch()
    assistant.enter("Who are you?", "I am the other model. [completed]")
    assistant.quit()


def test_a_missing_folder_is_refused(start):
    _, errors = start(EXAMPLE, "nowhere").communicate(timeout=PATIENCE)
    assert errors == "nowhere is not a folder.\n"


def test_the_manual_shows_the_assistant_as_it_is():
    excerpts = re.findall(r"^```python\n(.*?)^```", GUIDE, re.M | re.S)
    # The page shows methods without their indentation.
    program = " ".join(EXAMPLE.read_text().split())
    assert excerpts and [it for it in excerpts if " ".join(it.split()) not in program] == []
