"""Reads a docstring in the Google, NumPy or Sphinx style."""

import inspect
import re

_BLOCK = r"((?:\n*^[ \t]+\S.*)+)"
_GOOGLE = re.compile(r"^(?:Args|Arguments|Parameters|Keyword Args):[ \t]*\n" + _BLOCK, re.MULTILINE)
_NUMPY = re.compile(r"^Parameters\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", re.MULTILINE | re.DOTALL)
_SPHINX = re.compile(r"^:param (?:[^:\n]* )?(\w+):(.*(?:\n[ \t]+\S.*)*)|^:type \w+:.*", re.MULTILINE)


def describe(docstring: str | None) -> tuple[str, dict[str, str]]:
    """Gives the text without its list of parameters, and what that list says of each."""
    text = inspect.cleandoc(docstring or "")
    if text.startswith(("Args:", "Arguments:")):
        # With the heading on the first line, cleaning has removed the indentation that marks the list.
        text = text.replace("\n", "\n ")
    entries = [entry for entry in _SPHINX.findall(text) if entry[0]]
    for block in _GOOGLE.findall(text):
        entries += re.findall(r"^(\w+) *(?:\(.*?\))?:(.*(?:\n+[ \t]+\S.*)*)", _dedent(block), re.MULTILINE)
    for block in _NUMPY.findall(text):
        entries += re.findall(r"^(\w+)(?: *:.*)?\n" + _BLOCK, block, re.MULTILINE)
    for section in (_SPHINX, _GOOGLE, _NUMPY):
        text = section.sub("", text)
    return re.sub(r"\n{3,}", "\n\n", text).strip(), {name: " ".join(about.split()) for name, about in entries}


def _dedent(block: str) -> str:
    return inspect.cleandoc("\n" + block)
