"""Counts where the kills landed and what the load did. A check that is never put to the test proves nothing."""

import collections

from .journal import verdict


class Tally:
    def __init__(self):
        self.landings, self.load = collections.Counter(), collections.Counter()

    def add(self, journal, log, last_kill):
        # Which runtime has a thread is not known, but the last kill takes both.
        if journal.is_thread:
            self.landings.update(f"threads {state}" for state in _states(log.until(last_kill)))
        for cut in [] if journal.is_thread else journal.cuts:
            then = log.until(cut.at)
            self.landings.update(["in all", *_states(then), *(f"{method} unanswered" for method in cut.unanswered)])
            self.landings["events stored and not yet delivered"] += len(then.events) > cut.last_seq_seen

        sends = [send.result for send in journal.exchanges("session.send") if send.result]
        answers = [answer.result for answer in journal.exchanges("tenuto.requests.answer") if answer.result]
        effects = [effect["data"] for effect in journal.effects()]
        self.load.update(
            {
                "threads" if journal.is_thread else "sessions": 1,
                "events stored": len(log.events),
                "events delivered": len(journal.deliveries()),
                "sends acknowledged": len(sends),
                "sends already present": sum(sent["alreadyPresent"] for sent in sends),
                "answers taken": sum(answer["success"] for answer in answers),
                "answers too late": sum(not answer["success"] for answer in answers),
                "tool effects": len(effects),
                "tool effects that were safe repeats": sum(effect["attempt"] > 1 for effect in effects),
                "resumes refused as in use": sum(bool(it.error) for it in journal.exchanges("session.resume")),
                "stops: tenuto.park": sum(bool(park.result) for park in journal.exchanges("tenuto.park")),
            }
        )
        self.load.update(f"stops: {stop.method}" for stop in journal.stops)
        self.load.update(f"runs {end['data']['outcome']}" for end in log.of("tenuto.run_ended"))
        self.load.update(f"calls {verdict(end)}" for end in log.of("tool.execution_complete"))

    def __str__(self):
        sections = {"Sessions that a kill cut off:": self.landings, "The load:": self.load}
        return "\n".join(
            "\n".join([title, *(f"{count:>10} {name}" for name, count in sorted(counts.items()))])
            for title, counts in sections.items()
        )


def _states(log):
    def any_open(field, opening, *closing):
        return bool(log.by(field, opening).keys() - log.by(field, *closing).keys())

    turns = log.of("assistant.turn_start", "assistant.message", "assistant.turn_end")
    states = {
        "calling the model": bool(turns) and turns[-1]["type"] == "assistant.turn_start",
        "awaiting approval": any_open("requestId", "permission.requested", "permission.completed"),
        "running a tool": any_open("requestId", "external_tool.requested", "external_tool.completed"),
        "running the built-in wait": any_open("callId", "tenuto.wait_started", "tool.execution_complete"),
        "holding queued messages": any_open("messageId", "tenuto.message_queued", "user.message", "tenuto.run_ended"),
    }
    return [name for name, holds in states.items() if holds] or ["idle"]
