"""The published Copilot SDK for Python, unchanged."""

import asyncio

import pytest
from copilot import CopilotClient, PermissionHandler, RuntimeConnection, Tool, ToolResult
from copilot.rpc import HandlePendingToolCallRequest

from support import EXECUTABLE, PATIENCE, TOKEN, Reply, call, calls


@pytest.fixture
async def stock(launch):
    """Starts stock clients: of the given runtime, or each with a sidecar of its own."""
    clients = []

    async def start(runtime=None, connection=None, **options):
        if runtime:
            connection = RuntimeConnection.for_uri(f"127.0.0.1:{runtime.port}", connection_token=TOKEN)
        else:
            defaults = {"env": launch.env(COPILOT_CLI_PATH=EXECUTABLE), "working_directory": str(launch.folder)}
            connection, options = connection or RuntimeConnection.for_stdio(path=EXECUTABLE), defaults | options
        clients.append(CopilotClient(connection=connection, **options))
        await clients[-1].start()
        return clients[-1]

    yield start
    for client in clients:
        await client.force_stop()


class Probe:
    """A tool that records its calls, and blocks unless it has a result."""

    def __init__(self, result=None):
        self.result, self.invocations = result, []
        self.started, self.cancelled = asyncio.Event(), asyncio.Event()
        tool = Tool("pay", "Pays.", self._run, {"type": "object"})
        self.options = {"tools": [tool], "on_permission_request": PermissionHandler.approve_all}

    async def _run(self, invocation):
        self.invocations.append(invocation)
        self.started.set()
        try:
            return ToolResult(self.result or await asyncio.Future())
        except asyncio.CancelledError:
            self.cancelled.set()
            raise


def soon(awaitable):
    return asyncio.wait_for(awaitable, PATIENCE)


async def ask(session, prompt):
    return (await session.send_and_wait(prompt, timeout=PATIENCE)).data.content


async def give(session, request_id, result):
    answer = HandlePendingToolCallRequest(request_id=request_id, result=result)
    return (await session.rpc.tools.handle_pending_tool_call(answer)).success


async def blocked_in_a_tool(client, model):
    probe = Probe()
    session = await client.create_session(**probe.options)
    model.script(calls(call("pay", amount=5)))
    await session.send("pay")
    await soon(probe.started.wait())
    return session, probe, probe.invocations[0]


@pytest.mark.parametrize("transport", [RuntimeConnection.for_stdio, RuntimeConnection.for_tcp])
async def test_a_sidecar_streams_runs_a_tool_and_suspends_cleanly(stock, model, transport):
    client, probe, events = await stock(connection=transport(path=EXECUTABLE)), Probe("paid"), []
    session = await client.create_session(streaming=True, on_event=events.append, **probe.options)
    model.script(calls(call("pay", amount=5)), Reply(["All ", "paid."]))
    assert await ask(session, "pay") == "All paid."
    await session.rpc.suspend()
    await client.stop()
    assert [invocation.arguments for invocation in probe.invocations] == [{"amount": 5}]
    assert [it.data.delta_content for it in events if it.type.value == "assistant.message_delta"] == ["All ", "paid."]
    assert [event.data.message for event in events if event.type.value == "session.warning"] == []


async def test_empty_mode_and_the_launch_options_work(stock, launch, model):
    env = launch.env(TENUTO_HOME=None, OPENAI_BASE_URL=None, COPILOT_API_URL=model.url)
    options = {"github_token": "sdk-token", "log_level": "debug", "session_idle_timeout_seconds": 60}
    client = await stock(mode="empty", base_directory=str(launch.home), env=env, **options)
    assert await ask(await client.create_session(available_tools=["custom:*"]), "hi") == "echo: hi"
    assert model.requests[0].headers["authorization"] == "Bearer sdk-token"
    assert launch.store.exists()


async def test_a_new_client_resumes_a_suspended_session_with_its_history(stock, runtime, model):
    first = await stock(runtime)
    session = await first.create_session()
    await ask(session, "The word is marzipan.")
    await session.rpc.suspend()
    await session.disconnect()
    await first.force_stop()
    model.script(lambda request: request.texts("user")[0])
    resumed = await (await stock(runtime)).resume_session(session.session_id)
    assert "marzipan" in await ask(resumed, "What was the word?")


async def test_suspend_does_not_wait_for_an_approver_and_the_tool_never_runs(stock, model):
    probe, asked, may_answer, answered = Probe("paid"), asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def approve_late(request, invocation):
        asked.set()
        await may_answer.wait()
        answered.set()
        return PermissionHandler.approve_all(request, invocation)

    session = await (await stock()).create_session(**probe.options | {"on_permission_request": approve_late})
    model.script(calls("pay"))
    await session.send("pay")
    await soon(asked.wait())
    await soon(session.rpc.suspend())
    may_answer.set()
    await soon(answered.wait())
    assert await ask(session, "again") == "echo: again"
    assert probe.invocations == []


