"""Structured output."""

import asyncio
import dataclasses
import json
from datetime import date

import pydantic
import pytest
from parts import Probe, hosting, next_of, refused

from tenuto import InvalidOutputError, StoppedError
from tenuto.testing import BlockingHarness, ScriptedModel, call


class Leg(pydantic.BaseModel):
    day: date


class Trip(pydantic.BaseModel):
    city_name: str
    legs: list[Leg]

    @pydantic.field_validator("city_name")
    @classmethod
    def exists(cls, name):
        if name == "Atlantis":
            raise ValueError("it has sunk")
        return name


@dataclasses.dataclass
class Verdict:
    is_sound: bool
    due: date | None = None


async def test_a_reply_that_does_not_fit_is_repaired_and_comes_as_the_model(client):
    good = '{"city_name": "Oslo", "legs": [{"day": "2030-01-02"}]}'
    model = ScriptedModel(call("look"), '{"city_name": 7}', good)
    result = await (await client.create_session(**hosting(Probe("look"), model=model))).run("Plan", output=Trip)
    assert result.output == Trip(city_name="Oslo", legs=[Leg(day=date(2030, 1, 2))])
    assert (result.outcome, result.final_text, len(model.requests)) == ("completed", good, 3)


def test_a_dataclass_and_a_schema_without_await():
    with BlockingHarness('{"is_sound": true, "due": "2030-01-02"}', '{"is_sound": false}', "{}", "[1]") as harness:
        session = harness.client.create_session()
        assert session.run("Judge", output=Verdict).output == Verdict(True, date(2030, 1, 2))
        assert session.send_and_wait_typed("Judge", Verdict) == Verdict(False)
        assert json.loads(session.run("List", response_schema={"type": "array"}).final_text) == [1]


@pytest.mark.parametrize(
    ("reply", "outcome", "cause"),
    [("Prose.", "failed", "not JSON"), ('{"city_name": "Atlantis", "legs": []}', "completed", "it has sunk")],
)
async def test_output_that_is_invalid_raises_when_it_is_read(client, reply, outcome, cause):
    session = await client.create_session(provider=ScriptedModel(*[reply] * 9).provider)
    result = await session.run("Plan", output=Trip)
    assert result.outcome == outcome
    with refused("invalid_output", InvalidOutputError) as caught:
        _ = result.output
    assert cause in caught.value.message


async def test_a_stopped_run_has_no_output(client):
    session = await client.create_session(provider=ScriptedModel({"hang": True}).provider)
    events, running = session.events(), asyncio.ensure_future(session.send_and_wait_typed("Plan", Trip))
    await next_of(events, "assistant.turn_start")
    await session.abort()
    with refused("aborted", StoppedError):
        await running


async def test_an_output_that_cannot_be_used_sends_nothing(client):
    session = await client.create_session()
    for options, cure in (
        ({"output": bytes}, "has no JSON Schema"),
        ({"output": {"type": "object"}}, "as `response_schema`"),
        ({"output": Trip, "response_schema": Trip}, "Give one of them"),
    ):
        with pytest.raises(TypeError, match=cure):
            await session.run("Plan", **options)
    assert (await session.transcript()).messages == []
