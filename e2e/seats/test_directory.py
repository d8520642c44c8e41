"""Which seats there are, who a caller is, and who may spawn whom."""

import json

import pytest

from support import call, calls, eventually, refused, tool
from support.team import Team, address

pytestmark = pytest.mark.both_stores


def seat_tools(request):
    return [name for name in request.tools if name.startswith("seats_")]


def use(session, name, **arguments):
    """Calls one of a seat's tools, as its model would."""
    return json.loads(session.execute(name, arguments=arguments).result()["textResultForLlm"])


def test_leads_are_listed_in_the_order_of_the_config_with_their_states(team):
    lead = team.sit("zeta")
    listed = use(lead, "seats_list")["seats"]
    assert [(it["workspace"], it["org"], it["state"]) for it in listed] == [
        ("zeta", "acme", "running"),
        ("beta", "default", "sleeping"),
    ]
    assert list(team.seats()) == ["zeta/lead", "beta/lead"]
    assert use(lead, "seats_list", workspace="beta")["seats"] == listed[1:]


def test_a_lead_that_never_ran_is_named_and_no_worker_stands_in_for_it(team):
    worker = team.sit("beta/helper")
    lead, listed = team.client.call("tenuto.seats.list", workspace="beta")["seats"]
    assert lead == {**address("beta"), "org": "default", "state": "sleeping", "mailWaiting": 0}
    assert (listed["sessionId"], listed["state"]) == (worker.id, "running")


def test_each_caller_is_told_its_own_seat_and_stamp(team):
    lead, first = team.sit("zeta"), team.sit("zeta/first")
    first.ask("something, so that time passes")
    second = team.sit("zeta/second")
    second.ask("later")
    lead.ask("later still")
    worker = use(second, "seats_whoami")["seat"]
    assert (worker["workspace"], worker["org"], worker["label"]) == ("zeta", "acme", "second")
    spawned = [next(it for it in who.log() if it["type"] == "tenuto.seated")["timestamp"] for who in [first, second]]
    assert spawned[0] != spawned[1] == worker["stamp"]
    own = lead.call("tenuto.seats.whoami")["seat"]
    assert (own["label"], own["org"], own["stamp"]) == ("lead", "acme", lead.log()[-1]["timestamp"])


def test_a_session_without_a_seat_has_no_identity_and_none_of_the_tools(team, model):
    session = team.client.create()
    assert session.call("tenuto.seats.whoami") == {}
    model.script(calls(call("seats_send", workspace="beta", message="hi")))
    session.ask("hi")
    assert (seat_tools(model.requests[0]), session.verdicts(), team.mail()) == ([], ["unknown_tool"], [])


def test_a_despawned_worker_keeps_its_workspace_and_loses_its_stamp_its_work_and_its_tools(team, model):
    reply, worker = model.hold(), team.spawn("zeta/helper", kick="Go.")
    reply.wait_until_asked()
    team.call("despawn", "zeta/helper")
    reply.wait_until_dropped()
    seat = worker.call("tenuto.seats.whoami")["seat"]
    assert (seat["workspace"], seat["org"], "stamp" in seat) == ("zeta", "acme", False)
    assert team.client.resume(worker).ask("Still there?") and seat_tools(model.requests[-1]) == []
    assert "zeta/helper" not in team.seats()


def test_identity_comes_from_the_seat_and_never_from_an_argument(team):
    lead, worker = team.sit("zeta"), team.sit("zeta/helper")
    for extra in [{"sessionId": lead.id}, {"from": "zeta/lead"}]:
        with refused("invalid_arguments"):
            use(worker, "seats_send", workspace="beta", message="hi", **extra)
    with refused("invalid_arguments"):
        use(lead, "seats_spawn", workspace="beta", label="spy", charter="Spy.")


def test_each_bad_spawn_is_refused_in_its_own_way(team, model):
    lead, worker = team.sit("zeta"), team.sit("zeta/one")
    use(lead, "seats_spawn", label="two", charter="Help.")
    for caller, label, code in [
        (worker, "three", "not_a_lead"),
        (lead, "lead", "reserved_label"),
        (lead, "two", "seat_taken"),
        (lead, "three", "too_many_workers"),
        (lead, "a/b", "invalid_params"),
    ]:
        with refused(code):
            use(caller, "seats_spawn", label=label, charter="Help.", kick="Go.")
    assert list(team.seats()) == ["zeta/lead", "beta/lead", "zeta/one", "zeta/two"]
    assert (len(team.client.call("session.list")["sessions"]), team.mail(), model.requests) == (3, [], [])
    use(lead, "seats_despawn", label="two")
    use(lead, "seats_spawn", label="three", charter="Help.")


def test_the_config_can_forbid_workers(launch):
    with refused("too_many_workers"):
        Team(launch, "max_workers = 0").spawn("beta/one")


def test_a_worker_has_its_charter_outlasts_a_restart_and_takes_a_new_one(team, model):
    lead = team.sit("zeta")
    use(lead, "seats_spawn", label="tester", charter="Run the tests.", kick="Start.")
    team.wait_until_read("zeta/tester", 1)
    use(lead, "seats_update", label="tester", charter="Write the docs.")
    team.restart()
    team.send("zeta/tester", "Go on.")
    team.wait_until_read("zeta/tester", 2)
    charters = [request.texts("system")[0].rpartition("Your charter: ")[2] for request in model.requests]
    assert charters == ["Run the tests.", "Write the docs."]
    assert team.seats()["zeta/tester"]["charter"] == "Write the docs."


