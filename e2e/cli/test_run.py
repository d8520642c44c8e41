"""What `tenuto run` prints, and where its model calls go."""

import json

import pytest

from support import MockModel, Reply, calls, eventually

HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b31m\rb\u202ec"


def test_the_answer_streams_to_stdout_with_nothing_else(tenuto, model):
    reply = model.hold(["Os", "lo."])
    job = tenuto.start("run", "Capital", "of", "Norway?")
    eventually(lambda: job.out == "Oslo.")
    reply.release()
    assert job.end().out == "Oslo.\n"
    assert model.requests[0].texts("user") == ["Capital of Norway?"]


def test_json_is_the_events_and_then_the_summary_of_this_run_alone(tenuto, model):
    session = tenuto("run", "--json", "first").summary["sessionId"]
    model.script(Reply("Looking.", calls=calls("absent").calls), Reply(["Do", "ne."]))
    *events, summary = tenuto.lines("run", "--json", "--resume", session[:4], "second")
    usage = {"inputTokens": 20, "outputTokens": 6}
    ending = {"outcome": "completed", "error": None, "refusal": None}
    left = {"verified": None, "changedFiles": [], "refusedCalls": [], "jobs": [], "timers": []}
    assert summary == {"sessionId": session, **ending, **left, "output": "Done.", "usage": usage}
    assert [events[0]["type"], events[-1]["type"]] == ["user.message", "tenuto.run_ended"]
    assert "".join(event["data"].get("deltaContent", "") for event in events) == "Looking.Done."
    assert model.requests[-1].texts("user") == ["first", "second"]


def test_a_failed_run_says_why_on_stderr_and_in_the_summary(tenuto, model):
    model.default = Reply("No such model.", status=400)
    failed = tenuto("run", "hi", code=1)
    assert failed.out == ""
    assert "No such model." in failed.err
    summary = tenuto("run", "--json", "hi", code=1).summary
    assert (summary["outcome"], summary["error"]["code"], summary["output"]) == ("failed", "model_rejected", "")


@pytest.mark.parametrize(
    ("words", "env", "code", "error", "cure"),
    [
        (["hi"], {"OPENAI_BASE_URL": None}, 1, "model_not_configured", "--base-url"),
        (["hi", "--resume", "absent"], {}, 1, "session_not_found", "tenuto sessions list"),
        (["hi", "--config", "absent.toml"], {}, 1, "invalid_config", "absent.toml"),
        (["hi", "--base-url", "not a URL"], {}, 2, "invalid_params", "--base-url"),
        ([" "], {}, 2, "invalid_params", "pipe one in"),
    ],
)
def test_a_run_that_cannot_start_ends_with_a_summary_and_stores_nothing(tenuto, words, env, code, error, cure):
    ended = tenuto("run", "--json", *words, code=code, **env)
    assert ended.summary.pop("error")["code"] == error
    assert {"sessionId": None, "outcome": "failed", "output": "", "usage": {}}.items() <= ended.summary.items()
    assert cure in ended.err
    assert tenuto.lines("sessions", "list", "--json") == []


class BreaksOff(Reply):
    """The mock reads `keep_alive` only once it has sent the text, so the connection ends there."""

    def __getattribute__(self, name):
        if name == "keep_alive":
            raise ConnectionResetError
        return super().__getattribute__(name)


def test_text_that_a_retry_voids_is_explained_and_left_out_of_the_summary(tenuto, model):
    model.script(*[BreaksOff("It is Ber", held=True), "It is Oslo."] * 2)
    ended = tenuto("run", "Capital?")
    assert ended.out == "It is Ber\nIt is Oslo.\n"
    assert "Disregard the last 9 bytes" in ended.err
    assert "Trying again" in ended.err
    assert tenuto("run", "--json", "Capital?").summary["output"] == "It is Oslo."


