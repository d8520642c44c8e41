"""Makes tools of functions."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Generic,
    Literal,
    ParamSpec,
    TypedDict,
    TypeVar,
    get_type_hints,
    overload,
)

from ._docstring import describe
from ._shapes import MISSING, Field, Mismatch, Shape, Shapes, whole, with_definitions
from .protocol import Effect
from .tools import Tool, ToolHandler, ToolInvocation, ToolResult

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
R = TypeVar("R")
F_co = TypeVar("F_co", covariant=True)
Binder = Callable[[ToolInvocation], Callable[[], Any]]


class ToolOptions(TypedDict, total=False):
    """As the fields of `Tool`."""

    effect: Effect | None
    idempotent: bool
    timeout: float | None
    skip_permission: bool
    is_terminal: bool
    overrides_built_in_tool: bool
    defer: Literal["auto", "never"] | None
    namespace: object
    metadata: Mapping[str, Any] | None


# Were it generic in the parameters, mypy would take a list of tools with different ones for a list of `object`.
class FunctionTool(Tool, Generic[F_co]):
    """A tool that can still be called as the function that it was made of."""

    function: F_co

    def __call__(self: FunctionTool[Callable[P, R]], *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)


@overload
def tool(
    function: Callable[P, R],
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    deferred: bool = False,
    **options: Unpack[ToolOptions],
) -> FunctionTool[Callable[P, R]]: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None, deferred: bool = False, **options: Unpack[ToolOptions]
) -> Callable[[Callable[P, R]], FunctionTool[Callable[P, R]]]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    deferred: bool = False,
    **options: Unpack[ToolOptions],
) -> Any:
    """Makes a tool whose schema comes from a function's type hints and docstring.

    A parameter of type `ToolInvocation` gets the call. If the only other one is a pydantic model, its fields are the
    tool's arguments. A `deferred` function is never run: it only describes a tool whose result is given later.
    """
    if function is None:
        return functools.partial(tool, name=name, description=description, deferred=deferred, **options)
    if not callable(function):
        raise TypeError(f"`tool` takes a function, not {function!r}. To name the tool, write @tool(name=...).")
    described = _described(function)
    summary, notes = describe(described.__doc__)
    name = name or described.__name__
    try:
        schema, bind = _by_keyword(function, notes)
    except TypeError as error:
        raise TypeError(f"The tool `{name}` cannot be described: {error}.") from None
    handler = None if deferred else _handler(function, bind)
    made: FunctionTool[Callable[..., Any]] = FunctionTool(
        name, description or summary, handler, schema, validate=deferred, **options
    )
    made.function = function
    return made


@overload
def define_tool(
    name: str | None = None, *, description: str | None = None, **options: Unpack[ToolOptions]
) -> Callable[[Callable[..., Any]], Tool]: ...
@overload
def define_tool(
    name: str,
    *,
    description: str | None = None,
    handler: Callable[..., Any] | None = None,
    params_type: type | None = None,
    **options: Unpack[ToolOptions],
) -> Tool: ...
def define_tool(
    name: str | None = None,
    *,
    description: str | None = None,
    handler: Callable[..., Any] | None = None,
    params_type: type | None = None,
    **options: Unpack[ToolOptions],
) -> Any:
    """The Copilot SDK's form: the handler takes `(params, invocation)`, either of them alone, or nothing."""

    def define(function: Callable[..., Any]) -> Tool:
        schema, bind = _by_position(function, params_type)
        tool_name = name or _described(function).__name__
        return Tool(tool_name, description or "", _handler(function, bind), schema, validate=False, **options)

    if handler:
        return define(handler)
    if name and params_type:
        return Tool(name, description or "", None, whole(params_type).schema, **options)
    return define


