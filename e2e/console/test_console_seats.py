"""Seats and their mail in the console."""

from playwright.sync_api import expect

from support import call, calls
from support.team import Team


def test_seats_and_their_mail_are_shown_live_and_as_text(launch, model, open_console):
    team = Team(launch)
    console = open_console(team.server.web).sign_in()
    console.page.get_by_text("Seats and mail").click()
    seats, mail = (console.page.get_by_role("list", name=it).get_by_role("listitem") for it in ["Seats", "Mail"])
    expect(seats).to_have_text(["zeta/lead Sleeping", "beta/lead Sleeping"])
    seats.first.click()

    worker, reply = team.spawn("zeta/tester", "Test <b>it</b>."), model.hold()
    expect(seats.last).to_contain_text("Test <b>it</b>.")
    team.send("zeta", "<script>one</script>", worker)
    reply.wait_until_asked()
    team.send("zeta", "two")
    expect(seats.first).to_have_text("zeta/lead Running 1 unread")
    expect(mail.locator("summary")).to_have_text(["a client → zeta/lead Queued", "zeta/tester → zeta/lead Delivered"])
    mail.last.locator("summary").click()

    seats.first.get_by_role("link").click()
    expect(console.transcript.get_by_role("listitem").filter(has_text="Mail from")).to_have_text(
        ["Mail from zeta/tester<script>one</script>", "Mail from a clienttwoQueued"]
    )
    reply.release()
    expect(mail.first).to_contain_text("Delivered")
    expect(mail.last.get_by_text("<script>one</script>")).to_be_visible()
    team.call("despawn", "zeta/tester")
    expect(seats).to_have_count(2)

    console.message.fill("/handoff")
    console.message.press("Enter")
    expect(console.entries).to_contain_text(["/handoff", "Handed off."])
    expect(console.transcript).not_to_contain_text("Discarded")
    expect(console.state).to_have_text("Idle")

    model.script(calls(call("bash", command="rm -r build")))
    team.send("zeta", "Clean up.")
    expect(console.card("bash")).to_be_visible()
    team.session("zeta").wait_until_parked()
    expect(seats.first).to_have_text("zeta/lead Waiting")
