"""Compaction and handoff."""

import pytest
from parts import next_of

from tenuto.rpc import SessionHistoryCompactRequest
from tenuto.testing import ScriptedModel, call

SUMMARY = {"when": "Write a summary", "text": "They spoke of marmalade."}
NOTE = {"when": "about to be cleared", **call("handoff", note="Buy oranges next.")}
ANSWER = {"when": "", "text": "Noted."}


@pytest.fixture
def model():
    return ScriptedModel(SUMMARY, NOTE, ANSWER)


async def opened(client, opening, model, **options):
    if opening == "resume":
        await (await client.create_session(session_id="long")).disconnect()
    return await client.open_session("long", provider=model.provider, **options)


@pytest.mark.parametrize("spelling", ["tenuto", "stock"])
async def test_compacting_puts_a_summary_in_the_context_and_keeps_the_transcript(client, model, spelling):
    session = await client.create_session(provider=model.provider)
    for prompt in ("Make jam.", "Use a wide pan."):
        await session.run(prompt)
    if spelling == "stock":
        done = await session.rpc.history.compact(SessionHistoryCompactRequest(custom_instructions="Keep the fruit."))
    else:
        done = await session.compact("Keep the fruit.")
    assert (done.success, done.summary_content) == (True, SUMMARY["text"]) and done.messages_removed > 0
    assert "Keep the fruit." in model.requests[-1].texts("user")[-1]

    await session.run("Go on.")
    context = str(model.requests[-1].messages)
    assert SUMMARY["text"] in context and "wide pan" not in context
    assert len((await session.transcript()).messages) == 6


async def test_a_summary_that_fails_is_a_result(client):
    model = ScriptedModel({"when": "Write a summary", "error": {"message": "Broken."}}, ANSWER)
    session = await client.create_session(provider=model.provider)
    await session.run("Make jam.")
    done = await session.compact()
    assert not done.success and "Broken." in done.error


@pytest.mark.parametrize("opening", ["create", "resume"])
async def test_infinite_sessions_sets_when_a_summary_is_written(client, model, opening):
    thresholds = {"enabled": True, "background_compaction_threshold": 0.005, "buffer_exhaustion_threshold": 0.01}
    session = await opened(client, opening, model, infinite_sessions=thresholds)
    events = session.events()
    for _ in range(4):
        await session.run("jam " * 400)
    assert (await next_of(events, "session.compaction_complete")).data.summary_content == SUMMARY["text"]


async def test_a_message_sent_during_a_handoff_runs_in_the_fresh_context(client, model):
    session = await client.create_session(provider=model.provider)
    await session.run("Make jam.")
    events = session.events()
    await session.handoff()
    assert (await session.run("Go on.")).final_text == "Noted."

    brief = (await next_of(events, "session.context_cleared")).data.initial_message
    assert "Make jam." in brief and "Buy oranges next." in brief
    assert brief in model.requests[-1].texts("user")[0] and not model.requests[-1].texts("assistant")


@pytest.mark.parametrize("opening", ["create", "resume"])
async def test_the_handoff_option_starts_one_when_the_context_fills(client, model, opening):
    session = await opened(client, opening, model, handoff={"at_percent": 1})
    events = session.events()
    assert (await session.run("jam " * 2000)).final_text == "Noted."
    handoff = (await next_of(events, "session.handoff")).data
    assert (handoff.reason, handoff.summary) == ("fill", "Buy oranges next.")
