"""Starting a client, its options and its errors."""

import asyncio
import pickle
from datetime import datetime

import pytest
from parts import Probe, hosting, is_running, refused

from tenuto import (
    AuthenticationError,
    InvalidRequestError,
    LaunchError,
    RuntimeConnection,
    SessionListFilter,
    SessionNotFoundError,
    TenutoClient,
    TenutoError,
    UnsupportedError,
    protocol,
    runtime_path,
)
from tenuto.testing import Harness, ScriptedModel, call


async def test_a_runtime_that_does_not_start_says_why(tmp_path):
    with refused("launch_failed", LaunchError) as missing:
        await TenutoClient(connection=RuntimeConnection.for_stdio(path=tmp_path / "absent")).start()
    assert "absent" in str(missing.value)

    config = tmp_path / "tenuto.toml"
    config.write_text("modle = 'x'")
    client = TenutoClient(config=config)
    with refused("launch_failed") as bad:
        await client.create_session()
    assert "`modle` is not a known key" in str(bad.value)
    config.write_text("")
    async with client:
        assert (await client.ping("mended")).message.endswith("mended")


async def test_a_wrong_token_is_refused_and_never_shown(client):
    connection = RuntimeConnection.for_uri(client.address, connection_token="wrong-token")
    with refused("authentication_failed", AuthenticationError) as caught:
        await TenutoClient(connection=connection).start()
    assert "wrong-token" not in f"{connection} {caught.value}"


async def test_an_error_carries_its_code_through_pickling(client):
    with refused("session_not_found", SessionNotFoundError) as caught:
        await client.resume_session("nobody")
    with refused("timeout") as late:
        await client.rpc.tenuto.watch(protocol.WatchParams(cursor="now"), timeout=0)
    for error in (caught.value, late.value):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), copy.code, str(copy)) == (type(error), error.code, error.message)


async def test_concurrent_first_uses_share_one_runtime_and_stopping_twice_is_harmless():
    client = TenutoClient()
    await client.stop()
    sessions = await asyncio.gather(client.create_session(), client.create_session(), client.start())
    assert len(await client.list_sessions()) == 2
    pid = client.pid
    await asyncio.gather(client.stop(), client.stop(), client.force_stop())
    await sessions[0].disconnect()
    assert not is_running(pid) and client.pid is None


