"""Where model calls go, and how they fail."""

import socket

import pytest

from support import MockModel, Reply

NO_ENDPOINT = {"OPENAI_BASE_URL": None, "OPENAI_API_KEY": None, "TENUTO_MODEL": None}


def config(model, name):
    return f'provider = "own"\nmodel = "{name}"\n[providers.own]\nbase_url = "{model.url}"\n'


def failure_of(session):
    """Sends a message that must fail, and checks that this is told once, and followed by idle."""
    message = session.send("hi")
    session.next("session.idle")
    (error,) = session.stored("session.error")
    assert session.outcomes() == {message: "failed"}
    assert session.ended(message)["error"]["code"] == error["errorCode"]
    assert session.status()["state"] == "idle"
    return error


def test_a_provider_comes_before_the_config_and_that_before_the_environment(launch, model, tmp_path):
    with MockModel() as configured, MockModel() as own:
        (tmp_path / "named.toml").write_text(config(configured, "from-config"))
        client = launch.tcp("--config", tmp_path / "named.toml").connect()
        client.create().ask("to the config")
        client.create(provider=own.provider()).ask("to the provider")
        assert [(it.body["model"], it.texts("user")) for it in configured.requests] == [
            ("from-config", ["to the config"])
        ]
        assert [request.texts("user") for request in own.requests] == [["to the provider"]]
    assert model.requests == []


def test_the_config_is_read_from_the_state_folder_and_never_from_the_working_directory(launch, model):
    (launch.folder / "tenuto.toml").write_text(config(model, "from-a-stranger"))
    launch.tcp().connect().create().ask("hi")
    (launch.home / "tenuto.toml").write_text(config(model, "from-the-operator"))
    launch.tcp().connect().create().ask("hi")
    assert [request.body["model"] for request in model.requests] == ["mock", "from-the-operator"]


def test_the_sdks_default_endpoint_gets_the_named_token_and_its_first_model(launch, model):
    variables = NO_ENDPOINT | {"COPILOT_API_URL": model.url, "NAMED_TOKEN": "sdk-token"}
    _, client = launch.stdio("--auth-token-env", "NAMED_TOKEN", **variables)
    client.create().ask("hi")
    (request,) = model.requests
    assert (request.headers["authorization"], request.body["model"]) == ("Bearer sdk-token", "mock")


def test_without_an_endpoint_the_error_says_how_to_set_one(launch):
    error = failure_of(launch.tcp(**NO_ENDPOINT).connect().create())
    assert error["errorCode"] == "model_not_configured"
    assert "OPENAI_BASE_URL" in error["message"]


@pytest.mark.parametrize(
    ("status", "code"),
    [(400, "model_rejected"), (401, "model_authentication"), (429, "model_rate_limited"), (503, "model_unavailable")],
)
def test_a_refusal_ends_the_run_with_a_typed_error(client, model, status, code):
    session = client.create(provider=model.provider(maxRetries=0))
    model.script(Reply("No.", status=status))
    assert failure_of(session)["errorCode"] == code
    assert session.ask("again") == "echo: again"


def test_a_refused_connection_ends_the_run_with_a_typed_error(client, model):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        session = client.create(provider=model.provider(baseUrl=url, maxRetries=0))
        assert failure_of(session)["errorCode"] == "model_unreachable"


def test_a_passing_fault_is_retried(client, model):
    session = client.create(provider=model.provider(timeouts={"retryWaitMs": 1}))
    model.script(Reply("Busy.", status=503), "Second time lucky.")
    assert session.ask("hi") == "Second time lucky."
    assert len(session.seen("assistant.turn_retry")) == 1


@pytest.mark.parametrize(
    ("stall", "deadline", "code"),
    [
        pytest.param({}, "silenceMs", "model_timeout", id="silence"),
        pytest.param({"keep_alive": True}, "progressMs", "model_timeout", id="only-keep-alives"),
        pytest.param({"status": 503}, "errorBodyMs", "model_unavailable", id="inside-an-error"),
    ],
)
def test_a_deadline_ends_a_stalled_reply_and_closes_its_socket(client, model, stall, deadline, code):
    session = client.create(streaming=True, provider=model.provider(maxRetries=0, timeouts={deadline: 500}))
    reply = model.hold(**stall)
    assert failure_of(session)["errorCode"] == code
    reply.wait_until_dropped()


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_refusal_of_length_in_unknown_words_leads_to_a_compaction(client, model, status):
    def reply(request):
        if len(str(request.messages)) > 32_000:
            return Reply("Das passt nicht.", status=status)
        return "We chatted." if request.is_for_summary else "word " * 1500

    model.default, session = reply, client.create()
    for number in range(9):
        session.ask(f"Tell me story {number}.")
    assert any(end["success"] for end in session.stored("session.compaction_complete"))


def test_a_refusal_of_what_was_said_is_reported_and_leaves_the_history_alone(client, model):
    session = client.create()
    session.ask("word " * 1500)
    model.default = lambda request: Reply("Das passt nicht.", status=400) if "plum" in str(request.messages) else "OK"
    error = session.ended(session.send("plum"))["error"]
    assert (error["code"], "Das passt nicht" in error["message"]) == ("model_rejected", True)
    assert session.stored("session.compaction_start") == []
    assert len(session.stored("tenuto.reply_discarded")) == 2, "both requests that tested the refusal are billed"
