"""Jobs and timers. The runtime's own tests hold their finer points."""

import asyncio
from datetime import datetime, timedelta, timezone

from tenuto.testing import BlockingHarness, ScriptedModel, call

WITH_BASH = {"available_tools": ["bash"], "permission_rules": {"allow": ["bash"]}}


def test_a_job_is_listed_read_and_stopped_and_its_end_starts_a_run():
    start = call("bash", command="echo begun; sleep 60", background=True)
    model = ScriptedModel(start, call("read_bash", id="job-1", until="output", from_start=True), "Started.", "Stopped.")
    with BlockingHarness() as harness:
        session = harness.client.create_session(provider=model.provider, **WITH_BASH)
        session.run("Start it.")
        assert [job.id for job in session.jobs()] == ["job-1"]
        assert (session.job_output("job-1"), session.job_output("job-2")) == ("begun\n", None)
        assert (session.stop_job("job-1"), session.stop_job("job-1")) == (True, False)
        session.wait_for_jobs()
        assert session.transcript().final_assistant_text == "Stopped."


async def test_a_timer_takes_pythons_own_times(client):
    session = await client.create_session(provider=ScriptedModel().provider)
    at = datetime(2999, 1, 31, 10, tzinfo=timezone(timedelta(hours=1)))
    first = await session.add_timer("Follow up.", at=at)
    await session.add_timer("Follow up.", after=timedelta(days=3))
    fixed, soon = await session.timers()
    assert datetime.fromisoformat(str(fixed.next_run_at)) == at
    assert (datetime.fromisoformat(str(soon.next_run_at)) - datetime.now(timezone.utc)).days == 2
    assert (await session.stop_timer(first), await session.stop_timer(first)) == (True, False)


async def test_a_host_keeps_a_session_for_as_long_as_its_command_runs(client, tmp_path):
    command = "until [ -e go ]; do sleep 0.02; done; echo finished"
    model = ScriptedModel(call("bash", command=command, background=True), "Started.", "Noted.")
    options = {"provider": model.provider, "working_directory": str(tmp_path), **WITH_BASH}
    async with client.host({"app": "shop"}, lambda *_: options) as host:
        session = client.session("s")
        await session.wait_for_run(await host.send("s", "Start it."), until_ended=True)
        # The host looks at its sessions in turn, so it has passed over the first once it has let a later one go.
        options["provider"] = ScriptedModel("Hello.").provider
        await host.send("other", "Hello.")
        await until_parked(client.session("other"))
        assert (await session.status()).state == "idle"
        (tmp_path / "go").touch()
        await until_parked(session)
    assert "finished" in model.requests[-1].texts("user")[-1]


async def until_parked(session):
    while (await session.status()).state != "parked":
        await asyncio.sleep(0.02)