def test_a_worker_has_no_more_rights_than_its_lead(team, model):
    shared = [tool("pay", asks=True), tool("wipe")]
    lead = team.sit("zeta", tools=[tool("own")], deferredTools=shared, excludedTools=["wipe", "seat:seats_list"])
    lead.call("session.permissions.setApproveAll", enabled=True)
    model.script(calls("pay"))
    use(lead, "seats_spawn", label="helper", charter="Help.", kick="Pay.")
    [request] = eventually(team.session("zeta/helper").requests)
    assert request["kind"] == "permission"
    assert (model.requests[0].tools[0], seat_tools(model.requests[0])) == ("pay", ["seats_whoami", "seats_send"])


def test_a_seat_has_one_session_and_a_session_one_seat(team, launch):
    first, other = team.sit("zeta"), team.client.create()
    for take in [lambda: team.sit("zeta"), lambda: team.client.resume(other, seat=address("zeta"))]:
        with refused("seat_taken", naming=first.id):
            take()
    with refused("seat_taken", naming="zeta/lead"):
        team.client.resume(first, seat=address("beta"))
    with refused("unknown_target", naming="nowhere"):
        team.sit("nowhere")
    assert team.client.resume(first, seat=address("zeta")).stored("session.start")[0]["context"]["cwd"] == str(
        launch.folder / "zeta"
    )
    first.call("session.delete")
    team.client.resume(other, seat=address("zeta"))
    assert team.session("zeta").id == other.id


@pytest.mark.parametrize("setting", ["at_percent = 0", "at_percent = 101", "after_compactions = 0"])
def test_a_bad_handoff_policy_is_refused_with_its_line(launch, setting):
    launch.configure(f'[workspaces.a]\npath = "."\nhandoff.{setting}')
    assert f"line 3: `{setting.split()[0]}` must be from 1" in launch.run("--stdio").stderr


def test_seats_work_over_http(team):
    web = team.server.web
    worker = web.post("/v1/seats/zeta/helper", charter="Help.")
    web.post("/v1/seats/zeta/helper/charter", charter="Test.")
    sent = [web.post("/v1/seats/zeta/helper/mail", message="hi", key="k", confirm=True) for _ in range(2)]
    assert [it["alreadyPresent"] for it in sent] == [False, True]
    thread = web.thread(worker["sessionId"])
    thread.wait(sent[0]["messageId"])
    assert thread.get("/seat")["seat"]["charter"] == "Test."
    assert web.get("/v1/mail", workspace="zeta")["mail"] == team.mail()
    web.request("DELETE", "/v1/seats/zeta/helper").result()
    assert [seat["label"] for seat in web.get("/v1/seats")["seats"]] == ["lead", "lead"]
    with refused("unknown_target") as error:
        web.post("/v1/seats/zeta/helper/mail", message="hi")
    assert error.value.number == 404


def test_a_despawn_needs_a_label_and_a_session_to_despawn(team):
    with refused("unknown_target", naming="beta/lead is empty"):
        team.call("despawn", "beta")
    lead = team.sit("beta")
    with refused("invalid_params", naming="`label`"):
        team.call("despawn", workspace="beta", lable="helper")
    assert team.session("beta").id == lead.id


def test_a_worker_gets_no_seat_tool_that_its_lead_hides_behind_its_own(team, model):
    team.sit("zeta", tools=[tool("seats_send", asks=True)])
    worker = team.spawn("zeta/helper", kick="Go.")
    team.wait_until_read("zeta/helper", 1)
    assert seat_tools(model.requests[-1]) == ["seats_list", "seats_whoami"]
    with refused("unknown_tool"):
        use(team.client.resume(worker), "seats_send", message="Unapproved.")


def test_a_seat_cannot_be_made_to_run_attached(team):
    lead = team.sit("zeta")
    for attempt in [
        lambda: team.sit("beta", detached=False),
        lambda: team.client.resume(lead, detached=False),
        lambda: lead.call("session.options.update", detached=False),
    ]:
        with refused("invalid_params", naming="`detached`"):
            attempt()


def test_a_lead_with_only_its_own_provider_is_told_why_it_cannot_spawn(team, launch, model):
    client = launch.stdio(OPENAI_BASE_URL=None, OPENAI_API_KEY=None, TENUTO_MODEL=None)[1]
    lead = client.create(seat=address("zeta"), provider=model.provider())
    with refused("model_not_configured", naming="never its lead's own `provider`"):
        use(lead, "seats_spawn", label="helper", charter="Help.")


def test_a_seat_that_waits_for_an_approval_sleeps(team, model):
    team.sit("zeta", deferredTools=[tool("pay", asks=True)])
    model.script(calls("pay"))
    eventually(team.spawn("zeta/helper", kick="Pay.").requests)
    eventually(lambda: team.seats()["zeta/helper"]["state"] == "sleeping")
