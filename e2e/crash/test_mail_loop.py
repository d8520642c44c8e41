"""Twenty seats write to each other, compact and hand off, on two runtimes that are killed at random instants.

`TENUTO_MAIL` sets the number of messages, and there is a kill for each hundred.
"""

import collections
import itertools
import os
import random
import re
import time

import pytest

from support import TOKEN, Reply, Session, call, calls, eventually
from support.team import address

from .fleet import Fleet

MESSAGES = int(os.environ.get("TENUTO_MAIL", 1000))
SEED = int(os.environ.get("TENUTO_SEED", 0))
WORKSPACES = ["a", "b", "c", "d"]
SEATS = [f"{workspace}/{label}" for workspace in WORKSPACES for label in ["lead", "w1", "w2", "w3", "w4"]]
IN_AN_ORDER, ORDERS_BETWEEN_KILLS = 10, 10
# So that a context is compacted every dozen messages or so.
TOKENS_A_MESSAGE = 5_000


def obey(request):
    """Sends what an order asks for, and only acknowledges anything else."""
    tokens = TOKENS_A_MESSAGE * sum(message["role"] != "tool" for message in request.messages)
    if request.is_for_note:
        return calls(call("handoff", note="Go on."))
    if order := re.fullmatch(r"Order (\d+)", request.messages[-1]["content"]):
        dice, others = random.Random(order[1]), [seat for seat in SEATS if seat != request.seat]
        # Few recipients, so that most messages have a neighbour to be out of order with.
        recipients = dice.choices(dice.sample(others, 3), k=IN_AN_ORDER)
        sends = [call("seats_send", **address(to), message=f"{order[1]}.{at}") for at, to in enumerate(recipients)]
        return Reply(calls=tuple(sends), tokens=tokens)
    return Reply("Noted.", tokens=tokens)


def connect(fleet, dice):
    client = fleet.connect(dice.choice)
    client.call("connect", token=TOKEN)
    return client


def backlog(client):
    return sum(seat["mailWaiting"] for seat in client.call("tenuto.seats.list")["seats"])


def is_quiet(client):
    seats = client.call("tenuto.seats.list")["seats"]
    return all(seat["state"] == "sleeping" and not seat["mailWaiting"] for seat in seats)


@pytest.mark.timeout(120 + MESSAGES // 5)
def test_no_kill_loses_repeats_or_reorders_mail(launch, model, capsys):
    dice, started, model.default = random.Random(SEED), time.monotonic(), obey
    table = '[workspaces.{}]\npath = "."\nmax_workers = 4\nhandoff = {{ after_compactions = 2, at_percent = 100 }}\n'
    launch.configure("".join(map(table.format, WORKSPACES)))
    fleet = Fleet(launch)
    client = connect(fleet, dice)
    sessions = {seat: client.create(seat=address(seat)).id for seat in SEATS}
    client.close()
    client = connect(fleet, dice)

    orders, kills, in_flight = [], 0, 0
    while len(orders) * IN_AN_ORDER < MESSAGES:
        eventually(lambda client=client: backlog(client) < 30)
        for seat in dice.choices(SEATS, k=ORDERS_BETWEEN_KILLS):
            orders.append((seat, Session(client, sessions[seat]).send(f"Order {len(orders)}")))
        successor = fleet.spare()
        time.sleep(dice.uniform(0, 0.1))
        in_flight += backlog(client) > 0
        fleet.kill([dice.choice(fleet.alive)], [successor])
        client.close()
        client, kills = connect(fleet, dice), kills + 1
        model.requests.clear()
    for seat, message in orders:
        Session(client, sessions[seat]).reply_to(message)
    eventually(lambda: is_quiet(client))

    logs = {seat: Session(client, session).log() for seat, session in sessions.items()}
    sent, received = sent_in(logs), received_in(logs)
    assert received == sent
    assert sorted(itertools.chain(*sent.values())) == sorted(
        f"{order}.{at}" for order in range(len(orders)) for at in range(IN_AN_ORDER)
    )
    kinds = collections.Counter(event["type"] for log in logs.values() for event in log)
    assert kinds["tenuto.run_ended"] == kinds["user.message"] == len(orders) * (1 + IN_AN_ORDER)
    assert kinds["session.compaction_start"] == kinds["session.compaction_complete"] > 0
    assert kinds["tenuto.handoff_started"] == kinds["session.context_cleared"] > 0
    assert in_flight > kills // 4, "few kills met any mail"
    with capsys.disabled():
        print(
            f"\n{len(orders) * IN_AN_ORDER} messages among {len(SEATS)} seats arrived once and in order, through "
            f"{kills} kills ({in_flight} with mail in flight), {kinds['session.compaction_start']} compactions and "
            f"{kinds['session.context_cleared']} handoffs, in {time.monotonic() - started:.0f} s."
        )


def sent_in(logs):
    """By sender and recipient: the texts that the models asked to send, in their order."""
    sent = collections.defaultdict(list)
    for seat, log in logs.items():
        for arguments in [event["data"]["arguments"] for event in log if event["type"] == "tool.execution_start"]:
            sent[seat, "{workspace}/{label}".format(**arguments)].append(arguments["message"])
    return sent


def received_in(logs):
    received = collections.defaultdict(list)
    for seat, log in logs.items():
        for message in [event["data"] for event in log if event["type"] == "user.message" and "mail" in event["data"]]:
            received["{workspace}/{label}".format(**message["mail"]["from"]), seat].append(message["content"])
    return received
