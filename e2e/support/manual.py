"""Finds the examples in the README and the docs."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def is_build(script):
    """Whether every line builds or installs Tenuto, which takes minutes in an optimised profile."""
    return all(re.match(r"(cargo|make|pip install|npm install) ", line) for line in script.splitlines())