async def test_the_launch_options_reach_the_runtime(tmp_path, monkeypatch):
    wrapper, seen = tmp_path / "runtime", tmp_path / "seen"
    wrapper.write_text(f'#!/bin/sh\necho "$PWD $GIVEN ${{INHERITED-none}} $*" > {seen}\nexec {runtime_path()} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("INHERITED", "leaked")
    monkeypatch.chdir(tmp_path)
    options = {"working_directory": "/", "env": {"GIVEN": "yes"}, "base_directory": "state", "log_level": "error"}
    async with TenutoClient(connection=RuntimeConnection.for_stdio(path="./runtime"), **options) as client:
        await client.create_session()
    assert seen.read_text() == "/ yes none --log-level=error --stdio\n"
    assert (tmp_path / "state" / "tenuto.db").exists()


def test_a_client_option_is_honoured_refused_or_warned_of():
    with pytest.raises(TypeError, match="Did you mean `base_directory`"):
        TenutoClient(base_dir="x")
    with refused("unsupported", UnsupportedError):
        TenutoClient(session_fs={})
    with refused("invalid_params"):
        TenutoClient(connection=RuntimeConnection.for_uri("1"), base_directory="x")
    with pytest.warns(UserWarning, match="telemetry"):
        TenutoClient(telemetry={})


@pytest.mark.parametrize(
    "option",
    [
        {"sandbox_config": object()},
        {"session_limits": {"max_ai_credits": 1}},
        {"provider": {"base_url": "http://127.0.0.1/v1", "api_key": print}},
    ],
)
async def test_a_session_option_that_cannot_be_honoured_is_refused(client, option):
    with refused("unsupported", UnsupportedError):
        await client.create_session(**option)
    assert await client.list_sessions() == []


async def test_another_stock_option_draws_a_warning_and_a_mistake_an_error(client):
    seen = []
    session = await client.create_session(plugin_directories=["plugins"], on_event=seen.append)
    await session.status()
    assert any(event.type == "session.warning" and "pluginDirectories" in event.data.message for event in seen)
    with pytest.raises(TypeError, match="Did you mean `streaming`"):
        await client.create_session(stream=True)
    with pytest.raises(TypeError, match="Decorate the function with @tool"):
        await client.create_session(tools=[print])
    with pytest.raises(TypeError, match="Did you mean `idempotency_key`"):
        await session.send("Hi", idempotency="key")
    for mistake in (client.create_session(streaming="yes"), session.send(None), client.open_session(7)):
        with pytest.raises(InvalidRequestError):
            await mistake


async def test_only_the_protocols_keys_are_renamed(client, tmp_path):
    model = ScriptedModel(call("probe", snake_case=1), "Over.")
    probe = Probe("probe")
    provider = {**model.provider, "wire_model": "renamed", "extra_body": {"top_p": 0.5}}
    options = hosting(probe, provider=provider, labels={"user_id": "7"}, working_directory=tmp_path)
    session = await client.create_session(**options, system_message={"mode": "replace", "content": "Be brief."})
    await session.run("Go")
    request = model.requests[0]
    assert (request.body["model"], request.body["top_p"], request.texts("system")) == ("renamed", 0.5, ["Be brief."])
    assert (probe.calls[0].arguments, probe.calls[0].working_directory) == ({"snake_case": 1}, str(tmp_path))

    await client.create_session(labels={"user_id": "8"})
    (found,) = await client.list_sessions(labels={"user_id": "7"})
    assert found.session_id == session.session_id and isinstance(found.start_time, datetime)
    assert await client.list_sessions(SessionListFilter(str(tmp_path))) == [found]
    assert await client.list_sessions(SessionListFilter(str(tmp_path)), labels={"user_id": "8"}) == []


async def test_the_rpc_objects_take_and_give_typed_records():
    async with Harness("Hello.") as harness:
        client = harness.client
        session = await client.create_session()
        await session.rpc.name.set(protocol.SetNameParams(name="Named"))
        await session.log("A note", level="warning")
        await session.run("Hi")
        page = await session.rpc.event_log.read(protocol.ReadLogParams(types=["session.warning", "assistant.message"]))
        assert (page.events[0].data.message, page.events[1].data.content) == ("A note", "Hello.")
        assert [event.seq for event in await session.get_events()] == list(range(1, (await session.status()).seq + 1))
        assert (await client.get_session_metadata(session.session_id)).summary == "Named"
        assert await client.get_last_session_id() == session.session_id
        assert (await client.get_status()).protocol_version == 3
        assert (await client.get_auth_status()).is_authenticated
        assert [model.id for model in await client.list_models()] == ["scripted"]
        await client.delete_session(session.session_id)
        assert await client.get_session_metadata(session.session_id) is None
    assert not harness.home.exists()


def test_a_record_checks_its_fields_and_keeps_its_json_in_step():
    with pytest.raises(TypeError, match="needs `name`"):
        protocol.SetNameParams()
    with pytest.raises(TypeError, match="no field `nome`"):
        protocol.SetNameParams(nome="x")
    spec = protocol.ToolSpec(name="a", metadata=protocol.ToolMetadata(tenuto_timeout_ms=5))
    spec.is_terminal = True
    assert spec.raw == {"name": "a", "metadata": {"tenuto.timeoutMs": 5}, "isTerminal": True}
    assert pickle.loads(pickle.dumps(spec)).metadata.tenuto_timeout_ms == 5
    assert not hasattr(spec, "nothing")


def test_a_client_on_another_loop_fails_and_can_still_be_stopped():
    client = TenutoClient()
    asyncio.run(client.start())
    pid = client.pid
    with refused("wrong_loop", TenutoError):
        asyncio.run(client.ping())
    asyncio.run(client.stop())
    assert not is_running(pid)


def test_it_works_on_a_loop_that_cannot_poll_a_socket():
    class LikeTheProactor(asyncio.SelectorEventLoop):
        def add_reader(self, *arguments):
            raise NotImplementedError

    async def converse():
        async with Harness(call("probe"), "Over.") as harness:
            return await (await harness.client.create_session(**hosting(Probe("probe"), provider=None))).run("Go")

    loop = LikeTheProactor()
    try:
        assert loop.run_until_complete(converse()).final_text == "Over."
    finally:
        loop.close()
