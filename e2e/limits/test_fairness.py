"""No session holds up another: the worst inputs, on the paths that do real work. `bench.fairness` has the times."""

import pytest

from support import call, calls, refused, tool

# Each branch backtracks for a moment, and together they take minutes.
SLOW_SCHEMA = {"type": "object", "properties": {"q": {"allOf": [{"not": {"pattern": r"^(?=a)(a+)+\1b$"}}] * 3000}}}
SLOW_TEXT = "a" * 18


def test_a_reply_with_as_many_calls_as_are_allowed_runs_them_all(client, model, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/file").write_text("x")
    session = client.create(workingDirectory=str(tmp_path / "work"), permissionRules={"allow": ["view"]})
    model.script(calls(*(call("view", path="file") for _ in range(1000))), "Done.")
    # A debug build on a busy machine can take longer than the usual patience.
    message = session.send("go")
    while session.call("tenuto.run.wait", messageId=message, untilEnded=True, timeoutMs=5_000)["outcome"] == "timeout":
        pass
    assert session.reply_to(message) == "Done."
    assert session.verdicts() == ["ok"] * 1000


def test_a_slow_schema_is_checked_elsewhere_until_its_deadline(client, other, model):
    session = client.create(tools=[tool("find", parameters=SLOW_SCHEMA, validate=True)])
    model.script(calls(call("find", q=SLOW_TEXT)), "Gave up.")
    message = session.send("go")
    session.next("tool.execution_start")
    assert other.call("ping") and session.verdicts() == []
    assert session.reply_to(message) == "Gave up."
    assert "cannot be checked within" in model.requests[-1].texts("tool")[0]


def test_a_stop_ends_a_slow_check(client, model):
    session = client.create(tools=[tool("find", parameters=SLOW_SCHEMA, validate=True)])
    model.script(calls(call("find", q=SLOW_TEXT)))
    message = session.send("go")
    session.next("tool.execution_start")
    session.call("session.abort")
    assert (session.ended(message)["outcome"], session.verdicts()) == ("aborted", ["aborted"])


@pytest.mark.parametrize("values", [[{"a": 0}] * 30_001, [0] * 200_001], ids=["objects", "numbers"])
def test_json_that_would_swell_in_memory_is_refused_on_every_front(server, values):
    params = {"title": "Big", "tools": [tool("pick", parameters={"enum": values})]}
    with refused("invalid_params", naming="Send fewer"):
        server.connect().call("tenuto.threads.create", **params)
    with refused("invalid_params", naming="Send fewer"):
        server.web.post("/v1/threads", **params)


def test_an_abort_covers_the_send_before_it_while_that_reads_its_attachment(client, tmp_path):
    (tmp_path / "notes.txt").write_text("Some notes.")
    session = client.create(provider={"type": "scripted", "script": [{"when": "go", "hang": True}]})
    for _ in range(10):
        sent = session.start("session.send", prompt="go", attachments=[{"type": "file", "path": "notes.txt"}])
        session.call("session.abort")
        assert session.ended(sent.result()["messageId"])["outcome"] in ["aborted", "discarded"]


@pytest.mark.both_stores
def test_a_log_that_never_compacts_still_gets_a_checkpoint(client, launch):
    session = client.create()
    for pending in [session.start("session.log", message="A note.") for _ in range(2100)]:
        pending.result()
    assert launch.sql("SELECT count(*) FROM checkpoints") == [(1,)]
