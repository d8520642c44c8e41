"""The cure for a misspelt name."""

from collections.abc import Iterable


def suggestion(name: str, names: Iterable[str]) -> str:
    import difflib

    return "".join(f" Did you mean `{match}`?" for match in difflib.get_close_matches(name, list(names), n=1))
