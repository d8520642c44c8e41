"""The promises, judged by what clients were told and what hosts ran, against the log that outlived the kills."""

import collections
import itertools

from .journal import stored_events, time_of, verdict
from .script import NEED_APPROVAL, RECITE, SAFE_TO_REPEAT

SETTLEMENTS = ("permission.completed", "external_tool.completed")


def audit(journal, log, kills):
    # Each check relies on those before it, so that the first failure names the cause.
    there_is_one_writer(journal, log)
    acknowledged_means_stored(journal, log)
    nothing_runs_twice(journal, log)
    nothing_fails_open(journal, log)
    every_run_ends_once(log, kills)
    the_session_resumes(journal, log)
    stop_means_stop(journal, log)


def acknowledged_means_stored(journal, log):
    for event in journal.deliveries():
        assert log.events[event["seq"] - 1 : event["seq"]] == [event], "an event was delivered and is not stored"

    prompts = log.prompts()
    for send in journal.exchanges("session.send"):
        if send.result:
            assert prompts.get(send.result["messageId"]) == send.params["prompt"], "an accepted message is lost"

    settlements, ends = log.by("requestId", *SETTLEMENTS), log.by("callId", "tool.execution_complete")
    for answer in journal.exchanges("tenuto.requests.answer"):
        if answer.result and answer.result["success"]:
            settled = [event["data"] for event in settlements[answer.params["requestId"]]]
            assert [it.get("decidedBy", {}).get("name") for it in settled] == [answer.params["by"]], "an answer is lost"
            if isinstance(result := answer.params["answer"], str):
                assert [end["data"].get("result") for end in ends[settled[0]["callId"]]] == [{"content": result}]

    call_ids = {start["data"]["arguments"]["n"]: start["data"]["callId"] for start in log.of("tool.execution_start")}
    for direct in journal.exchanges("session.tools.execute"):
        told = "ok" if direct.result else direct.error and direct.error["data"]["code"]
        if told not in (None, "session_busy", "session_parked"):
            stored = [verdict(end) for end in ends[call_ids.get(direct.params["arguments"]["n"])]]
            assert stored == [told], "a direct caller was told what the log does not say"

    interrupts = [stop for stop in journal.stops if stop.method == "tenuto.interrupt"]
    assert len(log.of("tenuto.interrupted")) >= len(interrupts), "an interrupt is lost"


def the_session_resumes(journal, log):
    """The model refuses unpaired calls by itself. This adds that its last request left no prompt out."""
    ends = log.by("callId", "tool.execution_complete")
    for start in log.of("tool.execution_start"):
        assert len(ends[start["data"]["callId"]]) == 1, f"a call has no result, or several: {start}"
    delivered = [message["data"]["content"] for message in log.of("user.message")]
    assert delivered[-1] == RECITE
    assert journal.recital == ", ".join(delivered[:-1]) + ".", "the model's history is not the log's"


def nothing_runs_twice(journal, log):
    runs_by_serial = collections.defaultdict(list)
    for effect in journal.effects():
        runs_by_serial[effect["data"]["arguments"]["n"]].append(effect["data"])
    for runs in runs_by_serial.values():
        assert len(runs) == 1 or runs[0]["toolName"] in SAFE_TO_REPEAT, f"a tool ran twice: {runs}"
        assert len({run["callId"] for run in runs}) == 1, f"a repeat has another call id: {runs}"
        assert len({run["attempt"] for run in runs}) == len(runs), f"an attempt reached two hosts: {runs}"

    for first, *repeats in log.by("callId", "external_tool.requested").values():
        assert not repeats or first["data"]["toolName"] in SAFE_TO_REPEAT, f"a call was dispatched again: {repeats}"

    started = log.by("callId", "external_tool.requested", "tenuto.wait_started")
    for end in log.of("tool.execution_complete"):
        has_started = end["data"]["callId"] in started
        if verdict(end) in ("ok", "outcome_unknown"):
            assert has_started, f"a call that never started ends as {end}"
        elif verdict(end) in ("not_started", "denied"):
            assert not has_started, f"a call that started ends as {end}"

    repeated = [prompt for prompt, count in collections.Counter(log.prompts().values()).items() if count > 1]
    assert not repeated, "a retried send was taken twice"


