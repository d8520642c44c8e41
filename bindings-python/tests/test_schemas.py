"""What `@tool` makes of type hints and docstrings."""

import dataclasses
import enum
import functools
from collections.abc import Callable, Sequence
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NewType, Optional, TypedDict
from uuid import UUID

import jsonschema
import pydantic
import pytest
from typing_extensions import NotRequired

from tenuto import ToolInvocation, ToolResult, define_tool, tool


class Size(enum.Enum):
    SMALL = "s"


@dataclasses.dataclass
class Tree:
    name: str
    children: "list[Tree]" = dataclasses.field(default_factory=list)

    def __post_init__(self):
        if not self.name:
            raise ValueError("a tree needs a name")


class Address(TypedDict):
    city: str
    floor: "NotRequired[int]"


class Line(pydantic.BaseModel):
    count: int = pydantic.Field(gt=0)


class Order(pydantic.BaseModel, strict=True):
    day: date
    lines: list[Line] = []
    parent: "Order | None" = None


def taking(hint):
    def function(value, unused=None):
        return [value]

    function.__annotations__["value"] = hint
    return tool(function)


def outcome(made, **arguments):
    return made.handler(ToolInvocation(tool_name=made.name, arguments=arguments))


@pytest.mark.parametrize(
    ("hint", "sent", "received", "wrong"),
    [
        (str, "a", "a", 1),
        (int, 2.0, 2, True),
        (float, 1, 1.0, "1"),
        (bool, False, False, 0),
        (float | int, 1, 1, None),
        (Optional[int], None, None, 1.5),  # noqa: UP045
        (Literal["a", 1], 1, 1, True),
        (Size, "s", Size.SMALL, "SMALL"),
        (list[Size], ["s"], [Size.SMALL], "s"),
        (Sequence[int], [1], [1], [None]),
        (set[int], [1, 1], {1}, {}),
        (tuple[int, ...], [1, 2], (1, 2), ["1"]),
        (tuple[int, str], [1, "a"], (1, "a"), [1]),
        (dict[str, float], {"a": 1}, {"a": 1.0}, {"a": []}),
        (dict, {"a": [1]}, {"a": [1]}, []),
        (date, "2020-01-02", date(2020, 1, 2), "soon"),
        (datetime, "2020-01-02T03:04:05Z", datetime(2020, 1, 2, 3, 4, 5, tzinfo=timezone.utc), 5),
        (UUID, str(UUID(int=7)), UUID(int=7), "7"),
        (Path, "a/b", Path("a/b"), 1),
        (Decimal, "0.10", Decimal("0.10"), 0.1),
        (NewType("Id", int), 1, 1, "1"),
        (Address, {"city": "Oslo"}, {"city": "Oslo"}, {"floor": 1}),
        (Tree, {"name": "a", "children": [{"name": "b"}]}, Tree("a", [Tree("b")]), {"name": "a", "children": [{}]}),
        (list[Line], [{"count": 1}], [Line(count=1)], [{"count": 0}]),
        (Order, {"day": "2020-01-02"}, Order(day=date(2020, 1, 2)), {"day": "2020-01-02", "parent": {}}),
        (Annotated[int, pydantic.Field(le=3)], 3, 3, 4),
    ],
)
def test_the_schema_and_the_check_agree_and_the_function_gets_the_hinted_type(hint, sent, received, wrong):
    made = taking(hint)
    jsonschema.Draft202012Validator.check_schema(made.parameters)
    validator = jsonschema.Draft202012Validator(made.parameters, format_checker=jsonschema.FormatChecker())
    assert validator.is_valid({"value": sent}) and not validator.is_valid({"value": wrong})
    (got,) = outcome(made, value=sent)
    assert (got, type(got)) == (received, type(received))
    assert outcome(made, value=wrong).result_type == "failure"


def test_every_fault_is_named_by_its_path():
    result = outcome(taking(list[Tree]), value=[{"name": ""}, {"name": "a", "children": [{"name": 1}]}], extra=1)
    assert result.text_result_for_llm.splitlines()[1:] == [
        "value.0: a tree needs a name",
        "value.1.children.0.name: must be of type string, not 1",
        "extra: is not known",
    ]


