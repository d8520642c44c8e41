"""A lead spawns two workers, reads their reports as mail, and files a verdict with a tool of this program."""

import asyncio

from tenuto import tool
from tenuto.session_events import RunEndedData
from tenuto.testing import Harness, ScriptedModel, ScriptedReply, call

SETTINGS = """
[workspaces.shop]
path = "."
"""


@tool(skip_permission=True)
async def file_verdict(verdict: str) -> str:
    """Files the outcome of a review."""
    print("Verdict:", verdict)
    return "Filed"


# The scripts stand in for real models. A worker uses the runtime's default one, and this lead brings its own.
WORKERS: list[ScriptedReply] = [
    {"when": "Review the cart", **call("seats_send", message="The cart loses its coupon.")},
    {"when": "Review the payment", **call("seats_send", message="The payment is sound.")},
    {"when": "", "text": "I have reported."},
]
LEAD = ScriptedModel(
    call("seats_spawn", label="cart", charter="You review code.", kick="Review the cart."),
    call("seats_spawn", label="payment", charter="You review code.", kick="Review the payment."),
    "Two workers are at it.",
    "One report is in.",
    call("file_verdict", verdict="Mend the coupon, then ship."),
    "The review is done.",
)


async def main() -> None:
    async with Harness(*WORKERS, toml=SETTINGS) as harness:
        client = harness.client
        lead = await client.create_session(seat={"workspace": "shop"}, tools=[file_verdict], provider=LEAD.provider)

        async with lead.events() as events:
            await lead.send("Have the checkout reviewed.")
            # The request is one run, and each report is another.
            runs = 0
            async for event in events:
                if isinstance(event.data, RunEndedData) and (runs := runs + 1) == 3:
                    break

        # The workers run at once, so either may have written first.
        for mail in sorted(await client.seats.mail("shop", "lead"), key=lambda mail: mail.text):
            print(f"Mail from {mail.from_ and mail.from_.label}: {mail.text}")
        print("Lead:", (await lead.transcript()).final_assistant_text)
        print("Seats:", *(seat.label for seat in await client.seats.list("shop")))


asyncio.run(main())
