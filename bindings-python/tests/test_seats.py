"""Seats and their mail."""

import pytest
from parts import Probe, hosting, next_of, refused

from tenuto import DispatchFailedError, LaunchError, SeatError, SeatTakenError, ToolSet, UnknownTargetError
from tenuto.testing import Harness, ScriptedModel, call

SETTINGS = """
[workspaces.shop]
path = "."
org = "acme"
max_workers = 1
"""
WORKER_TOOLS = {"seats_list", "seats_whoami", "seats_send"}
LEAD_TOOLS = WORKER_TOOLS | {"seats_spawn", "seats_update", "seats_despawn"}


@pytest.fixture
async def harness():
    async with Harness({"when": "think", "hang": True}, {"when": "", "text": "Noted."}, toml=SETTINGS) as harness:
        yield harness


@pytest.fixture
def client(harness):
    return harness.client


@pytest.mark.parametrize("opening", ["create", "resume"])
@pytest.mark.parametrize(("label", "tools"), [("lead", LEAD_TOOLS), ("peer", WORKER_TOOLS)])
async def test_a_seat_brings_its_tools_and_no_other_built_in_one(client, opening, label, tools):
    model = ScriptedModel(call("seats_whoami"), "That is me.")
    if opening == "resume":
        await (await client.create_session(session_id="agent")).disconnect()
        assert await client.seats.whoami("agent") is None
    seat = {"workspace": "shop", "label": label}
    session = await client.open_session("agent", **hosting(Probe("own"), model=model, seat=seat))
    await session.run("Who are you?")
    assert model.requests[0].tools.keys() - {"handoff"} == tools | {"own"}
    assert label in model.requests[1].texts("tool")[0]
    found = await client.seats.whoami("agent")
    assert (found.workspace, found.label, found.org, found.session_id) == ("shop", label, "acme", "agent")


async def test_a_tool_filter_of_the_programs_own_names_the_seat_tools_that_it_wants(client):
    model, wanted = ScriptedModel("Hello."), ToolSet().add_seat("seats_send")
    session = await client.create_session(provider=model.provider, seat={"workspace": "shop"}, available_tools=wanted)
    await session.run("Hi")
    assert model.requests[0].tools.keys() - {"handoff"} == {"seats_send"}


async def test_a_client_spawns_updates_and_despawns_a_worker(harness, client):
    worker = await client.seats.spawn("shop", "tester", "Test the cart.", kick="Begin")
    thread = await client.threads.get(worker.session_id)
    await next_of(thread.events(after=0), "tenuto.run_ended")
    await client.seats.update("shop", "tester", "Test the payment.")
    await thread.wait((await client.seats.send("shop", "tester", "Go on", confirm=True)).message_id)

    before, after = (request.texts("system")[0] for request in harness.model.requests)
    assert "Test the cart." in before and "Test the payment." in after
    assert [seat.label for seat in await client.seats.list("shop")] == ["lead", "tester"]
    assert [mail.text for mail in await client.seats.mail("shop", "tester")] == ["Go on", "Begin"]
    assert [mail.text for mail in await client.seats.mail(limit=1)] == ["Go on"]
    await client.seats.despawn("shop", "tester")
    assert [seat.label for seat in await client.seats.list()] == ["lead"]


async def test_mail_is_attributed_and_arrives_once_through_a_kill(harness, client):
    await client.create_session(session_id="peer", seat={"workspace": "shop", "label": "peer"})

    def send(**options):
        return client.seats.send("shop", "lead", "Hello", session_id="peer", idempotency_key="once", **options)

    first = await send()
    await harness.kill_and_restart()
    again = await send(confirm=True)
    assert (again.message_id, again.already_present) == (first.message_id, True)

    lead = await client.resume_session((await client.seats.list())[0].session_id)
    assert (await lead.wait_for_run(first.message_id)).final_text == "Noted."
    (received,) = (message for message in (await lead.transcript()).messages if message.role == "user")
    assert received.mail.from_.label == "peer"


async def test_each_refusal_has_its_class(client):
    with refused("unknown_target", UnknownTargetError):
        await client.seats.send("shop", "nobody", "Hello")
    with refused("invalid_params"):
        await client.seats.despawn("shop", None)
    with refused("reserved_label", SeatError):
        await client.seats.spawn("shop", "lead", "Lead.")
    await client.seats.spawn("shop", "busy", "Ponder.", kick="think")
    with refused("seat_taken", SeatTakenError):
        await client.create_session(seat={"workspace": "shop", "label": "busy"})
    with refused("too_many_workers", SeatError):
        await client.seats.spawn("shop", "second", "Help.")
    with refused("dispatch_failed", DispatchFailedError):
        for _ in range(102):
            await client.seats.send("shop", "busy", "More")


async def test_a_harness_takes_top_level_settings_and_names_the_line_of_a_mistake():
    async with Harness("Hello.", toml='model = "house-model"') as harness:
        await (await harness.client.create_session()).run("Hi")
        assert harness.model.requests[0].body["model"] == "house-model"
    with pytest.raises(LaunchError, match="line 2"):
        await Harness(toml='\nmodle = "x"').__aenter__()