@pytest.mark.parametrize("stop", ["session.suspend", "session.abort", "tenuto.interrupt"])
async def test_another_clients_stop_cancels_a_blocked_handler(stock, runtime, other, model, stop):
    session, probe, _ = await blocked_in_a_tool(await stock(runtime), model)
    other.call(stop, sessionId=session.session_id)
    await soon(probe.cancelled.wait())


async def test_suspend_does_not_wait_for_a_tool_and_its_late_result_is_harmless(stock, model):
    session, probe, invocation = await blocked_in_a_tool(await stock(), model)
    assert invocation.arguments == {"amount": 5}
    await soon(session.rpc.suspend())
    await soon(probe.cancelled.wait())
    assert not await give(session, invocation.request_id, "too late")
    assert await ask(session, "again") == "echo: again"
    assert "too late" not in str(model.requests[-1].body)


@pytest.mark.parametrize("go_on", [True, False])
async def test_a_dead_clients_request_is_answerable_only_with_pending_work(stock, model, go_on):
    first = await stock()
    session, _, invocation = await blocked_in_a_tool(first, model)
    await first.force_stop()
    probe = Probe("paid twice")
    session = await (await stock()).resume_session(session.session_id, continue_pending_work=go_on, **probe.options)
    assert await give(session, invocation.request_id, "paid once") == go_on
    await session.send("well?")
    while not any(getattr(event.data, "content", "") == "echo: well?" for event in await session.get_events()):
        await asyncio.sleep(0.01)
    assert ("paid once" if go_on else "outcome is unknown") in model.requests[-1].texts("tool")[0]
    assert probe.invocations == []


async def test_a_tool_that_four_clients_offer_runs_once(stock, runtime, model):
    probe = Probe("paid")
    sessions = [await (await stock(runtime)).create_session(**probe.options)]
    for _ in range(3):
        sessions.append(await (await stock(runtime)).resume_session(sessions[0].session_id, **probe.options))
    model.script(calls("pay"))
    assert await ask(sessions[0], "pay") == "echo: paid"
    for session in sessions:
        await session.get_events()
    assert len(probe.invocations) == 1


async def test_an_approver_that_throws_denies(stock, model):
    def broken(request, invocation):
        raise RuntimeError("no screen")

    probe = Probe("paid")
    session = await (await stock()).create_session(**probe.options | {"on_permission_request": broken})
    model.script(calls("pay"))
    assert "Permission denied" in await ask(session, "pay")
    assert probe.invocations == []


async def test_sessions_are_listed_described_and_deleted(stock):
    client = await stock()
    session = await client.create_session()
    await ask(session, "Plan the trip")
    assert [found.session_id for found in await client.list_sessions()] == [session.session_id]
    assert (await client.get_session_metadata(session.session_id)).summary == "Plan the trip"
    await client.delete_session(session.session_id)
    assert await client.list_sessions() == []


async def test_after_a_crash_calls_fail_and_a_new_client_resumes(stock, launch, runtime, model):
    session, reply = await (await stock(runtime)).create_session(), model.hold()
    waiter = asyncio.create_task(session.send_and_wait("think", timeout=2 * PATIENCE))
    await asyncio.to_thread(reply.wait_until_asked)
    runtime.kill()
    for pending in [waiter, asyncio.create_task(session.send("anyone?"))]:
        await asyncio.wait([pending], timeout=PATIENCE)
        assert pending.exception() is not None
    resumed = await (await stock(launch.tcp())).resume_session(session.session_id)
    await ask(resumed, "again")
    assert model.requests[-1].texts("user") == ["think", "again"]


async def test_a_token_provider_is_asked_for_each_request_and_arguments_stream(stock, model):
    asked, events = [], []

    async def token(arguments):
        asked.append(arguments)
        return f"token-{len(asked)}"

    provider = {"base_url": model.url, "model_id": "mock", "bearer_token_provider": token}
    options = {"provider": provider, "streaming": True, "on_event": events.append, **Probe("paid").options}
    session, paying = await (await stock()).create_session(**options), call("pay", amount=5)
    model.script(Reply("expired", status=401), calls(paying), "Paid.")
    assert await ask(session, "pay") == "Paid."
    assert [request.headers["authorization"] for request in model.requests] == [f"Bearer token-{n}" for n in (1, 2, 3)]
    assert asked[0] == {"provider_name": "default", "session_id": session.session_id}
    (piece,) = [event.data for event in events if event.type.value == "assistant.tool_call_delta"]
    assert (piece.tool_call_id, piece.tool_name, piece.input_delta) == (paying["id"], "pay", '{"amount": 5}')
