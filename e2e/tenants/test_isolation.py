"""No method or route crosses tenants. The lists come from the runtime, so a new one is tried unasked."""

import json
import re
from urllib.parse import urlencode

import pytest

from support import TOKEN, RpcError, Session, call, calls, refused, tool

from .house import EVERY_GRANT

pytestmark = pytest.mark.both_stores

SECRET = "ash-secret"
ABSENT = "absent-session"
# For the params that no schema can describe well enough to make one up.
VALUES = {
    "token": "token-of-birch",
    "answer": {"kind": "approve-once"},
    "label": "helper",
    "jobId": "job-1",
    "timerId": 1,
    "timeoutMs": 0,
    "waitMs": 0,
    "error": "It failed.",
    "idempotencyKey": "shared-key",
}


class Victim:
    """Ash's session, which has one of everything, and the names by which another tenant might try to reach it."""

    def __init__(self, house, model):
        self.client = client = house.client("ash")
        self.session = session = client.create(
            sessionId="victim-session",
            seat={"workspace": "ash-works", "label": "helper"},
            name=SECRET,
            labels={"label": SECRET},
            tools=[tool("pay", asks=True), tool("look")],
        )
        session.ask(SECRET)
        model.script(calls(call("pay", what=SECRET), call("look", what=SECRET)))
        message = session.send(SECRET, idempotencyKey=VALUES["idempotencyKey"])
        request, dispatched = session.next("permission.requested"), session.next("external_tool.requested")
        client.call("tenuto.seats.send", workspace="ash-works", label="helper", message=SECRET, confirm=True)
        self.names = {
            "sessionId": session.id,
            "messageId": message,
            "requestId": request["requestId"],
            "toolCallId": dispatched["callId"],
            "eventId": session.log()[1]["id"],
            "workspace": "ash-works",
        }
        self.before = self.state()

    def state(self):
        lists = ["session.list", "tenuto.seats.list", "tenuto.seats.mail", "tenuto.requests.list"]
        return self.session.log(), self.session.status(), [self.client.call(method) for method in lists]

    def compare(self, what, attempt):
        """`attempt` must learn of the victim's names just what it learns of names that nobody has."""
        made_up = {name: f"{ABSENT}-{name}" for name in self.names}
        told, told_of_nothing = attempt(self.names), attempt(made_up)
        assert SECRET not in told, f"{what} gave away {told}"
        assert anonymous(told, self.names) == anonymous(told_of_nothing, made_up), f"{what} tells them apart"
        assert "invalid_params" not in told, f"{what} was not put to the test. Add to VALUES: {told}"
        assert self.state() == self.before, f"{what} changed what another tenant has"


def anonymous(text, names):
    for name, value in names.items():
        text = text.replace(value, name)
    return re.sub(r"[0-9a-f-]{36}|\d{4}-\d\d-\d\dT[\d:.]+Z", "", text)


def example(schema, document, values, wants=("accessToken",)):
    """A value that fits: its required fields, and the optional ones that it `wants`."""
    if "$ref" in schema:
        for part in schema["$ref"].split("/")[1:]:
            schema = (document if "$ref" in schema else schema)[part]
        return example(schema, document, values, wants)
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        return example(choices[0], document, values)
    if "const" in schema or "enum" in schema:
        return schema.get("const") or schema["enum"][0]
    kind = schema.get("type", "object")
    if (kind := kind[0] if isinstance(kind, list) else kind) != "object":
        return {"string": "text", "integer": 1, "number": 1, "boolean": True, "array": []}[kind]
    fields = schema.get("properties", {})
    names = [name for name in fields if name in schema.get("required", []) or name in wants]
    return {name: values[name] if name in values else example(fields[name], document, values) for name in names}


def outcome(request, own):
    """What a request was told. Whatever it made for its own tenant is deleted, so that the next starts alike."""
    try:
        return json.dumps(request())
    except RpcError as error:
        return f"{error.code}: {error.message}"
    finally:
        for session in own.call("session.list")["sessions"]:
            own.call("session.delete", sessionId=session["sessionId"])


def test_no_method_crosses_tenants(house, model, launch):
    victim, document = Victim(house.open(birch=EVERY_GRANT), model), json.loads(launch.run("schema").stdout)
    assert len(document["methods"]) > 70
    for method, described in document["methods"].items():
        # Once with every name that it takes, and once with only those that it needs.
        for wants in [[*victim.names, *VALUES], ["token", "waitMs", "error", *required_by(method)]]:

            def attempt(names, method=method, schema=described["params"], wants=wants):
                client = house.client("birch")
                params = example(schema, document, VALUES | names, wants)
                told = outcome(lambda: client.call(method, **params), client)
                assert SECRET not in str(client.received), f"{method} led to a notification of another tenant's"
                client.close()
                return told

            victim.compare(method, attempt)


