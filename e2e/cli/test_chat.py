"""`tenuto chat`, on a pseudo-terminal and on a pipe."""

import signal

from support import Reply, call, calls, eventually

from .shell import CTRL_C, CTRL_D, has_ended

LEFT, UP, BACKSPACE = "\x1b[D", "\x1b[A", "\x7f"


def at_prompt(job):
    eventually(job.expect("> ").is_raw)
    return job


def test_lines_can_be_edited_recalled_and_pasted(tenuto, model):
    job = tenuto.on_terminal("chat")
    at_prompt(job).type(f"blbx{BACKSPACE}{LEFT}å\r").expect("echo: blåb")
    at_prompt(job).type(f"{UP}ær\r").expect("echo: blåbær")
    at_prompt(job).type("\x1b[200~one\rtwo\x1b[201~\r").expect("echo: one")
    at_prompt(job).type(CTRL_D).end()
    assert model.requests[-1].texts("user") == ["blåb", "blåbær", "one\ntwo"]
    assert f"tenuto chat --resume {tenuto.only_session()}" in job.screen


def test_the_chat_outlasts_ctrl_c_and_a_failure(tenuto, model):
    reply = model.hold("Let me see")
    model.script(Reply("Overloaded.", status=400))
    job = tenuto.on_terminal("chat")
    at_prompt(job).type("one\r").expect("Let me see").type(CTRL_C).expect("aborted")
    reply.wait_until_dropped()
    at_prompt(job).type("never sent").expect("sent").type(CTRL_C).expect("\n")
    at_prompt(job).type("two\r").expect("Overloaded.")
    at_prompt(job).type("three\r").expect("echo: three")
    at_prompt(job).type(CTRL_D).end()
    assert model.requests[-1].texts("user") == ["one", "two", "three"]
    assert tenuto.outcomes(tenuto.only_session()) == ["aborted", "failed", "completed"]


def test_a_resumed_chat_first_asks_what_was_left_open(tenuto, model, thread):
    model.script(calls(call("refund", euros=40)), "Refunded.")
    tenuto("run", "--resume", thread, "Refund it.", code=3)
    job = tenuto.on_terminal("chat", "--resume", thread)
    job.expect("Run refund?").type("y\n").expect("Result of refund").type("Paid.\n").expect("Refunded.")
    at_prompt(job).type("Thanks.\r").expect("echo: Thanks.")
    at_prompt(job).type(CTRL_D).end()


def test_a_chat_takes_its_session_back_after_a_park(tenuto, model, client):
    job = tenuto.on_terminal("chat", "--base-url", model.url)
    at_prompt(job).type("one\r").expect("echo: one")
    client.call("tenuto.park", sessionId=tenuto.only_session())
    at_prompt(job).type("two\r").expect("echo: two")
    assert "authorization" not in model.requests[-1].headers


def test_a_chat_that_is_ended_restores_the_terminal_and_leaves_nothing(tenuto):
    job = at_prompt(tenuto.on_terminal("chat"))
    sidecar = job.sidecar()
    job.process.send_signal(signal.SIGTERM)
    assert not job.end(143).is_raw()
    assert has_ended(sidecar)
    assert tenuto.lines("sessions", "list", "--json") == []


def test_a_pipe_gives_one_message_a_line_up_to_the_first_failure(tenuto, model):
    assert tenuto("chat", stdin="\ufeffone\r\n\r\ntwo".encode(), TERM="dumb").out == "echo: one\necho: two\n"
    model.script(Reply("Overloaded.", status=400))
    assert tenuto("chat", stdin=b"one\ntwo\n", code=1).out == ""
    assert "UTF-8" in tenuto("chat", stdin=b"caf\xe9\n", code=1).err