def test_a_model_is_kept_until_another_is_named(tenuto, model):
    tenuto("run", "--model", "small", "one")
    session = tenuto.only_session()
    tenuto("run", "--resume", session, "two")
    tenuto("run", "--resume", session, "--model", "large", "three")
    assert [request.body["model"] for request in model.requests] == ["small", "small", "large"]


def test_a_base_url_gets_only_a_key_that_is_named_beside_it(tenuto, model):
    with MockModel() as other:
        other.script(Reply("Who are you?", status=401))
        assert "--api-key-env" in tenuto("run", "--base-url", other.url, "hi", code=1).err
        tenuto("run", "--base-url", other.url, "--api-key-env", "OTHER_KEY", "hi", OTHER_KEY="other-key-77")
        unset = tenuto("run", "--base-url", other.url, "--api-key-env", "sk-pasted", "hi", code=2)
    assert [request.headers.get("authorization") for request in other.requests] == [None, "Bearer other-key-77"]
    assert "sk-pasted" not in unset.err
    assert model.requests == []
    assert tenuto.launch.files_holding("other-key-77") == []


def test_a_session_with_its_own_endpoint_never_falls_back_to_the_default(tenuto, model):
    with MockModel() as other:
        tenuto("run", "--base-url", other.url, "private")
        session = tenuto.only_session()
        assert "--base-url" in tenuto("run", "--resume", session, "more", code=1).err
        tenuto("run", "--resume", session, "--base-url", other.url, "again")
    assert other.requests[-1].texts("user") == ["private", "again"]
    assert model.requests == []


def test_a_resume_without_a_prompt_prints_the_last_answer_and_changes_nothing(tenuto):
    tenuto("run", "one")
    session = tenuto.only_session()
    tenuto("run", "--resume", session, "two")
    before = tenuto("sessions", "export", session).out
    assert tenuto("run", "--resume", session).out == "echo: two\n"
    assert tenuto("sessions", "export", session).out == before


def test_a_resume_with_nothing_to_do_asks_for_a_prompt(tenuto, thread):
    assert "Give a prompt" in tenuto("run", "--resume", thread, code=2).err


def test_text_is_exact_unless_it_could_reach_a_terminal(tenuto, model):
    model.default = Reply(list(HOSTILE))
    assert tenuto("run", "hi").out == HOSTILE + "\n"
    assert r"a\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}31mb\u{202e}c" in tenuto.on_terminal("run", "hi").end().screen
    through_pipe = tenuto.on_terminal("run", "hi", piped=["stdout"]).end().out
    assert through_pipe == r"a\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}31m" + "\rb\u202ec\n"
    tenuto.on_terminal("run", "hi", script='exec "$@" > answer.txt').end()
    assert (tenuto.launch.folder / "answer.txt").read_bytes().decode() == HOSTILE + "\n"

    as_json = tenuto("run", "--json", "hi").out
    assert json.loads(as_json.splitlines()[-1])["output"] == HOSTILE
    shown = tenuto("sessions", "show", json.loads(as_json.splitlines()[-1])["sessionId"]).out
    model.default = Reply(HOSTILE, status=400)
    for text in as_json, shown, tenuto("run", "hi", code=1).err:
        assert "title" in text
        assert text.replace("\n", "").isprintable()


def test_a_long_wait_says_what_it_is_for(tenuto, model):
    reply = model.hold()
    job = tenuto.start("run", "hi")
    eventually(lambda: "Waiting for the model" in job.err)
    reply.release()
    assert "\x1b" not in job.end().err


def test_a_terminal_s_note_of_a_wait_is_erased_before_the_answer(tenuto, model):
    model.script(held := Reply(held=True, calls=calls("absent").calls), "Done.")
    job = tenuto.on_terminal("run", "hi", NO_COLOR="1").expect("Waiting for the model")
    held.release()
    job.expect("\r\x1b[Kcall absent {}").expect("Done.").end()


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_is_for_terminals_that_want_it(tenuto, env, coloured):
    screen = tenuto.on_terminal("sessions", "show", "absent", **env).end(1).screen
    assert "There is no session" in screen
    assert ("\x1b" in screen) == coloured