def required_by(method):
    """What the schema calls optional, since it shares its params with a method for which it is."""
    return {
        "session.resume": ["sessionId"],
        "session.options.update": ["sessionId"],
        "tenuto.seats.spawn": ["label"],
    }.get(method, ["label"] if method in ("tenuto.seats.update", "tenuto.seats.despawn") else [])


def test_no_route_crosses_tenants(house, model):
    victim, web, own = Victim(house.open(birch=EVERY_GRANT), model), house.web("birch"), house.client("birch")
    document = web.get("/openapi.json")
    operations = [(verb, path, it) for path, verbs in document["paths"].items() for verb, it in verbs.items()]
    assert len(operations) > 24
    for verb, path, operation in operations:

        def send(names, verb=verb, path=path, operation=operation):
            values = VALUES | names | {"id": names["sessionId"]}
            query = {
                it["name"]: values[it["name"]]
                for it in operation.get("parameters", [])
                if it["in"] == "query" and it["name"] in values
            }
            schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
            body = schema and json.dumps(example(schema, document, values, [*names])).encode()
            headers = {"Content-Type": "application/json"} if body else {}
            response = web.request(verb.upper(), f"{path.format(**values)}?{urlencode(query)}", body, headers)
            if response.headers["Content-Type"] == "application/json":
                return response.result()
            # A stream gives what it has at once, and says where it stands if that is nothing.
            with response.raw:
                return [response.raw.readline().decode() for _ in range(3)]

        victim.compare(f"{verb} {path}", lambda names, send=send: outcome(lambda: send(names), own))


def test_the_walk_would_notice_a_crossing(house, model):
    victim = Victim(house.open(), model)
    for method in ["tenuto.transcript", "session.metadata.activity"]:
        with pytest.raises(AssertionError, match=r"gave away|tells them apart"):
            victim.compare(method, lambda names, method=method: str(_try(victim.client, method, names["sessionId"])))


def _try(client, method, session):
    try:
        return client.call(method, sessionId=session)
    except RpcError as error:
        return error.code


def test_two_tenants_run_at_once_under_one_id_and_share_nothing(house, model):
    house.open(ash=EVERY_GRANT, birch='grants = ["endpoints"]')
    model.default = lambda request: "Done." if request.texts("tool") else calls(request.tools[0])
    sessions, onlookers = {}, [house.server.connect(), house.client("cedar")]
    for name in ["ash", "birch"]:
        options = {"tools": [tool(f"{name}_tool", asks=True)], "provider": model.provider(apiKey=f"{name}-key")}
        sessions[name] = house.client(name).create(sessionId="same", permissions="inbox", **options)
    messages = {name: session.send(f"{name} speaks", idempotencyKey="same") for name, session in sessions.items()}
    for name, session in sessions.items():
        assert session.decide(session.next("permission.requested"), "approve-for-session")["success"]
        session.give(session.next("external_tool.requested"), f"{name} result")
        assert session.reply_to(messages[name]) == "Done."

    for name, other in [("ash", "birch"), ("birch", "ash")]:
        own = [it for it in model.requests if it.headers["authorization"] == f"Bearer {name}-key"]
        assert len(own) == 2 and all(("bash" in it.tools) == (name == "ash") for it in own)
        heard = str([own, sessions[name].client.received, sessions[name].log()])
        assert not re.search(rf"\b{other}[ _-]", heard)
    for onlooker in onlookers:
        assert onlooker.call("session.list")["sessions"] == [] and "same" not in str(onlooker.received)
    assert sessions["ash"].call("session.delete")["success"]
    assert sessions["birch"].prompts() == ["birch speaks"]


def test_an_idempotency_key_is_the_tenants_own(house):
    threads = [house.open().web("ash").create("Of ash", key="same"), house.web("cedar").create("Of cedar", key="same")]
    assert [(it.get()["title"], it.created["alreadyPresent"]) for it in threads] == [
        ("Of ash", False),
        ("Of cedar", False),
    ]


def test_a_connection_stays_with_its_first_tenant(house):
    client = house.open().client("ash")
    session = client.create()
    for token in ["token-of-birch", TOKEN]:
        with refused("forbidden", naming="one tenant"):
            client.call("connect", token=token)
    assert client.call("tenuto.access")["tenant"] == "ash"
    assert Session(client, session.id).ask("hi") == "echo: hi"
