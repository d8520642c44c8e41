"""A skill that the model has loaded outlasts whatever replaces its context."""

import json

import pytest

from support import Reply, call, calls

pytestmark = pytest.mark.both_stores

RULE = "End each report with LEDGER-END."


@pytest.fixture
def create(client, model, tmp_path):
    for name, text in [("ledger", RULE), ("tome", "Chapter and verse. " * 400), ("unused", "Rhyme.")]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "SKILL.md").write_text(f"---\ndescription: For reports.\n---\n{text}")
    model.default = "Fine."
    return lambda **options: client.create(skillDirectories=[str(tmp_path)], **options)


def load(session, model, *names):
    model.script(calls(*(call("skill", skill=name) for name in names)))
    session.ask("Write a report.")


def compact(session):
    assert session.call("session.history.compact")["success"]


def hand_off(session):
    session.call("tenuto.handoff")
    session.next("session.context_cleared")


def context(session, model):
    session.ask("Go on.")
    return json.dumps(model.requests[-1].messages[1:])


@pytest.mark.parametrize("first", [compact, hand_off])
@pytest.mark.parametrize("second", [compact, hand_off])
def test_it_is_there_once_after_each_renewal_a_restart_and_a_fork(create, model, restart, first, second):
    session = create()
    load(session, model, "ledger", "absent"), load(session, model, "ledger")
    first(session)
    told = context(session, model)
    assert (told.count(RULE), "Rhyme." in told, "absent'," in told) == (1, False, False)
    client = restart()
    session = client.resume(session)
    fork = client.view(session).fork()
    for each in [session, fork]:
        assert context(each, model).count(RULE) == 1
        second(each)
        assert context(each, model).count(RULE) == 1


def test_one_that_is_too_long_is_named_and_leaves_room_for_the_others(create, model):
    session = create(provider=model.provider(maxPromptTokens=10_000))
    load(session, model, "ledger", "tome")
    compact(session)
    told = context(session, model)
    assert RULE in told and "Chapter" not in told and "again with `skill` before you use it: tome" in told


def test_one_whose_result_is_kept_is_not_told_twice(create, model):
    session = create(provider=model.provider(maxPromptTokens=10_000))
    session.ask("Hello.")
    model.script(Reply(calls=(call("skill", skill="ledger"),), tokens=9_600))
    session.ask("Write a report.")
    assert session.stored("session.compaction_complete")[0]["success"]
    assert context(session, model).count(RULE) == 1


def test_a_truncation_unloads_it_and_a_sub_agents_is_its_own(create, model):
    session = create()
    model.script(
        calls(call("task", agent_type="general-purpose", prompt="Report.")), calls(call("skill", skill="ledger"))
    )
    session.ask("Have it written.")
    assert session.verdicts() == ["ok", "ok"]
    load(session, model, "ledger")
    loading = [event for event in session.call("session.getMessages")["events"] if event["type"] == "user.message"][-1]
    session.call("session.history.truncate", eventId=loading["id"])
    compact(session)
    assert RULE not in context(session, model)


def test_a_skill_that_the_model_has_no_room_for_does_not_come_back(client, model, tmp_path):
    folder = tmp_path / "skills" / "long"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\ndescription: Long.\n---\n" + "Chapter and verse. " * 1600)
    session = client.create(skillDirectories=[str(folder.parent)])
    too_long = Reply("The maximum context length is 8192 tokens.", status=400)
    model.default = lambda request: too_long if len(json.dumps(request.body)) > 32768 else "Fine."
    assert session.ask("Hello.") == "Fine."
    model.script(calls(call("skill", skill="long")))
    assert session.ask("Use the skill.") == "Fine."
    session.call("session.history.compact")
    assert session.ask("After a summary.") == "Fine."
    session.call("tenuto.handoff")
    session.next("session.context_cleared")
    assert session.ask("After a handoff.") == "Fine."