def _by_keyword(function: Callable[..., Any], notes: Mapping[str, str]) -> tuple[dict[str, Any], Binder]:
    parameters, hints = inspect.signature(function).parameters, _hints(function)
    fixed = function.keywords if isinstance(function, functools.partial) else {}
    for parameter in parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"`{parameter}` cannot be passed by name. Give each argument a parameter of its own")
    wants_call = [name for name in parameters if hints.get(name) in (ToolInvocation, ToolInvocation | None)]
    given = [it for it in parameters.values() if it.name not in wants_call and it.name not in fixed]
    fields = [_field(it, hints.get(it.name, Any), notes.get(it.name)) for it in given]
    # pydantic's `Field(...)` stands where the default would, so the function cannot be left to supply that.
    implicit = [it for it in given if _is_field_info(it.default)]

    if len(fields) == 1 and hasattr(fields[0].hint, "model_json_schema"):
        model = whole(fields[0].hint)
        shape = Shape(model.schema, lambda value: {fields[0].name: model.read(value)})
    else:
        shapes = Shapes()
        shape = with_definitions(shapes.object(fields), shapes)

    def bind(call: ToolInvocation) -> Callable[[], Any]:
        arguments = shape.read(_arguments(call)) | dict.fromkeys(wants_call, call)
        for absent in (it for it in implicit if it.name not in arguments):
            arguments[absent.name] = absent.default.get_default(call_default_factory=True)
        return lambda: function(**arguments)

    return shape.schema, bind


def _by_position(function: Callable[..., Any], params_type: Any) -> tuple[dict[str, Any] | None, Binder]:
    names = list(inspect.signature(function).parameters)[:2]
    first = _hints(function).get(names[0]) if names else None
    params_type = params_type or (first if hasattr(first, "model_json_schema") else None)
    shape = whole(params_type) if params_type else None

    def bind(call: ToolInvocation) -> Callable[[], Any]:
        params = shape.read(_arguments(call)) if shape else _arguments(call)
        arguments = [call] if first is ToolInvocation else [params, call][: len(names)]
        return lambda: function(*arguments)

    return shape.schema if shape else None, bind


def _handler(function: Callable[..., Any], bind: Binder) -> ToolHandler:
    """It checks the arguments in place of the runtime, as a pydantic model may accept more than its schema says."""

    def run(call: ToolInvocation) -> Any:
        try:
            bound = bind(call)
        except Mismatch as faults:
            text = f"Invalid arguments for {call.tool_name}. Correct them and call it again.\n{faults}"
            return ToolResult(text, "failure", error=text)
        return bound()

    async def run_on_loop(call: ToolInvocation) -> Any:
        result = run(call)
        return result if isinstance(result, ToolResult) else await result

    return run_on_loop if inspect.iscoroutinefunction(function) else run


def _field(parameter: inspect.Parameter, hint: Any, note: str | None) -> Field:
    default = parameter.default
    if _is_field_info(default):
        return Field(parameter.name, Annotated[hint, default], default.is_required(), description=note)
    is_required = default is parameter.empty
    return Field(parameter.name, hint, is_required, MISSING if is_required else default, note)


def _is_field_info(default: Any) -> bool:
    return type(default).__module__ == "pydantic.fields"


def _arguments(call: ToolInvocation) -> Any:
    return {} if call.arguments is None else call.arguments


def _described(function: Any) -> Any:
    """What has the name and the docstring."""
    if isinstance(function, functools.partial):
        return _described(function.func)
    return function if hasattr(function, "__name__") else type(function)


def _hints(function: Any) -> dict[str, Any]:
    described = _described(function)
    source = inspect.unwrap(described.__call__ if isinstance(described, type) else described)
    try:
        # Given the function itself, Python 3.10 would make a hint optional wherever the default is None.
        annotated = SimpleNamespace(__annotations__=getattr(source, "__annotations__", {}))
        return get_type_hints(annotated, getattr(source, "__globals__", {}), include_extras=True)
    except NameError as error:
        raise TypeError(f"a type hint cannot be resolved: {error}. Define that type at the top of its module") from None
