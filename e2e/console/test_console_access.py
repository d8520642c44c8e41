"""Signing in to the console, and what each token is offered."""

from playwright.sync_api import expect

from support import TOKEN, calls, tool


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


def test_a_server_without_tokens_asks_for_none(launch, open_console):
    console = open_console(launch.serve("--no-auth", TENUTO_TOKEN=None).web)
    expect(console.button("New thread")).to_be_visible()
    expect(console.token).to_be_hidden()
    expect(console.button("Sign out")).to_be_hidden()


def test_a_viewer_and_a_read_only_server_offer_no_way_to_write(launch, model, open_console):
    launch.configure('[tokens.wall]\nscope = "viewer"\ntoken = "the-token-of-a-viewer"')
    server = launch.serve()
    model.script(calls("pay", "look"))
    thread = server.web.create(prompt="go", tools=[tool("pay", asks=True), tool("look")])
    viewer = open_console(server.web, thread).sign_in("the-token-of-a-viewer")
    owner = open_console(server.web, thread).sign_in()
    expect(owner.button("Approve")).to_be_visible()

    def expect_only_reading(console, grant):
        expect(console.page.get_by_role("banner")).to_contain_text(grant)
        expect(console.card("pay")).to_be_visible()
        expect(console.transcript).to_contain_text("Needs approval")
        expect(console.page.get_by_role("button")).to_have_text(["Skip to the inbox", "Sign out", "Clear settled"])
        expect(console.page.get_by_role("textbox")).to_have_count(0)

    expect_only_reading(viewer, "wall · viewer")
    server.kill()
    launch.serve("--read-only", http=server.web.port)
    expect_only_reading(owner, "read-only")
