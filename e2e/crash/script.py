"""The tools, and a model that calls them at random."""

import itertools
import re
import time

from support import Reply, call, calls, tool

TOOLS = [
    tool("pay", asks=True),
    tool("upsert", asks=True, idempotent=True),
    tool("note"),
    tool("look", effect="read"),
]
NAMES = [declared["name"] for declared in TOOLS]
NEED_APPROVAL = {"pay", "upsert"}
SAFE_TO_REPEAT = {"upsert", "look"}

# The agents behind an editor and a page have none of those. Each of their commands adds its serial to this file.
EFFECTS = "effects"
PAGE_TOOL = {"name": "show", "description": "Shows a number on the page."}

# Asks the model to list the numbered prompts that it was given.
RECITE = "recite"

# Every prompt, answer and set of arguments carries one, so that an effect is counted without trusting any of the
# runtime's ids.
serials = itertools.count()


def improvise(dice, request):
    heard = "\n".join(request.texts("user"))
    if RECITE in heard:
        return ", ".join(re.findall(r"prompt \d+", heard)) + "."
    # A model that takes no time is never cut off.
    time.sleep(dice.uniform(0, 0.02))
    roll = dice.random()
    if roll < 0.04:
        # A refusal that named no cause would be tested, and might by chance be taken for one of length.
        return Reply("That is against the policy.", status=400)
    if roll < (0.8 if request.messages[-1]["role"] == "user" else 0.3):
        return calls(*(improvise_call(dice, request.tools) for _ in range(dice.randint(1, 3))))
    return Reply(["It ", "is ", "done."])


def improvise_call(dice, offered):
    if "pay" in offered:
        return call(dice.choice(NAMES), n=next(serials))
    if PAGE_TOOL["name"] in offered and dice.random() < 0.4:
        return call(PAGE_TOOL["name"], n=next(serials))
    return call("bash", command=f"echo {next(serials)} >> {EFFECTS}", background=dice.random() < 0.25)
