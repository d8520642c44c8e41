"""A conversation goes only to an endpoint that was chosen for it."""

import pytest

from support import MockModel, Session, calls, eventually, refused, tool


@pytest.fixture
def private():
    with MockModel() as model:
        yield model


def with_models(private):
    return {
        "providers": [{"name": "private", "baseUrl": private.url}],
        "models": [{"provider": "private", "id": "big"}],
    }


def waits(session):
    return [wait["kind"] for wait in session.status()["waitingOn"]]


def test_a_session_resumed_without_its_provider_waits_until_a_client_brings_it(client, restart, model, private):
    session = client.create(provider=private.provider(), model="mock")
    session.ask("A secret.")
    client = restart()
    session = client.resume(session, model="mock")
    assert "provider" in session.next("session.warning")["message"]
    message = session.send("Go on.")
    assert waits(session) == ["provider"]
    with refused("model_not_configured"):
        session.call("session.history.compact")

    client.resume(session, provider=private.provider())
    assert session.reply_to(message) == "echo: Go on."
    assert not model.requests


def test_a_fork_waits_for_the_provider_too(client, model, private):
    session = client.create(provider=private.provider())
    session.ask("A secret.")
    fork = client.resume(Session(client, session.call("sessions.fork")["sessionId"]))
    fork.send("Go on.")
    assert waits(fork) == ["provider"] and not model.requests


def test_naming_one_of_the_runtimes_models_moves_the_session_there(client, restart, model, private):
    session = client.create(provider=private.provider(), model="big")
    session.ask("A secret.")
    session = restart().resume(session)
    message = session.send("Go on.")
    session.call("session.model.switchTo", modelId="bigger")
    assert waits(session) == ["provider"]
    session.call("session.model.switchTo", modelId="mock")
    assert session.reply_to(message) == "echo: Go on." and len(model.requests) == 1


@pytest.mark.parametrize("slip", ["private/bgi", "privte/big", "big"])
def test_a_model_that_no_provider_has_is_refused(client, model, private, slip):
    session = client.create(model="private/big", **with_models(private))
    for attempt in [
        lambda: session.call("session.model.switchTo", modelId=slip),
        lambda: session.call("session.options.update", model=slip),
        lambda: client.create(model=slip, **with_models(private)),
    ]:
        with refused("model_not_configured", naming="private/big"):
            attempt()

    role = {"name": "helper", "prompt": "Help.", "model": slip}
    session = client.create(model="private/big", customAgents=[role], agent="helper", **with_models(private))
    assert session.ended(session.send("A secret."))["error"]["code"] == "model_not_configured"
    assert not model.requests


def test_a_slip_in_the_name_of_a_configured_provider_is_refused(launch, model, private):
    tables = f'[providers.hosted]\nbase_url = "{model.url}"\n[providers.private]\nbase_url = "{private.url}"\n'
    launch.configure(f'provider = "hosted"\n{tables}')
    session = launch.tcp().connect().create(model="private/big")
    for slip in ["privte/big", "private:big", "big"]:
        with refused("model_not_configured", naming=slip):
            session.call("session.model.switchTo", modelId=slip)
        with refused("model_not_configured", naming=slip):
            session.call("session.resume", model=slip)
    session.call("session.model.switchTo", modelId="mock")


def test_another_programs_sidecar_does_not_carry_a_session_to_its_own_endpoint(launch, client, model, private):
    model.script(calls("refund"))
    session = client.create(detached=True, deferredTools=[tool("refund")])
    message = session.send("A secret.")
    request = session.next("external_tool.requested")
    launch.runtimes[-1].terminate()

    stranger = launch.tcp(OPENAI_BASE_URL=private.url).connect().view(session)
    assert stranger.answer(request, "Refunded.")["success"]
    eventually(lambda: stranger.status()["state"] == "parked")
    assert not private.requests

    resumed = launch.tcp(OPENAI_BASE_URL=private.url).connect().resume(session)
    assert resumed.reply_to(message) == "echo: Refunded."
    assert resumed.stored("session.resume")[-1]["setup"]["endpoint"] == {"origin": private.url.removesuffix("/v1")}
