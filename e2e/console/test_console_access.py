"""Signing in to the console, and what each token is offered."""

import pytest
from playwright.sync_api import expect

from support import TOKEN, call, calls, refused, tool


def test_the_token_is_asked_for_kept_by_the_tab_and_asked_for_again(launch, server, web, open_console):
    console = open_console(web, web.create())
    expect(console.token).to_be_focused()
    console.page.keyboard.type("wrong\n")
    expect(console.alert("does not know this token")).to_be_visible()
    console.sign_in(f" {TOKEN} ").page.reload()
    console.message.fill("Not sent yet")
    assert console.page.context.storage_state() == {"cookies": [], "origins": []}

    server.kill()
    launch.serve(http=web.port, TENUTO_TOKEN="another-token")
    expect(console.alert("no longer accepts")).to_be_visible()
    expect(console.threads).to_have_count(0)
    expect(console.sign_in("another-token").message).to_have_value("Not sent yet")

    console.button("Sign out").click()
    expect(console.token).to_be_visible()
    assert console.page.evaluate("sessionStorage.length") == 0


@pytest.mark.timeout(300)
def test_ten_tabs_are_all_live_with_one_sign_in_and_sign_out_together(web, asking, open_console):
    threads = [web.create(f"Thread {number}") for number in range(10)]
    tabs = [open_console(web, threads[0])]
    tabs.append(open_console(web, threads[1], beside=tabs[0]))
    expect(tabs[1].token).to_be_visible()
    tabs[0].sign_in()
    tabs += [open_console(web, thread, beside=tabs[0]) for thread in threads[2:]]
    for number, tab in enumerate(tabs):
        tab.message.fill(f"From {number}")
        tab.message.press("Enter")
        expect(tab.replies).to_have_text([f"echo: From {number}"])
    asking("pay")
    for number, tab in enumerate(tabs):
        expect(tab.page).to_have_title(f"(1) Thread {number} · Tenuto")
        expect(tab.connection).to_have_text("Live")
    # A settled card stays only under the pointer.
    tabs[0].card("pay").hover()
    tabs[9].click("Deny")
    expect(tabs[0].verdict(tabs[0].card("pay"))).to_have_text("Denied by console")

    for tab in tabs[2:]:
        tab.page.close()
    tabs[0].button("Sign out").click()
    expect(tabs[1].token).to_be_visible()


def test_a_page_that_cannot_read_says_so_and_claims_nothing(web, open_console):
    console = open_console(web).sign_in()
    expect(console.inbox.get_by_text("Nothing is waiting")).to_be_visible()
    console.page.route("**/v1/requests?*", lambda route: route.abort())
    web.create()
    expect(console.connection).to_contain_text("Not live")
    expect(console.inbox.get_by_text("Nothing is waiting")).to_be_hidden()
    console.page.unroute("**/v1/requests?*")
    expect(console.connection).to_have_text("Live")


def test_behind_a_proxy_that_passes_no_websocket_the_streams_come_over_http(web, open_console):
    thread = web.create()
    console = open_console(web, thread)
    # The server turns away a WebSocket at any other path, as such a proxy would at every one.
    console.page.add_init_script("WebSocket = class extends WebSocket { constructor(url) { super(`${url}/no`); } }")
    console.page.reload()
    console.sign_in()
    expect(console.state).to_have_text("Idle")
    thread.send("hello")
    expect(console.replies).to_have_text(["echo: hello"])
    assert f"{web.url}/v1/events?cursor=now&changes=true" in [request.url for request in console.requests]


def test_the_pages_own_routes_need_a_token_and_its_own_site(web, open_console):
    with refused("authentication_required"):
        web.with_token(None).post("/console/render", jobs=[])
    with refused("invalid_params"):
        web.post("/console/render", jobs=[{"markdown": ""}] * 101)
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ=="}
    with refused("foreign_origin"):
        web.request("GET", "/console/socket", headers=upgrade | {"Origin": "http://other.test"}).result()
    ask = """(first) => new Promise((answered) => {
        const socket = new WebSocket(`ws://${location.host}/console/socket`);
        socket.onopen = () => socket.send(first);
        socket.onmessage = ({ data }) => answered(data);
    })"""
    page = open_console(web).page
    assert "authentication_required" in page.evaluate(ask, '{"params": {}}')
    assert "authentication_failed" in page.evaluate(ask, '{"token": "wrong", "params": {}}')
    assert "invalid_params" in page.evaluate(ask, "not JSON")


def test_a_server_without_tokens_asks_for_none(launch, open_console):
    console = open_console(launch.serve("--no-auth", TENUTO_TOKEN=None).web)
    expect(console.button("New thread")).to_be_visible()
    expect(console.token).to_be_hidden()
    expect(console.button("Sign out")).to_be_hidden()


def test_a_viewer_and_a_read_only_server_offer_no_way_to_write(launch, model, open_console):
    launch.configure('[tokens.wall]\nscope = "viewer"\ntoken = "the-token-of-a-viewer"')
    server = launch.serve()
    model.script(calls("pay", "look", call("ask_user", question="Which?", choices=["red"])))
    thread = server.web.create(prompt="go", tools=[tool("pay", asks=True), tool("look")])
    viewer = open_console(server.web, thread).sign_in("the-token-of-a-viewer")
    owner = open_console(server.web, thread).sign_in()
    expect(owner.button("Approve", owner.inbox)).to_be_visible()

    def expect_only_reading(console, grant):
        expect(console.page.get_by_role("banner")).to_contain_text(grant)
        expect(console.card("pay")).to_be_visible()
        expect(console.transcript).to_contain_text("Needs approval")
        expect(console.page.get_by_role("button")).to_have_text(["Skip to the inbox", "Sign out", "Clear settled"])
        expect(console.page.get_by_role("textbox")).to_have_count(2)
        for card in (console.card("Question"), console.card_in_thread("Question")):
            expect(card.get_by_role("textbox")).not_to_be_editable()
            expect(card.get_by_role("radio")).to_be_disabled()

    expect_only_reading(viewer, "wall · viewer")
    server.kill()
    launch.serve("--read-only", http=server.web.port)
    expect_only_reading(owner, "read-only")
