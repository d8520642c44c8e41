"""Hosts, stalls, retries and usage. The Rust client's tests hold the finer points of hosting."""

import asyncio
import logging
import os
from datetime import datetime, timedelta, timezone

import pytest
from parts import ROOT, Probe, eventually, next_of, refused

from tenuto import PermissionDecisionApproveOnce, RuntimeConnection, SessionError, TenutoClient
from tenuto.testing import BlockingHarness, Harness, ScriptedModel, call, reply

OURS = {"app": "shop"}


class Warnings(logging.Handler):
    def __init__(self):
        super().__init__()
        self.messages = asyncio.Queue()

    def emit(self, record):
        self.messages.put_nowait(record.getMessage())

    async def next_with(self, text):
        while text not in (message := await self.messages.get()):
            pass
        return message


@pytest.fixture
def warnings():
    logging.getLogger("tenuto").addHandler(handler := Warnings())
    yield handler
    logging.getLogger("tenuto").removeHandler(handler)


def options_with(probe):
    model = ScriptedModel(call("refund"), "Refunded.")
    return {"provider": model.provider, "tools": [probe.tool], "permissions": "inbox"}


async def stall(client, options, session_id="s"):
    """Leaves a session whose call is approved, and has nobody to run it."""
    async with await client.open_session(session_id, labels=OURS, **options) as session:
        message = await session.send("Go.")
        (request,) = (await session.wait_for_run(message)).requests
    answered = await client.answer(request, PermissionDecisionApproveOnce())
    assert (answered.success, answered.stall.needs, answered.stall.tools) == (True, "host", ["refund"])
    return message


async def final_text(client, message, session_id="s"):
    return (await client.session(session_id).wait_for_run(message, until_ended=True)).final_text


async def test_a_stall_is_listed_fed_reported_and_warned_of(client, warnings):
    message = await stall(client, options_with(Probe("refund")))
    (listed,) = await client.list_stalls(OURS)
    assert (listed.session_id, listed.labels) == ("s", OURS)
    assert await client.list_stalls({"app": "other"}) == []
    async for entry in client.watch():
        if entry.kind == "run_stalled":
            break
    report = await client.session("s").wait_for_run(message)
    assert entry.stall.since == report.stall.since == listed.since

    waiting = asyncio.ensure_future(final_text(client, message))
    assert "`refund`" in await warnings.next_with("The session s is stalled")
    await client.session("s").abort()
    await waiting


async def test_of_three_hosts_one_gets_each_session(client, join):
    probe = Probe("refund")
    messages = {f"s{number}": await stall(client, options_with(probe), f"s{number}") for number in range(12)}
    workers = [await join() for _ in range(3)]
    await asyncio.gather(*(worker.host(OURS, lambda *_: options_with(probe)) for worker in workers))
    for session_id, message in messages.items():
        assert await final_text(client, message, session_id) == "Refunded."
        events = await client.session(session_id).get_events()
        assert [event.type for event in events].count("session.resume") == 1
    assert sorted(it.session_id for it in probe.calls) == sorted(messages)


async def test_a_host_sends_and_its_options_get_the_labels_and_the_events(client):
    asked, heard = [], asyncio.Queue()

    async def options(session_id, labels):
        asked.append((session_id, labels))
        return {"provider": ScriptedModel("Hello.").provider, "on_event": heard.put_nowait, "labels": {"tier": "1"}}

    async with client.host(OURS, options) as host:
        message = await host.send("s", "Hello?", labels={"customer": "ada"}, idempotency_key="once")
        assert (await next_of(client.session("s").events(after=0), "tenuto.run_ended")).data.message_id == message
        while (await heard.get()).type != "tenuto.run_ended":
            pass
        assert (await host.send("s", "Hello?", idempotency_key="once")).already_present
    await host.wait()
    assert asked[0] == ("s", {"app": "shop", "customer": "ada"})
    assert (await client.get_session_metadata("s")).labels == {"app": "shop", "customer": "ada", "tier": "1"}
    with refused("shutting_down"):
        await host.send("s", "Anyone?")


async def test_a_message_reaches_a_session_that_another_sidecar_has(client):
    probe = Probe("refund", blocks=True, skip_permission=True)
    options = options_with(probe) | {"provider": ScriptedModel(call("refund"), "Refunded.", "Welcome.").provider}
    async with TenutoClient() as second:
        hosts = [await it.host(OURS, lambda *_: options) for it in (client, second)]
        await hosts[0].send("s", "Go.")
        await probe.started.get()
        message = await hosts[1].send("s", "Thanks.")
        probe.released.set()
        assert await final_text(second, message) == "Welcome."


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError"),
        (lambda _: None, "gave a NoneType"),
        (lambda good: good | {"tols": []}, "`tols` is not a session option"),
        (lambda good: good | {"streaming": "yes"}, "Invalid options"),
        (lambda good: good | {"tools": []}, "the tool `refund`, which its options lack"),
        (lambda good: good | {"provider": None}, "waits for its provider"),
    ],
)
async def test_faulty_options_are_logged_and_tried_again(client, warnings, fault, cause):
    probe = Probe("refund")
    good = options_with(probe)
    message = await stall(client, good)
    faults = [fault]
    await client.host(OURS, lambda *_: faults.pop()(good) if faults else good)
    assert cause in await warnings.next_with("The session s is stalled, and is tried again")
    assert await final_text(client, message) == "Refunded."
    assert len(probe.calls) == 1


