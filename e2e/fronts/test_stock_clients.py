"""ACP's own Python SDK, unchanged, and one approval that passes through every protocol."""

import asyncio
import contextlib

import acp
import pytest
from acp.schema import RequestPermissionResponse, TextContentBlock
from copilot import CopilotClient, PermissionHandler, RuntimeConnection

from support import EXECUTABLE, PATIENCE, TOKEN
from support.acp import check_frames

from .commands import COMMAND, command, times_run


class Client:
    """It hands what the agent sends to the test."""

    def __init__(self):
        self.texts, self.requests = asyncio.Queue(), asyncio.Queue()

    async def session_update(self, session_id, update, **_):
        if update.session_update == "agent_message_chunk":
            self.texts.put_nowait(update.content.text)

    async def request_permission(self, session_id, tool_call, options, **_):
        chosen = asyncio.get_running_loop().create_future()
        self.requests.put_nowait((tool_call, chosen))
        kind = await chosen
        [option] = [it.option_id for it in options if it.kind == kind]
        return RequestPermissionResponse(outcome={"outcome": "selected", "optionId": option})

    async def text(self):
        return await asyncio.wait_for(self.texts.get(), PATIENCE)

    async def request(self):
        return await asyncio.wait_for(self.requests.get(), PATIENCE)


@contextlib.asynccontextmanager
async def agent_process(launch):
    client, frames = Client(), {"incoming": [], "outgoing": []}
    observers = [lambda event: frames[event.direction.value].append(event.message)]
    options = {"env": launch.env(), "cwd": launch.folder, "observers": observers}
    async with acp.spawn_agent_process(client, EXECUTABLE, "acp", **options) as (agent, process):
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        yield client, agent, process
    assert frames["incoming"]
    check_frames(frames["outgoing"], frames["incoming"])


def prompt(agent, session_id, text):
    return asyncio.create_task(agent.prompt(session_id=session_id, prompt=[TextContentBlock(type="text", text=text)]))


async def kill_at_an_approval(launch, model):
    model.script(command())
    async with agent_process(launch) as (client, agent, process):
        session_id = (await agent.new_session(cwd=str(launch.folder))).session_id
        turn = prompt(agent, session_id, "Go.")
        await client.request()
        process.kill()
        with pytest.raises(ConnectionError):
            await turn
    return session_id


async def test_the_python_sdk_streams_approves_denies_and_cancels(launch, model):
    async with agent_process(launch) as (client, agent, _):
        session_id = (await agent.new_session(cwd=str(launch.folder))).session_id
        reply = model.hold(["It is ", "Oslo."])
        turn = prompt(agent, session_id, "The capital?")
        assert [await client.text(), await client.text(), turn.done()] == ["It is ", "Oslo.", False]
        reply.release()
        assert (await turn).stop_reason == "end_turn"

        for kind in ["reject_once", "allow_once"]:
            model.script(command())
            turn = prompt(agent, session_id, "Run it.")
            call, chosen = await client.request()
            assert (call.raw_input, times_run(launch)) == ({"command": COMMAND}, 0)
            chosen.set_result(kind)
            assert (await turn).stop_reason == "end_turn"
        assert (times_run(launch), "done" in await client.text()) == (1, True)

        reply = model.hold("Well")
        turn = prompt(agent, session_id, "Talk.")
        await client.text()
        await agent.cancel(session_id=session_id)
        assert (await turn).stop_reason == "cancelled"
        reply.wait_until_dropped()


async def test_the_python_sdk_goes_on_after_a_kill_at_an_approval(launch, model):
    session_id = await kill_at_an_approval(launch, model)
    model.script("Done.")
    async with agent_process(launch) as (client, agent, _):
        await agent.load_session(cwd=str(launch.folder), session_id=session_id, mcp_servers=[])
        _, chosen = await client.request()
        chosen.set_result("allow_once")
        assert (await client.text(), times_run(launch)) == ("Done.", 1)


async def test_an_approval_is_asked_over_acp_answered_over_ag_ui_and_read_over_v3(launch, model, open_chat):
    session_id = await kill_at_an_approval(launch, model)
    model.script("It ran.")

    server = launch.serve()
    chat = open_chat(server.web, session_id)
    [interrupt] = chat.run().interrupts
    assert (COMMAND in interrupt["message"], chat.texts("user"), times_run(launch)) == (True, ["Go."], 0)
    assert chat.resume({"approved": True}).outcome == "success"

    stock = CopilotClient(connection=RuntimeConnection.for_uri(f"127.0.0.1:{server.port}", connection_token=TOKEN))
    await stock.start()
    try:
        session = await stock.resume_session(session_id, on_permission_request=PermissionHandler.approve_all)
        events = await session.get_events()
    finally:
        await stock.force_stop()
    [result] = [it.data for it in events if it.type.value == "tool.execution_complete"]
    replies = [it.data.content for it in events if it.type.value == "assistant.message"]
    assert (result.success, "done" in result.result.content, replies[-1]) == (True, True, "It ran.")
    assert times_run(launch) == 1
