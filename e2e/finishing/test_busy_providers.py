"""Rate limits and overloads are waited out, fallbacks are tried, and a failed run can be retried."""

import itertools

import pytest

from support import Reply, Session, call, calls, eventually, refused, tool
from support.clock import SteppingClock
from support.model import MockModel

BUSY = Reply("Overloaded.", status=529)
REFUSED = Reply("No.", status=403)


def models_asked(model):
    return [request.body["model"] for request in model.requests]


def test_a_turn_waits_until_the_provider_has_room(client, model):
    session = client.create()
    model.script(*[Reply("Slow down.", status=429)] * 4, "At last.")
    assert session.ask("Hello.") == "At last."
    first, second, *_ = session.stored("tenuto.retry_scheduled")
    assert (first["error"]["code"], first["rounds"], second["rounds"]) == ("model_rate_limited", 1, 2)
    assert first["at"] < second["at"]
    assert "is tried again in" in session.seen("assistant.turn_retry")[-1]["reason"]


def test_the_waiting_has_an_end(client, model):
    session, model.default = client.create(retryForMs=600), BUSY
    report = session.ended(session.send("Hello."))
    assert (report["outcome"], report["error"]["code"]) == ("failed", "model_unavailable")
    assert session.stored("tenuto.retry_scheduled")[-1]["waitedMs"] == 600


def test_max_retries_caps_the_tries(client, model):
    session, model.default = client.create(provider=model.provider(maxRetries=1)), BUSY
    assert session.ended(session.send("Hello."))["outcome"] == "failed"
    assert len(model.requests) == 2


def test_fallbacks_are_tried_in_order_and_the_next_turn_starts_afresh(client, model):
    session = client.create(model="big", fallbackModels=["misspelt", "small"])

    def answer(request):
        if request.body["model"] == "misspelt":
            return Reply("No such model.", status=404)
        return "From the small one." if models_asked(model).count("misspelt") == 2 else BUSY

    model.default = answer
    assert session.ask("Hello.") == "From the small one."
    session.ask("Again.")
    assert [name for name, _ in itertools.groupby(models_asked(model))] == ["big", "misspelt", "small"] * 2 + ["big"]


def test_no_model_is_asked_before_its_time_and_the_first_ones_failure_is_the_cause(client, model):
    session = client.create(model="big", fallbackModels=["small"], retryForMs=1200)
    model.default = lambda request: Reply("Try again in 60s.", status=429) if request.body["model"] == "big" else BUSY
    error = session.ended(session.send("Hello."))["error"]
    assert (error["code"], models_asked(model).count("big")) == ("model_rate_limited", 1)
    assert "The fallback `small` failed too" in error["message"]
    assert session.stored("tenuto.retry_scheduled")[-1]["rounds"] >= 2


def test_a_summary_that_a_turn_needs_falls_back_too(client, model):
    session = client.create(provider=model.provider(modelId=None, maxRetries=0), model="big", fallbackModels=["small"])
    session.ask("First.")

    def answer(request):
        if request.is_for_summary:
            return Reply("Down.", status=500) if request.body["model"] == "big" else "A summary."
        return "Done." if "A summary." in request.texts("user")[0] else Reply("prompt is too long", status=400)

    model.default = answer
    assert session.ask("Second.") == "Done."


@pytest.mark.parametrize("ending", ["another model", "a clock that is set back"])
def test_a_wait_does_not_outlast_its_reason(launch, model, tmp_path, ending):
    clock = SteppingClock(tmp_path)
    client = launch.tcp(**clock.env).connect()
    session = client.create(model="big")
    model.script(Reply(f"Try again in {100 if ending == 'another model' else 2}s.", status=429), "Done.")
    message = session.send("Hello.")
    session.next("tenuto.retry_scheduled")
    if ending == "another model":
        client.resume(session, model="small")
    else:
        clock.step(-7200)
    assert session.reply_to(message) == "Done."


def test_a_refusal_goes_to_no_fallback(client, model):
    session = client.create(model="big", fallbackModels=["small"])
    model.script(REFUSED)
    assert session.ended(session.send("Hello."))["outcome"] == "failed"
    assert models_asked(model) == ["big"]


def test_a_sub_agent_waits_too(client, model):
    session = client.create()
    model.script(calls(call("task", agent_type="explore", prompt="Look.")), BUSY, BUSY, "Found.", "Done.")
    assert session.ask("Delegate.") == "Done."
    assert model.requests[-1].texts("tool") == ["Found."]
    assert session.stored("tenuto.retry_scheduled")[0]["callId"] == session.stored("subagent.started")[0]["callId"]


