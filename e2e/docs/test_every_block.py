"""No fenced block gets into the manual without a test that runs it."""

import re

import pytest

from support.manual import PAGES, ROOT, is_build

# For each test file, the pages and languages of which it takes every block. A guide's excerpts are compared with its
# program, which the same file runs.
RUNNERS = {
    "bindings-node/test/examples.test.mjs": "node:js",
    "bindings-python/tests/test_desktop_assistant.py": "desktop-assistant:sh desktop-assistant:python",
    "bindings-python/tests/test_examples.py": "README:python python:python hosts:python timers:python",
    "bindings-python/tests/test_refund_backend.py": "refund-backend:sh refund-backend:python",
    "e2e/cli/test_help.py": "cli:sh",
    "e2e/console/test_web_chat_example.py": "ag-ui:toml",
    "e2e/docs/test_guides.py": "README:sh ci-bot:sh",
    "e2e/docs/test_manual.py": """
        agents:json configuration:toml cost:json cost:sh cost:toml deployment:sh http:sh mcp:json messages:json
        protocol:python providers:json providers:toml retries:json rewind:json seats:sh seats:toml tenants:toml
        tools:json tools:toml workspace-files:markdown
    """,
    "e2e/fronts/test_acp_sessions.py": "editors:json",
    "e2e/ops/test_tls.py": "operations:sh",
    "runtime/cli/tests/client/manual.rs": "rust:rust",
}
RUN = {kind for kinds in RUNNERS.values() for kind in kinds.split()}
# These pages open with the commands that build or install Tenuto, which are too slow to repeat here.
BUILDS = {"README", "python", "node"}
# A `text` block that follows a program at once is its output, which the program's test compares.
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n", re.M | re.S)


def not_run(name, text):
    """Gives the first line of each block that no test takes."""
    missed, previous = [], None
    for block in BLOCK.finditer(text):
        language, body = block.groups()
        if language == "text":
            is_output = previous and previous[1] in ("python", "js") and previous.end() + 1 == block.start()
            is_picture = "│" in body
            is_covered = is_output or is_picture
        elif language == "sh" and is_build(body) and name in BUILDS:
            is_covered = previous is None
        elif language == "rust":
            # Its test knows one program.
            is_covered = f"{name}:rust" in RUN and text.count("```rust") == 1
        else:
            is_covered = f"{name}:{language}" in RUN
        if not is_covered:
            missed.append(body.partition("\n")[0])
        previous = block
    # No test would find a fence that is indented, has no language or is made of tildes.
    return missed + re.findall(r"^.*(?:```|~~~).*", BLOCK.sub("", text), re.M)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_has_a_test(page):
    assert not_run(page.stem, page.read_text()) == [], "Write a test that runs these, and list it in RUNNERS."


@pytest.mark.parametrize("runner", RUNNERS)
def test_every_runner_names_its_pages(runner):
    source = (ROOT / runner).read_text()
    pages = {kind.partition(":")[0] for kind in RUNNERS[runner].split()}
    assert [page for page in pages if f"{page}.md" not in source and f'"{page}"' not in source] == []


@pytest.mark.parametrize(
    "text",
    [
        "```sh\ntenuto run Hello\n```\n",
        "```sh\nmake bench\n```\n",
        "```text\ntenuto serve\n```\n",
        "```python\nprint(1)\n```\n\nIt prints:\n\n```text\n1\n```\n",
        "```\ntenuto serve\n```\n",
        "- Type:\n  ```python\n  print(1)\n  ```\n",
        "~~~python\nprint(1)\n~~~\n",
    ],
)
def test_a_new_block_is_noticed(text):
    assert not_run("timers", text)
