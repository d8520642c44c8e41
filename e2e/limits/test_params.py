"""What a client gives is taken at its limit, and refused by name just past it and far past it."""

import base64

import pytest

from support import refused, tool
from support.team import Team

from .sizes import KIB, MIB, named, nested, png

URL = "http://127.0.0.1:1/v1"


def create(options):
    return lambda client, size: client.create(**options(size))


def provider(options):
    """No message is sent, so nothing connects to it."""
    return create(lambda size: {"provider": {"baseUrl": URL, **options(size)}})


def send(options):
    def attempt(client, size):
        session = client.create()
        session.ended(session.send("hi", **options(size)))

    return attempt


def read(options):
    return lambda client, size: client.create().call("session.eventLog.read", **options(size))


def blob(data):
    return {"type": "blob", "mimeType": "image/png", "data": base64.b64encode(data).decode()}


def servers(count):
    return {"mcpServers": named(count, {"command": "true"}), "disabledMcpServers": list(named(count))}


# The attempt, the limit, a size far over it, and what the refusal says.
LIMITS = {
    "session-id": (create(lambda n: {"sessionId": "x" * n}), 256, MIB, "256"),
    "labels": (create(lambda n: {"labels": named(n)}), 64, 20_000, "64 labels"),
    "label-name": (create(lambda n: {"labels": {"x" * n: "v"}}), 256, MIB, "256 bytes"),
    "label-value": (create(lambda n: {"labels": {"n": "x" * n}}), 256, MIB, "256 bytes"),
    "mcp-servers": (create(servers), 64, 10_000, "64"),
    "title": (lambda client, n: client.call("tenuto.threads.create", title="é" * n), 120, 100_000, "120"),
    "page-of-events": (read(lambda n: {"max": n}), 1000, 2**32 - 1, "1000"),
    "page-of-threads": (lambda client, n: client.call("tenuto.threads.list", limit=n), 1000, 2**32 - 1, "1000"),
    "event-types": (read(lambda n: {"types": list(named(n))}), 1000, 100_000, "1000"),
    "retries": (provider(lambda n: {"maxRetries": n}), 20, 2**32 - 1, "20"),
    "deadline": (provider(lambda n: {"timeouts": {"silenceMs": n}}), 86_400_000, 2**64 - 1, "silenceMs"),
    "provider-headers": (provider(lambda n: {"headers": named(n)}), 100, 40_000, "100 headers"),
    "provider-header-bytes": (provider(lambda n: {"headers": {"n": "x" * (n - 1)}}), 64 * KIB, 2 * MIB, "64 KiB"),
    "send-headers": (send(lambda n: {"requestHeaders": named(n)}), 100, 40_000, "100 headers"),
    "attachments": (send(lambda n: {"attachments": [blob(png())] * n}), 20, 5000, "20 attachments"),
    "image-side": (send(lambda n: {"attachments": [blob(png(side=n))]}), 8000, 2**31 - 1, "8000"),
}


@pytest.mark.parametrize(("attempt", "limit", "far", "naming"), LIMITS.values(), ids=LIMITS)
def test_a_parameter(client, attempt, limit, far, naming):
    attempt(client, limit)
    for size in [limit + 1, far]:
        with refused("invalid_params", naming) as error:
            attempt(client, size)
        assert len(error.value.message) < KIB


def test_the_depth_of_schemas_and_arguments(client):
    session = client.create(tools=[tool("look", parameters=nested(100))])
    session.execute("look", arguments=nested(100))
    session.next("external_tool.requested", arguments=nested(100))
    assert session.stored("tool.execution_start")[0]["arguments"] == nested(100)
    for depth, naming in [(101, "100 deep"), (500, "128 deep")]:
        with refused("too_deep", naming):
            client.create(tools=[tool("look", parameters=nested(depth))])
        with refused("too_deep", naming):
            client.create(tools=[tool("look")]).execute("look", arguments=nested(depth)).result()


def test_the_steps_of_checking_arguments(client):
    """Each item takes a hundred: its schema, the list in that, and the list's members."""
    parameters = {"properties": {"all": {"items": {"allOf": [{}] * 98}}}}
    session = client.create(tools=[tool("sum", parameters=parameters, validate=True)])
    for items in [2000, 100_000]:
        with refused("invalid_arguments", naming="200000 steps"):
            session.execute("sum", arguments={"all": [0] * items}).result()
    session.execute("sum", arguments={"all": [0] * 1999})
    session.next("external_tool.requested")


@pytest.mark.parametrize("millis", [300_001, 2**64 - 1])
def test_the_length_of_a_wait(client, millis):
    with refused("invalid_arguments", naming="300000"):
        client.create().execute("wait", arguments={"duration_ms": millis}).result()


@pytest.mark.parametrize(
    ("attempt", "limit"),
    [
        pytest.param(lambda team, n: team.send("zeta", "x" * n), 64 * KIB, id="mail"),
        pytest.param(lambda team, n: team.spawn(f"zeta/w{n}", "x" * n), 64 * KIB, id="charter"),
        pytest.param(lambda team, n: team.spawn("zeta/" + "x" * n), 64, id="label"),
    ],
)
def test_what_a_seat_takes(launch, attempt, limit):
    team = Team(launch)
    for size in [2 * MIB, limit + 1]:
        with refused("invalid_params", naming=str(limit)) as error:
            attempt(team, size)
        assert len(error.value.message) < KIB
    attempt(team, limit)
