"""`tenuto seats`, and `/handoff` as a prompt."""

from support.team import Team


def test_mail_waits_for_a_server_and_is_shown_as_mail(tenuto, launch, model):
    team = Team(launch)
    team.server.kill()
    assert "`tenuto serve`" in tenuto("seats", "send", "zeta", "Hello \x1b[2J.").err
    assert r"Hello \u{1b}[2J." in tenuto("seats", "mail").out
    assert not model.requests
    team.start()
    team.wait_until_read("zeta", 1)
    assert "mail from a client\n" in tenuto("sessions", "show", team.session("zeta").id).out


def test_a_worker_is_spawned_updated_and_despawned(tenuto, launch, model):
    team = Team(launch)
    tenuto("seats", "spawn", "zeta/tester", "Test.", "--kick", "Begin.")
    team.wait_until_read("zeta/tester", 1)
    tenuto("seats", "update", "zeta/tester", "Test more.")
    assert tenuto.lines("seats", "list", "zeta", "--json")[-1]["charter"] == "Test more."
    tenuto("seats", "despawn", "zeta/tester")
    assert "zeta/tester" in tenuto("seats", "send", "zeta/tester", "Hello?", code=1).err


def test_handoff_ends_and_prints_nothing(tenuto, model):
    assert tenuto("chat", stdin=b"One.\n/handoff\nTwo.\n").out == "echo: One.\necho: Two.\n"
    session = tenuto.only_session()
    assert tenuto("run", "--resume", session, "/handoff").out == ""
    assert [event["type"] for event in tenuto.lines("sessions", "export", session)].count("session.handoff") == 2
