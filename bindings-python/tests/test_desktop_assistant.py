"""The program of docs/desktop-assistant.md, used as that page says."""

import re

import pytest
from parts import PATIENCE, ROOT

EXAMPLE = ROOT / "examples" / "python" / "desktop_assistant.py"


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


def test_the_guides_walk(launch, notes):
    assistant = launch()
    assert "+milk" in assistant.enter("Start a shopping list.", "Allow create?")
    assistant.quit()
    assert not (notes / "list.txt").exists()

    assistant = launch()
    assert assistant.read_until("Allow create?").startswith("user: Start a shopping list.")
    assistant.enter("/yes", "The list is in list.txt. [completed]")
    assistant.enter("Tell me a story.", "Once upon a time")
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


def test_the_manual_shows_the_assistant_as_it_is():
    excerpts = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/desktop-assistant.md").read_text(), re.M | re.S)
    # The page shows methods without their indentation.
    program = " ".join(EXAMPLE.read_text().split())
    assert excerpts and [it for it in excerpts if " ".join(it.split()) not in program] == []