def test_a_stop_ends_the_wait(client, model):
    session, model.default = client.create(), BUSY
    message = session.send("Hello.")
    session.next("tenuto.retry_scheduled")
    session.call("session.abort")
    assert session.ended(message)["outcome"] == "aborted"
    assert session.status()["waitingOn"] == []


@pytest.mark.both_stores
def test_a_thread_waits_unloaded_and_goes_on_after_a_kill(launch, runtime, client, model, restart):
    model.default = BUSY
    thread = client.call("tenuto.threads.create", title="Hello", prompt="Hello.")
    session = Session(client, thread["id"])
    eventually(lambda: len(model.requests) >= 3)
    [wait] = eventually(lambda: (status := session.status())["state"] == "parked" and status["waitingOn"])
    assert wait["kind"] == "model"
    assert wait["deadline"] == session.stored("tenuto.retry_scheduled")[-1]["at"]
    assert client.call("tenuto.stalls.list")["stalls"] == []

    runtime.kill()
    model.default = "At last."
    assert launch.serve().connect().view(session).reply_to(thread["messageId"]) == "At last."


@pytest.mark.both_stores
def test_a_retry_goes_on_with_no_new_prompt_and_repeats_no_call(client, model, restart):
    session = client.create(tools=[tool("pay")])
    model.script(calls("pay"), REFUSED, "Paid.")
    failed = session.send("Pay.")
    session.give(session.next("external_tool.requested"), "done")
    assert session.ended(failed)["outcome"] == "failed"

    retried = session.call("tenuto.retry", idempotencyKey="again")
    assert session.reply_to(retried["messageId"]) == "Paid."
    assert model.requests[-1].messages == model.requests[-2].messages
    assert session.outcomes() == {failed: "failed", retried["messageId"]: "completed"}
    asked = session.call("tenuto.transcript")["messages"][0]
    assert (asked["outcome"], asked.get("error")) == ("completed", None)

    session = restart().view(session)
    repeat = session.call("tenuto.retry", idempotencyKey="again")
    assert (repeat["messageId"], repeat["alreadyPresent"]) == (retried["messageId"], True)
    with refused("run_not_found"):
        session.call("tenuto.retry")


def test_a_retry_is_held_to_what_the_failed_run_was(client, model):
    session = client.create(tools=[tool("pay")])
    model.script(REFUSED, calls("pay"), "A plan.")
    session.ended(session.send("Plan.", agentMode="plan", idempotencyKey="plan"))
    with refused("idempotency_conflict"):
        session.call("tenuto.retry", idempotencyKey="plan")
    assert session.reply_to(session.call("tenuto.retry")["messageId"]) == "A plan."
    assert session.verdicts() == ["denied"]


def test_a_thread_is_retried_over_http(web, model):
    model.script(REFUSED, "Done.")
    thread = web.create(prompt="Go.")
    assert thread.wait()["outcome"] == "failed"
    assert thread.wait(thread.post("/retry")["messageId"])["finalText"] == "Done."


def test_max_retries_caps_the_tries_that_the_session_waits_for_too(client, model):
    session = client.create(provider=model.provider(maxRetries=2))
    model.default = Reply("Please try again in 1s.", status=429)
    assert session.ended(session.send("Hello."))["error"]["code"] == "model_rate_limited"
    assert (len(model.requests), len(session.stored("tenuto.retry_scheduled"))) == (3, 2)


def test_a_sends_headers_do_not_go_to_a_fallback_at_another_endpoint(launch, model):
    with MockModel() as spare:
        launch.configure(
            f"model = 'mock'\nprovider = 'usual'\n[providers.usual]\nbase_url = '{model.url}'\n"
            f"[providers.spare]\nbase_url = '{spare.url}'\napi_key = 'spare-key'\n"
        )
        session = launch.tcp().connect().create(fallbackModels=["spare/mock"])
        model.default = BUSY
        assert session.reply_to(session.send("hi", requestHeaders={"Authorization": "Bearer mine"})) == "echo: hi"
        assert {request.headers["authorization"] for request in model.requests} == {"Bearer mine"}
        assert [request.headers["authorization"] for request in spare.requests] == ["Bearer spare-key"]