def test_a_number_too_large_for_a_float_is_a_fault():
    assert outcome(taking(float), value=10**400).result_type == "failure"


@pytest.mark.parametrize(
    "docstring",
    [
        """Finds a flight.

        Args:
            origin: Where it
                starts.
            stops (int): At most this many.
        """,
        """Finds a flight.

        Parameters
        ----------
        origin : str
            Where it
            starts.
        stops
            At most this many.
        """,
        """Finds a flight.

        :param origin: Where it
            starts.
        :type origin: str
        :param int stops: At most this many.
        """,
    ],
)
def test_the_docstring_describes_the_tool_and_its_parameters(docstring):
    def find(origin: str, call: ToolInvocation, stops: int = 1, *, seat: Annotated[Any, "Any wish."] = None):
        return origin

    find.__doc__ = docstring
    made = tool(find)
    assert (made.name, made.description, made("OSL", None)) == ("find", "Finds a flight.", "OSL")
    assert made.parameters == {
        "type": "object",
        "properties": {
            "origin": {"type": "string", "description": "Where it starts."},
            "stops": {"type": "integer", "description": "At most this many.", "default": 1},
            "seat": {"description": "Any wish.", "default": None},
        },
        "required": ["origin"],
        "additionalProperties": False,
    }


def test_the_fields_of_a_lone_pydantic_model_are_the_arguments():
    @tool(name="order", effect="read", idempotent=True)
    def place(order: Order, call: ToolInvocation):
        return order.lines, call.tool_name

    assert list(place.parameters["properties"]) == ["day", "lines", "parent"]
    assert (place.effect, place.idempotent) == ("read", True)
    assert outcome(place, day="2020-01-02", lines=[{"count": 2}]) == ([Line(count=2)], "order")
    assert "lines.0.count: Input should be greater" in outcome(place, day="2020-01-02", lines=[{"count": 0}]).error


def test_a_pydantic_field_may_stand_as_a_default():
    @tool
    def page(size: int = pydantic.Field(10, le=50, description="Rows."), start: int = pydantic.Field(ge=0)):
        return size, start

    assert page.parameters["required"] == ["start"]
    assert page.parameters["properties"]["size"]["description"] == "Rows."
    assert outcome(page, start=1) == (10, 1)
    assert isinstance(outcome(page, start=1, size=51), ToolResult)


def test_methods_and_partial_functions_are_tools_too():
    class Shop:
        def price(self, currency: str, item: str):
            return item, currency

    assert outcome(tool(Shop().price), currency="NOK", item="tea") == ("tea", "NOK")
    in_euros = tool(functools.partial(Shop().price, currency="EUR"))
    assert (in_euros.name, list(in_euros.parameters["properties"])) == ("price", ["item"])
    assert outcome(in_euros, item="tea") == ("tea", "EUR")


@pytest.mark.parametrize("hint", [bytes, Callable[[], None], dict[int, str], "Undefined", list[complex]])
def test_a_hint_with_no_schema_is_refused_when_the_tool_is_defined(hint):
    with pytest.raises(TypeError, match="The tool `function` cannot be described"):
        taking(hint)


def test_arguments_without_names_are_refused():
    with pytest.raises(TypeError, match="cannot be passed by name"):
        tool(lambda *values: values)


def test_define_tool_takes_each_of_the_stock_signatures():
    @define_tool(description="Both.")
    def both(params: Line, invocation):
        return params.count, invocation.tool_name

    @define_tool()
    def only_the_call(invocation: ToolInvocation):
        return invocation.arguments

    assert outcome(both, count=1) == (1, "both")
    assert outcome(both, count=0).result_type == "failure"
    assert outcome(only_the_call, a=1) == {"a": 1}
    assert outcome(define_tool("nothing", handler=lambda: "ran")) == "ran"
    assert outcome(define_tool("typed", handler=lambda line: line, params_type=Line), count=3) == Line(count=3)
    declared = define_tool("declared", params_type=Line)
    assert (declared.handler, declared.parameters) == (None, Line.model_json_schema())
