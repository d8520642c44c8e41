"""A worker has no right that its lead has lost."""

from support import call, calls


def test_a_worker_loses_what_its_lead_loses(team, model):
    lead = team.sit("zeta", permissionRules={"allow": ["write"]})
    worker = team.spawn("zeta/scribe")
    lead.call("session.options.update", permissionRules={"deny": ["write"]}, excludedTools=["bash"])
    team.restart()

    model.script(calls(call("create", path="made", file_text="")))
    team.send("zeta/scribe", "Write.")
    team.wait_until_read("zeta/scribe", 1)
    assert team.client.view(worker).verdicts() == ["denied"]
    assert "bash" not in model.requests[-1].tools and "view" in model.requests[-1].tools


def test_a_worker_does_not_gain_what_its_lead_gains(team, model):
    lead = team.sit("zeta", excludedTools=["bash"])
    team.spawn("zeta/scribe")
    lead.call("session.options.update", excludedTools=[])
    team.send("zeta/scribe", "Hello.")
    team.wait_until_read("zeta/scribe", 1)
    assert "bash" not in model.requests[-1].tools
