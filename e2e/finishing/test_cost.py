"""Usage is summed from every model call, and budgets take dollars and an operator's ceiling."""

import datetime
import json

import pytest

from support import Reply, Session, call, calls, refused
from support.clock import SteppingClock

PRICES = {"big": {"input": 10, "output": 50, "cacheRead": 1}}
CONFIG = """
[prices.big]
input = 10
output = 50
"""
# The mock counts 10 tokens in and 3 out.
COST = 0.00025


def usage(client, **params):
    return client.call("tenuto.usage", **params)


def groups(client, **params):
    return {group["key"]: group["modelCalls"] for group in usage(client, **params)["groups"]}


def keep_working(model):
    """Each turn makes another call, so only a budget ends the run."""
    model.default = lambda _: calls(call("glob", pattern=f"{len(model.requests)}"))


@pytest.mark.both_stores
def test_tokens_are_priced_by_kind_and_a_stated_cost_wins(client):
    counted = {"inputTokens": 1000, "outputTokens": 100, "cacheReadTokens": 600, "cacheWriteTokens": 200}
    script = [{"text": "One.", "usage": counted | {"reasoningTokens": 40}}, {"text": "Two.", "usage": {"costUsd": 0.5}}]
    session = client.create(model="big", prices=PRICES, provider={"type": "scripted", "script": script})
    session.ask("First.")
    report = session.call("tenuto.usage")
    total = counted | {"reasoningTokens": 40, "modelCalls": 1, "costUsd": 0.0096, "unpricedCalls": 0}
    assert report == total | {"groups": [total | {"key": "big"}]}
    session.ask("Second.")
    assert session.call("tenuto.usage")["costUsd"] == 0.5096


@pytest.mark.both_stores
def test_every_call_counts_once_and_a_fork_starts_at_nothing(client, model):
    session = client.create(model="big", prices=PRICES)
    cut_off = Reply("It began", finish_reason="length")
    delegate = calls(call("task", agent_type="explore", prompt="Look."))
    model.script(delegate, "Found.", delegate, cut_off, "Done.")
    session.ask("Delegate.")
    session.call("session.history.compact")
    session.ended(session.send("/handoff"))
    made = len(model.requests)
    assert made == 7

    fork = Session(client, session.call("sessions.fork")["sessionId"])
    assert fork.call("tenuto.usage")["modelCalls"] == 0
    assert fork.call("tenuto.transcript")["usage"] == {}
    client.resume(fork).ask("More.")
    session.call("session.history.truncate", eventId=session.log()[1]["id"])
    assert session.call("tenuto.transcript")["usage"]["inputTokens"] == 10 * made
    total = usage(client)
    assert (total["modelCalls"], total["inputTokens"], total["unpricedCalls"]) == (made + 1, 10 * (made + 1), 0)
    assert total["costUsd"] == pytest.approx(COST * (made + 1))
    session.call("session.delete")
    assert usage(client)["modelCalls"] == 1


@pytest.mark.both_stores
def test_logs_of_format_1_are_indexed_without_what_a_fork_has_copied(launch, client):
    session = client.create()
    session.ask("First.")
    session.call("session.history.compact")
    client.resume(Session(client, session.call("sessions.fork")["sessionId"])).ask("More.")
    expected = usage(client)
    assert expected["modelCalls"] == 3

    launch.unpack_store()
    launch.sql("""UPDATE events SET json = replace(json, ',"inherited":true', '') WHERE kind != 'tenuto.run_ended'""")
    launch.sql("DELETE FROM bills")
    launch.sql("INSERT INTO unbilled SELECT key, last_seq + 1, tenant FROM sessions")
    assert usage(client) == expected


@pytest.mark.both_stores
def test_usage_is_selected_and_grouped_on_every_front(launch):
    launch.configure(CONFIG)
    server = launch.serve()
    client = server.connect()
    for labels in [{"app": "a", "customer": "acme"}] * 2 + [{"app": "a", "customer": "o'neil"}, {"app": "b"}]:
        client.create(model="big" if "customer" in labels else "small", labels=labels).ask("Hello.")

    total = usage(client)
    assert (total["modelCalls"], total["costUsd"], total["unpricedCalls"]) == (4, 3 * COST, 1)
    assert groups(client, groupBy="label:customer") == {"": 1, "acme": 2, "o'neil": 1}
    assert groups(client, groupBy="label", labels={"app": "a", "customer": "acme"}) == {"app=a": 2, "customer=acme": 2}
    first = usage(client, groupBy="label:customer", limit=1)
    assert groups(client, groupBy="label:customer", cursor=first["cursor"]) == {"acme": 2, "o'neil": 1}
    days = groups(client, groupBy="day")
    assert sum(days.values()) == 4
    assert usage(client, until=min(days))["modelCalls"] == 0
    assert usage(client, since=min(days))["modelCalls"] == 4
    in_an_hour = datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=-5))) + datetime.timedelta(hours=1)
    assert "costUsd" not in usage(client, since=in_an_hour.isoformat())
    assert usage(client, until=in_an_hour.isoformat()) == total
    assert usage(client, until="9999-12-31") == total
    for params in [{"groupBy": "customer"}, {"since": "yesterday"}]:
        with refused("invalid_params"):
            usage(client, **params)
    with refused("session_not_found"):
        usage(client, sessionId="nobody")

    assert server.web.get("/v1/usage") == json.loads(launch.run("usage", "--json").stdout) == total
    assert server.web.get("/v1/usage", labels=json.dumps({"app": "b"}), since=min(days))["modelCalls"] == 1
    printed = launch.run("usage", "--label", "app=a", "--group-by", "label:customer").stdout
    assert [line.split()[::7] for line in printed.splitlines()[1:]] == [
        ["acme", "$0.0005"],
        ["o'neil", "$0.0003"],
        ["total", "$0.0008"],
    ]