async def test_a_host_that_never_brings_the_provider_opens_the_session_once_for_each_pause(client, warnings):
    probe = Probe("refund")
    await stall(client, options_with(probe))
    host = await client.host(OURS, lambda *_: {"tools": [probe.tool]})
    for _ in range(3):
        await warnings.next_with("waits for its provider")
    await host.stop()
    resumes = [event for event in await client.session("s").get_events() if event.type == "session.resume"]
    assert len(resumes) == 3 + warnings.messages.qsize()


async def test_a_host_goes_on_after_its_runtime_is_shut_down_and_replaced(client, other):
    probe = Probe("refund", blocks=True, idempotent=True, skip_permission=True)
    host = await other.host(OURS, lambda *_: options_with(probe))
    message = await host.send("s", "Go.")
    first = await probe.started.get()
    same_place = RuntimeConnection.for_tcp(port=client.runtime_port, connection_token=client.token)
    await client.stop()
    async with TenutoClient(connection=same_place):
        assert (await probe.started.get()).call_id == first.call_id
        probe.released.set()
        assert await final_text(other, message) == "Refunded."


async def test_a_host_goes_on_when_its_client_is_started_again():
    probe = Probe("refund", blocks=True, idempotent=True, skip_permission=True)
    async with Harness(call("refund"), "Refunded.") as harness:
        host = await harness.client.host(OURS, lambda *_: {"tools": [probe.tool]})
        message = await host.send("s", "Go.")
        first = await probe.started.get()
        os.kill(harness.client.pid, 9)
        with refused("connection_lost"):
            await host.wait()
        await harness.client.start()
        assert (await probe.started.get()).call_id == first.call_id
        probe.released.set()
        assert await final_text(harness.client, message) == "Refunded."


async def test_a_host_that_cannot_start_says_why(client):
    with refused("invalid_params"):
        await client.host(OURS, dict, limit=0)
    with pytest.raises(TypeError):
        client.host(OURS, {"tools": []})


def test_a_blocking_host_lets_an_idle_session_go():
    with BlockingHarness("Hello.") as harness, harness.client.host(OURS, lambda *_: {}) as host:
        message = host.send("s", "Hello?")
        session = harness.client.session("s")
        assert session.wait_for_run(message).final_text == "Hello."
        eventually(lambda: session.status().state == "parked")
        assert next(session.events(after=0)).type == "session.start"


async def test_a_failed_run_is_retried_and_costs_are_summed_by_label(client):
    options = {"model": "scripted", "prices": {"scripted": {"input": 2, "output": 10}}}
    broken = ScriptedModel({"error": {"status": 400, "message": "No."}})
    mended = ScriptedModel(reply("Here.", input_tokens=1000, output_tokens=100))
    for name in ["ada", "bo"]:
        session = await client.open_session(name, provider=broken.provider, labels={"customer": name}, **options)
        assert (await session.run("Hello?")).outcome == "failed"
        await client.resume_session(name, provider=mended.provider)
        assert await final_text(client, await client.session(name).retry(), name) == "Here."
    with pytest.raises(SessionError):
        await client.resume_session("ada", if_stalled=True)

    hour_ago = datetime.now(timezone(timedelta(hours=5))) - timedelta(hours=1)
    usage = await client.usage(group_by="label:customer", since=hour_ago)
    assert (usage.input_tokens, usage.cost_usd) == (2000, 0.006)
    assert [(it.key, it.cost_usd) for it in usage.groups] == [("ada", 0.003), ("bo", 0.003)]
    assert (await client.usage(until=hour_ago)).model_calls == 0


@pytest.mark.timeout(300)
@pytest.mark.parametrize("store", [["--sqlite"], []], ids=["sqlite", "postgres"])
@pytest.mark.parametrize("nodes", [2, 0], ids=["shared", "sidecars"])
def test_every_run_completes_though_hosts_and_runtimes_are_killed(start, monkeypatch, store, nodes):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "e2e"), prepend=os.pathsep)
    # PostgreSQL's socket needs a short path, in a folder that its user can reach.
    monkeypatch.delenv("TMPDIR")
    benchmark = start("-m", "bench.hosts", "--sessions=24", "--kills=6", f"--nodes={nodes}", *store)
    output, errors = benchmark.communicate()
    assert benchmark.returncode == 0 and "All 24 runs completed" in output, errors
