"""What mypy must make of tools. `make lint` checks this file, and fails too if an `ignore` in it is not needed."""

from typing_extensions import assert_type

from tenuto import TenutoClient, Tool, tool


@tool
def weather(city: str) -> str:
    return city


@tool(idempotent=True)
def add(first: int, second: int = 0) -> int:
    return first + second


@tool
async def ping() -> bool:
    return True


async def tools_with_different_signatures_share_a_list(client: TenutoClient, by_hand: Tool) -> None:
    two = [weather, add]
    three = [weather, add, ping]
    mixed = [weather, by_hand, ping]
    await client.create_session(tools=two)
    await client.create_session(tools=three)
    await client.create_session(tools=mixed)
    await client.create_session(tools=[*two, ping])
    assert_type([it.name for it in three], list[str])


async def a_tool_keeps_the_signature_of_its_function() -> None:
    assert_type(weather(city="Oslo"), str)
    assert_type(add(1), int)
    assert_type(add.function(1, second=2), int)
    assert_type(await ping(), bool)
    weather(1)  # type: ignore[arg-type]
    add()  # type: ignore[call-arg]
