"""Secrets stay out of everything, and sessions out of each other."""

import json

from support import TOKEN, Reply, call, calls, refused, tool


def test_no_secret_reaches_the_store_the_log_an_event_or_an_error(launch, model):
    runtime = launch.tcp("--log-level", "all")
    client = runtime.connect()
    in_provider = {"apiKey": "secret-key-11", "headers": {"X-Key": "secret-header-22"}, "maxRetries": 0}
    sessions = [
        client.create(provider=model.provider(**in_provider), gitHubToken="secret-github-33"),
        client.create(provider=model.provider(bearerToken="secret-bearer-44", maxRetries=0)),
        client.create(),
    ]
    for session in sessions:
        session.ask("hi", requestHeaders={"X-Request": "secret-request-55"})
        model.script(lambda request: Reply(f"I dislike these headers: {request.headers}", status=400))
        report = session.ended(session.send("again", requestHeaders={"X-Request": "secret-request-55"}))
        assert "I dislike" in report["error"]["message"]
    with refused("invalid_params"):
        client.create(provider=model.provider(apiKey="secret-broken\n-66"))
    with refused("invalid_params"):
        client.create(provider=model.provider(headers="secret-misplaced-77"))
    stranger = runtime.open()
    with refused("authentication_failed"):
        stranger.call("connect", token="secret-guess-88")
    runtime.kill()

    sent = str([request.headers for request in model.requests])
    assert all(secret in sent for secret in ["key-11", "header-22", "bearer-44", "request-55", "runtime-key"])
    for secret in ["secret-", launch.env()["OPENAI_API_KEY"], TOKEN]:
        assert launch.files_holding(secret) == []
        assert secret not in runtime.stderr()
        assert secret not in json.dumps(client.received + stranger.received)


def test_the_runtimes_key_never_goes_to_a_sessions_endpoint(client, model):
    client.create(provider=model.provider()).ask("hi")
    assert "runtime-key" not in str(model.requests[0].headers)


def test_two_sessions_share_no_text_key_tool_event_or_grant(client, other, model):
    def create(owner, name):
        provider = model.provider(apiKey=f"{name}-key")
        return owner.create(provider=provider, tools=[tool(f"{name}_tool", asks=True)], requestPermission=True)

    def reply(request):
        return "Done." if request.texts("tool") else calls(call(request.tools[0], text=request.texts("user")[0]))

    model.default = reply
    amber, birch = create(client, "amber"), create(other, "birch")
    amber.call("session.permissions.setApproveAll", enabled=True)
    messages = amber.send("amber text"), birch.send("birch text")
    dispatched, asked = amber.next("external_tool.requested"), birch.next("permission.requested")
    assert amber.decide(asked)["reason"] == birch.give(dispatched, "stray")["reason"] == "unknown_request"
    birch.decide(asked)
    birch.give(birch.next("external_tool.requested"), "birch result")
    amber.give(dispatched, "amber result")
    assert (amber.reply_to(messages[0]), birch.reply_to(messages[1])) == ("Done.", "Done.")

    mentions = [("amber" in str(request), "birch" in str(request)) for request in model.requests]
    assert sorted(mentions) == [(False, True)] * 2 + [(True, False)] * 2
    assert "birch" not in json.dumps([client.received, amber.log()])
    assert "amber" not in json.dumps([other.received, birch.log()])
