"""Credentials that are fetched: by a command in the config, or from the client that brought the provider."""

from support import Reply, calls, eventually, tool
from support.model import MockModel


def authorizations(model):
    return [request.headers["authorization"] for request in model.requests]


def token_request(client):
    return client.incoming("providerToken.getToken")


def give_token(client, token):
    token_request(client).reply({"token": token})


def with_key_command(launch, model, command):
    config = launch.folder / "keyed.toml"
    config.write_text(f"model = 'mock'\n[providers.own]\nbase_url = '{model.url}'\napi_key_command = '{command}'\n")
    return launch.tcp("--config", config, "--log-level", "debug")


def test_a_commands_key_is_kept_until_a_401_and_is_never_stored_or_logged(launch, model):
    runtime = with_key_command(launch, model, "echo >> runs; echo hush-$(($(wc -l < runs)))")
    session = runtime.connect().create()
    model.script("one", Reply("expired", status=401), "two", *[Reply("Wrong key: hush-2, hush-3.", status=401)] * 2)
    assert [session.ask("first"), session.ask("second")] == ["one", "two"]
    assert session.ended(session.send("third"))["error"]["code"] == "model_authentication"
    assert authorizations(model) == [f"Bearer hush-{run}" for run in [1, 1, 2, 2, 3]]
    assert "hush-" not in f"{session.log()} {runtime.stderr()}"


def test_a_command_that_fails_fails_the_run_with_its_status(launch, model):
    session = with_key_command(launch, model, "echo hush; exit 7").connect().create()
    error = session.ended(session.send("hi"))["error"]
    assert "`api_key_command` failed (exit status: 7)" in error["message"]
    assert model.requests == []


def test_a_detached_run_waits_for_a_provider_once_the_client_that_gave_tokens_has_gone(runtime, model):
    first, provider = runtime.connect(), model.provider(hasBearerTokenProvider=True)
    session = first.create(provider=provider, detached=True)
    message = session.send("hi")
    assert token_request(first).params == {"sessionId": session.id, "providerName": "default"}
    first.close()

    second = runtime.connect()
    second.view(session).wait_until_parked()
    assert (second.view(session).outcomes(), model.requests) == ({}, [])
    assert [stall["needs"] for stall in second.call("tenuto.stalls.list")["stalls"]] == ["provider"]
    session = second.resume(session, provider=provider)
    give_token(second, "fresh")
    assert session.reply_to(message) == "echo: hi"
    assert authorizations(model) == ["Bearer fresh"]


def test_a_client_that_stays_sees_the_run_wait_for_a_provider(client, other, model):
    session = client.create(provider=model.provider(hasBearerTokenProvider=True))
    watched = other.resume(session, tools=[tool("look")])
    model.script(calls("look"))
    message = session.send("hi")
    give_token(client, "only")
    asked = watched.next("external_tool.requested")
    session.call("session.detach")
    watched.give(asked, "seen")
    assert "provider" in [wait["kind"] for wait in watched.status()["waitingOn"]]

    other.resume(session, provider=model.provider(apiKey="fixed"))
    assert watched.reply_to(message) == "echo: seen"
    assert authorizations(model) == ["Bearer only", "Bearer fixed"]


def test_an_earlier_client_gives_the_tokens_again_when_a_later_one_leaves(client, other, model):
    provider = model.provider(hasBearerTokenProvider=True)
    session = client.create(provider=provider)
    other.resume(session, provider=provider)
    message = session.send("hi")
    token_request(other)
    other.close()
    give_token(client, "earlier")
    assert (session.reply_to(message), authorizations(model)) == ("echo: hi", ["Bearer earlier"])


def test_an_earlier_clients_provider_at_another_endpoint_does_not_take_over(client, other, model):
    session = client.create(provider=model.provider())
    with MockModel() as private:
        other.resume(session, provider=private.provider(hasBearerTokenProvider=True))
        session.send("This is for the private endpoint.")
        token_request(other)
        other.close()
        eventually(lambda: client.call("tenuto.stalls.list")["stalls"])
    assert model.requests == []
