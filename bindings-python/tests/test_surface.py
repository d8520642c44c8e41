"""Every public name is in `surface.txt`. What the generated modules define is held by `test_generated.py`."""

import ast
import importlib
import inspect
import os
import pkgutil
import re
import typing
from pathlib import Path

import tenuto
from tenuto import errors, protocol

SNAPSHOT = Path(__file__).with_name("surface.txt")
# A program has none of these to give, so it never calls a constructor that takes one.
INNER_CONSTRUCTOR = re.compile(r"\((attachment|call|link|portal)\b")
# A test does not see the caller's variables.
REWRITES = bool(os.environ.get("TENUTO_REWRITE_SURFACE"))


def test_the_public_surface_is_that_of_the_snapshot():
    found = sorted(set(surface()))
    if REWRITES:
        SNAPSHOT.write_text("".join(f"{line}\n" for line in found))
    assert found == SNAPSHOT.read_text().splitlines(), "If the change is meant, run `make -C e2e/surface`."


def surface():
    inner = [f"tenuto.{it.name}" for it in pkgutil.iter_modules(tenuto.__path__) if is_public(it.name)]
    for module in map(importlib.import_module, ["tenuto", *inner]):
        yield module.__name__
        for name in [] if is_generated(module) else exports(module):
            value = getattr(module, name)
            is_class = inspect.isclass(value) and value.__module__.startswith("tenuto")
            if not is_class or not value.__module__.endswith("._event_types") or module is tenuto:
                yield f"{module.__name__}.{name}{parameters(value)}"
            if is_class:
                yield from (f"{value.__name__}{member}" for member in members(value))
    for code in typing.get_args(protocol.ErrorCode):
        yield f"code {code} {type(errors._error(code, '')).__name__}"


def exports(module):
    names = (name for name, value in vars(module).items() if is_public(name) and not inspect.ismodule(value))
    return getattr(module, "__all__", names)


def members(cls):
    """What a class declares, itself or through a private base."""
    if is_generated(inspect.getmodule(cls)):
        return
    [definition] = ast.parse(inspect.getsource(cls)).body
    for base in definition.bases:
        name = ast.unparse(base).partition("[")[0]
        if not is_public(name):
            yield from (it for it in members(getattr(inspect.getmodule(cls), name)) if "__init__" not in it)
        elif name not in ("Generic", "TypedDict"):
            yield f" < {name}"
    for node in definition.body:
        if isinstance(node, ast.AnnAssign) and is_public(node.target.id):
            yield f".{node.target.id}"
    for node in ast.walk(definition):
        is_set = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_set and ast.unparse(node.value) == "self" and is_public(node.attr):
            yield f".{node.attr}"
    for name in vars(cls):
        taken = parameters(getattr(cls, name, None))
        if is_public(name) or (name == "__init__" and not INNER_CONSTRUCTOR.match(taken)):
            yield f".{name}{taken}"


def parameters(value):
    if not inspect.isfunction(value) and not inspect.ismethod(value):
        return ""
    given = (it for it in inspect.signature(value).parameters.values() if it.name != "self")
    bare = [it.replace(annotation=it.empty, default=it.default if it.default is it.empty else ...) for it in given]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "=")


def is_public(name):
    return not name.startswith("_")


def is_generated(module):
    return inspect.getsource(module).startswith("# Generated")
