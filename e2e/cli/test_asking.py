"""Requests that come up during a `run`, with a terminal and without."""

import json
import re

from support import Reply, call, calls

from .shell import CTRL_C, CTRL_D

REFUND = calls(call("refund", euros=40))


def test_with_no_terminal_it_parks_and_the_commands_that_it_prints_finish_the_run(tenuto, model, thread):
    def printed(job, start):
        return re.search(rf"^  tenuto ({start}.*)$", job.err, re.M)[1].split()

    model.script(REFUND, "Refunded.")
    parked = tenuto("run", "--json", "--resume", thread, "Refund it.", code=3)
    assert (parked.summary["outcome"], parked.summary["sessionId"]) == ("waiting", thread)
    assert 'waits for approval: refund {"euros":40}' in parked.err

    approved = tenuto(*printed(parked, "requests approve"))
    assert approved.out == 'Approved refund {"euros":40}\n'
    answered = tenuto(*printed(approved, "requests answer"))
    assert len(model.requests) == 1
    assert tenuto(*printed(answered, "run --resume")).out == "Refunded.\n"
    assert model.requests[-1].texts("tool") == ["RESULT"]


def test_on_ask_deny_lets_the_model_go_on_without_the_call(tenuto, model, thread):
    model.script(REFUND, "I could not.")
    assert tenuto("run", "--on-ask", "deny", "--resume", thread, "Refund it.").out == "I could not.\n"
    assert "It did not run" in model.requests[-1].texts("tool")[0]


def test_on_ask_deny_parks_a_model_that_never_gives_up(tenuto, model, thread):
    model.default = lambda _: calls("refund")
    tenuto("run", "--on-ask", "deny", "--resume", thread, "Refund it.", code=3)
    assert len(model.requests) == 11


def test_on_ask_park_does_not_ask_at_a_terminal(tenuto, model, thread):
    model.script(REFUND)
    job = tenuto.on_terminal("run", "--on-ask", "park", "--resume", thread, "Refund it.")
    assert "tenuto requests approve" in job.end(3).screen


def test_a_background_job_parks_and_is_not_suspended(tenuto, model, thread):
    model.script(REFUND)
    job = tenuto.on_terminal("run", "--resume", thread, "Refund it.", script='set -m; "$@" & wait $!')
    assert "tenuto requests approve" in job.end(3).screen


def test_the_terminal_is_asked_though_every_stream_is_a_pipe(tenuto, model, thread):
    model.script(REFUND, "Refunded.")
    job = tenuto.on_terminal("run", "--resume", thread, piped=["stdin", "stdout", "stderr"], USER="kim")
    job.process.stdin.write(b"y\ny\n")
    job.process.stdin.close()
    job.expect('"euros": 40').expect("Run refund?").type("\n").expect("Run refund?").type("yes but less\n")
    job.expect("Run refund?").type("Y\n").expect("Result of refund").type("Paid.\n")
    assert job.end().out == "Refunded.\n"
    assert model.requests[-1].texts("tool") == ["Paid."]
    [shown] = tenuto.lines("sessions", "show", "--json", thread)
    assert shown["transcript"]["calls"][0]["decidedBy"]["name"] == "kim"


def test_a_refusal_ends_the_run_unless_it_has_a_reason(tenuto, model, thread):
    model.script(REFUND, calls(call("refund", euros=20)))
    job = tenuto.on_terminal("run", "--resume", thread, "Refund it.")
    job.expect("Run refund?").type("n Only half.\n").expect('"euros": 20').expect("Run refund?").type("n\n").end(6)
    assert len(model.requests) == 2
    assert "Only half." in model.requests[1].texts("tool")[0]


def test_what_was_typed_before_the_question_does_not_answer_it(tenuto, model, thread):
    reply = model.hold(calls=REFUND.calls)
    job = tenuto.on_terminal("run", "--resume", thread, "Refund it.").type("y\n").expect("y\r\n")
    reply.release()
    job.expect("Run refund?").type(CTRL_D).end(3)
    assert tenuto.only_request()["kind"] == "permission"


def test_the_question_shows_every_character_of_the_arguments(tenuto, model, thread):
    arguments = {"to": "kim\x1b[2K\r\x9b\x7f\u202e\u200b\U000e0041\ufe0f", "note": "blåbær हिंदी " + "long " * 5000}
    model.script(Reply("\x1b[8m", calls=(call("refund", **arguments),)))
    job = tenuto.on_terminal("run", "--resume", thread, "Refund it.", TERM="dumb").expect("Run refund?")
    assert job.screen.replace("\r\n", "").isprintable()
    shown = re.search(r"^\{.*^\}", job.screen, re.S | re.M)[0]
    assert json.loads(shown) == arguments
    assert r"\u200b\udb40\udc41\ufe0f" in shown
    assert "blåbær हिंदी" in shown

    listed = tenuto("requests", "list").out.splitlines()[1]
    assert listed.isprintable()
    assert json.loads(listed.partition(" refund ")[2]) == arguments


def test_a_question_is_withdrawn_when_somebody_else_answers(tenuto, model, thread):
    model.script(REFUND, "Very well.")
    job = tenuto.on_terminal("run", "--resume", thread, "Refund it.").expect("Run refund?")
    tenuto("requests", "deny", tenuto.only_request()["requestId"], "--reason", "Too much.")
    job.expect("settled elsewhere").expect("Very well.").end()


def test_ctrl_c_at_a_question_aborts_the_run(tenuto, model, thread):
    model.script(REFUND)
    job = tenuto.on_terminal("run", "--resume", thread, "Refund it.").expect("Run refund?").type(CTRL_C).end(130)
    assert "elsewhere" not in job.screen
    assert tenuto.lines("requests", "list", "--json") == []
    assert tenuto.outcomes(thread) == ["aborted"]
