"""AG-UI has the tokens, tenants and quotas of every route. Browsers get in only from listed origins."""

import pytest
from tenants.house import House

from support import calls, eventually, refused

PAGE = "https://app.example.com"
PREFLIGHT = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
LOOK = {"name": "look", "description": "Looks."}


def test_a_collaborator_runs_a_thread_and_changes_its_pages_tools(launch, model, open_chat):
    launch.configure('[tokens.page]\nscope = "collaborator"\ntoken = "token-of-page"\n')
    chat = open_chat(launch.serve().web.with_token("token-of-page"))
    for description in ["One view.", "Another view."]:
        assert chat.say("Go.", tools=[LOOK | {"description": description}]).outcome == "success"
        assert description in str(model.requests[-1].body["tools"])


def test_two_tenants_share_nothing_under_one_thread_id(launch, open_chat):
    house = House(launch).open()
    ash, birch = (open_chat(house.web(tenant), "same") for tenant in ["ash", "birch"])
    ash.say("Ours.")
    assert (birch.run().outcome, birch.messages) == ("success", [])
    birch.say("Theirs.")
    assert (ash.run().outcome, ash.texts("user")) == ("success", ["Ours."])


def test_a_run_is_one_request_and_no_quota_refuses_an_answer(launch, model, open_chat):
    web = House(launch).open(ash="requests_per_second = 1").web("ash")
    chat = open_chat(web, tools=[LOOK])
    model.script(calls("look"), "Seen.")
    [pending] = chat.say("Go.").pending
    with refused("quota_exceeded") as error:
        eventually(lambda: not chat.run())
    assert error.value.number == 429
    chat.add("A cat.", "tool", toolCallId=pending).run()
    assert chat.texts()[-1] == "Seen."


def test_only_a_listed_origin_gets_cors(launch):
    assert launch.serve().web.request("OPTIONS", "/v1/ag-ui", headers={"Origin": PAGE, **PREFLIGHT}).status == 403
    launch.configure('origins = ["HTTPS://App.Example.com:443/"]')
    web = launch.serve().web.with_token(None)

    allowed = web.request("OPTIONS", "/v1/ag-ui", headers={"Origin": PAGE, **PREFLIGHT})
    assert (allowed.status, allowed.headers["Access-Control-Allow-Origin"]) == (204, PAGE)
    assert allowed.headers["Access-Control-Allow-Headers"] == "authorization,content-type"
    assert "Access-Control-Allow-Credentials" not in allowed.headers
    tokenless = web.request("POST", "/v1/ag-ui", headers={"Origin": PAGE})
    assert (tokenless.status, tokenless.headers["Access-Control-Allow-Origin"]) == (401, PAGE)

    for origin in ["http://app.example.com", f"{PAGE}:8443", f"{PAGE}.example.org", "null"]:
        for verb in ["OPTIONS", "POST"]:
            response = web.request(verb, "/v1/ag-ui", headers={"Origin": origin, **PREFLIGHT})
            assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (403, None)


@pytest.mark.parametrize("origin", ["*", "https://*.example.com", "app.example.com", f"{PAGE}/chat", "null"])
def test_what_is_no_origin_is_refused_at_the_start(launch, origin):
    launch.configure(f'origins = ["{origin}"]')
    done = launch.run("serve", "--http", "0")
    assert (done.returncode, "`origins` takes sites" in done.stderr) == (1, True)