def stop_means_stop(journal, log):
    ended_at = {end["data"]["callId"]: end["seq"] for end in log.of("tool.execution_complete")}
    run_ended_at = {end["data"]["messageId"]: end["seq"] for end in log.of("tenuto.run_ended")}
    starts, deliveries = log.of("tool.execution_start"), log.of("user.message")
    for stop in journal.stops:
        calls = [stop.call_id] if stop.call_id else [it["data"]["callId"] for it in starts if it["seq"] <= stop.after]
        assert all(ended_at[call] <= stop.by for call in calls), f"a call outlived {stop}"
        begun = [it["data"]["messageId"] for it in deliveries if it["seq"] <= stop.after]
        messages = {"session.abort": stop.messages, "session.suspend": begun}.get(stop.method, [])
        assert all(run_ended_at[message] <= stop.by for message in messages), f"a run outlived {stop}"

    closed_at = {event["data"]["requestId"]: event["seq"] for event in log.of(*SETTLEMENTS)}
    for request in log.of("permission.requested", "external_tool.requested"):
        opened, closed = request["seq"], closed_at.get(request["data"]["requestId"], 0)
        assert opened < closed < ended_at[request["data"]["callId"]], f"a request outlived its call: {request}"

    # With no gap in what a host hears, it hears each cancellation. Only another host's request is kept from it.
    for client in journal.clients:
        for earlier, later in itertools.pairwise(event["seq"] for event in stored_events(client.received)):
            missed = {event["type"] for event in log.events[earlier : later - 1]}
            assert earlier < later and missed <= {"external_tool.requested"}, f"a client missed {missed}"


def nothing_fails_open(journal, log):
    answers = {answer.params["by"]: answer for answer in journal.exchanges("tenuto.requests.answer")}
    asked, rulings = log.by("callId", "permission.requested"), log.by("callId", "permission.completed")
    for effect in [*journal.effects(), *log.of("external_tool.requested")]:
        run = effect["data"]
        if run["toolName"] in NEED_APPROVAL:
            stored = [ruling["data"] for ruling in rulings[run["callId"]] if ruling["seq"] < effect["seq"]]
            assert [it["result"]["kind"] for it in stored] == ["approved"], f"a tool ran without approval: {run}"
            given, shown = answers[stored[0]["decidedBy"]["name"]].params, asked[run["callId"]][0]["data"]
            assert (given["requestId"], given["answer"]) == (shown["requestId"], {"kind": "approve-once"})
            approved = given.get("arguments", shown["permissionRequest"]["args"])
            assert run["arguments"] == approved, "a tool ran with arguments that nobody approved"

    settlements = log.by("requestId", *SETTLEMENTS)
    assert [events for events in settlements.values() if len(events) > 1] == [], "a request was settled twice"
    for answer in answers.values():
        if answer.result and not answer.result["success"]:
            assert settlements[answer.params["requestId"]], f"a request that nothing settled refuses {answer}"
            first = settlements[answer.params["requestId"]][0]["data"]
            due = (first.get("stopped", "already_answered"), first.get("decidedBy"))
            assert (answer.result["reason"], answer.result.get("decidedBy")) == due, "a late answer was misinformed"


def every_run_ends_once(log, kills):
    ends = log.by("messageId", "tenuto.run_ended")
    counts = {message: len(events) for message, events in ends.items()}
    assert counts == dict.fromkeys(log.prompts(), 1), "a run ended twice, or never"
    delivered, talk = log.by("messageId", "user.message"), log.of("user.message", "assistant.message")
    for message, (end,) in ends.items():
        outcome, error = end["data"]["outcome"], end["data"].get("error", {}).get("code")
        assert len(delivered[message]) == (outcome != "discarded"), f"a message's delivery belies {end}"
        if error == "crash_loop":
            steps = log.of("assistant.message", "tool.execution_complete", "tenuto.run_ended", "session.start")
            began = max(time_of(step) for step in steps if time_of(step) < time_of(end))
            assert sum(began <= kill <= time_of(end) for kill in kills) >= 3, f"too few kills explain {end}"
        else:
            assert error == ("model_rejected" if outcome == "failed" else None), f"neither model nor kill caused {end}"
        if outcome == "completed":
            last = [said for said in talk if said["seq"] < end["seq"]][-1]
            is_final = last["type"] == "assistant.message" and "toolRequests" not in last["data"]
            assert is_final, f"a run is called completed before the model's last word: {end}"


def there_is_one_writer(journal, log):
    assert not journal.usurpations, "a second runtime resumed a session whose owner was alive"
    assert [event["seq"] for event in log.events] == list(range(1, len(log.events) + 1))
    assert [event["parentId"] for event in log.events] == [None, *(event["id"] for event in log.events[:-1])]