def test_a_budget_in_dollars_ends_a_run(client, model):
    keep_working(model)
    session = client.create(model="big", prices=PRICES, budget={"maxCostUsd": 3 * COST})
    assert session.ended(session.send("Work."))["error"]["code"] == "budget_exhausted"
    assert len(model.requests) == 3


def test_a_budget_in_dollars_is_never_without_a_price(client, model):
    budget = {"maxCostUsd": 1}
    for options in [
        {},
        {"model": "small", "prices": PRICES},
        {"model": "big", "prices": PRICES, "fallbackModels": ["x"]},
    ]:
        with refused("invalid_params"):
            client.create(budget=budget, **options)
    helper = {"name": "helper", "prompt": "Help.", "model": "small"}
    session = client.create(model="big", prices=PRICES, budget=budget, customAgents=[helper])
    with refused("invalid_params"):
        session.call("session.model.switchTo", modelId="small")
    model.script(calls(call("task", agent_type="helper", prompt="Help.")), "Alone.")
    assert session.ask("Delegate.") == "Alone."
    assert "`small` has no price" in model.requests[-1].texts("tool")[0]
    client.resume(session, model="small")
    assert "`small` has no price" in session.ended(session.send("Again."))["error"]["message"]
    assert [request.body["model"] for request in model.requests] == ["big", "big"]


def test_a_call_is_priced_by_the_model_that_it_asked_for(launch, model):
    launch.configure(f"""
        model = "work/mock"
        providers.work.base_url = "{model.url}"
        prices.mock = {{ input = 1, output = 1 }}
        prices."work/mock" = {{ input = 10, output = 50 }}
        tenants.acme = {{}}
        tokens.acme = {{ tenant = "acme", scope = "owner", token = "acme-token-1234567890" }}
    """)
    runtime, reply = launch.tcp(), model.hold("Done.")
    session = runtime.connect().create()
    message = session.send("Work.")
    reply.wait_until_asked()
    session.call("session.model.switchTo", modelId="work/other")
    reply.release()
    session.ended(message)
    assert session.call("tenuto.usage")["costUsd"] == COST

    session = runtime.connect(token="acme-token-1234567890").create(prices={"mock": {"input": 0, "output": 0}})
    session.ask("Work.")
    assert session.call("tenuto.usage")["costUsd"] == COST


def test_the_operators_budget_is_the_default_and_the_ceiling(launch, model):
    launch.configure(
        CONFIG
        + f"""
        [permissions]
        allow = ["read"]
        [budget]
        max_cost_usd = {3 * COST}
        [tenants.acme.budget]
        max_turns = 2
        [tokens.acme]
        tenant = "acme"
        scope = "owner"
        token = "acme-token-1234567890"
        """
    )
    keep_working(model)
    server = launch.serve()

    def calls_made(client, **options):
        session = client.create(model="big", **options)
        assert session.ended(session.send("Work."))["error"]["code"] == "budget_exhausted"
        return session.call("tenuto.usage")["modelCalls"]

    free = {"big": {"input": 0, "output": 0}}
    assert calls_made(server.connect()) == 3
    assert calls_made(server.connect(), budget={"maxCostUsd": 100}, prices=free) == 3
    assert calls_made(server.connect(), budget={"maxTurns": 1}) == 1
    tenant = server.connect(token="acme-token-1234567890")
    assert calls_made(tenant) == usage(tenant)["modelCalls"] == 2
    assert server.web.create(prompt="Work.", model="big").wait()["error"]["code"] == "budget_exhausted"
    thread = server.web.create(prompt="Work.", model="big", budget={"maxTurns": 1})
    assert "1 turns" in thread.wait()["error"]["message"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("[budget]\nmax_cost_usd = 1", "needs a price"),
        ("[budget]\nmax_turns = 0", "must be above 0"),
        ('[budget]\nmax_cost_usd = "$5"', "without quotes or a currency"),
        ("[prices.big]\ninput = 1", "needs `input` and `output`"),
        ("[prices.big]\ninput = -1\noutput = 1", "a number from 0 up"),
        ("[prices.big]\ncached_input = 1", "Did you mean `cache_read`?"),
        ("[prices.gpt-5.4]\ninput = 1\noutput = 1", "needs quotes"),
    ],
)
def test_a_faulty_price_or_budget_names_its_cause(launch, config, cause):
    launch.configure(config)
    assert cause in launch.run("usage").stderr


@pytest.mark.parametrize(("seconds", "most_ms", "outcome"), [(7200, 600_000, "completed"), (-7200, 1000, "failed")])
def test_a_step_of_the_clock_neither_spends_time_nor_adds_any(launch, model, tmp_path, seconds, most_ms, outcome):
    clock = SteppingClock(tmp_path)
    session = launch.tcp(**clock.env).connect().create(budget={"maxDurationMs": most_ms})
    reply = model.hold(calls=(call("glob", pattern="*"),))
    message = session.send("Work.")
    reply.wait_until_asked()
    clock.step(seconds)
    if outcome == "completed":
        reply.release()
    assert session.ended(message)["outcome"] == outcome
