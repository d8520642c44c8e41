"""The built-in tools as a session drives them: approvals, rules, output and the marker."""

import contextlib
import os

import pytest

from support import RpcError, call, calls, refused, tool

from .steps import ALLOW_ALL, APPROVE, GATED, bash, put, results, started, write


def test_an_edit_is_shown_as_a_diff_and_waits_for_its_approval(create, model, work):
    file, session = put(work / "a.txt", "one\ntwo\n"), create(requestPermission=True)
    model.script(calls(call("edit", path="a.txt", old_str="two", new_str="three")))
    message, asked = session.send("go"), session.next("permission.requested")
    shown = asked["permissionRequest"]
    assert (shown["kind"], shown["diff"]) == ("write", session.requests()[0]["diff"])
    assert ("-two\n+three" in shown["diff"], file.read_text()) == (True, "one\ntwo\n")
    session.decide(asked)
    session.reply_to(message)
    assert file.read_text() == "one\nthree\n"


def test_with_no_rule_and_no_approver_nothing_is_changed(create, model, work):
    session = create()
    results(session, model, write("a"), bash("touch b"))
    assert (session.verdicts(), list(work.iterdir())) == (["denied"] * 2, [])


@pytest.mark.parametrize(("command", "verdict", "files"), [("touch b", "ok", ["b"]), ("mkdir b", "denied", [])])
def test_edited_arguments_run_unless_a_rule_denies_them(create, model, work, command, verdict, files):
    session = create(permissions="inbox", permissionRules={"deny": ["bash(mkdir *)"]})
    model.script(calls(bash("touch a")))
    message = session.send("go")
    session.answer(session.next("permission.requested"), APPROVE, arguments={"command": command})
    session.reply_to(message)
    assert (session.verdicts(), [path.name for path in work.iterdir()]) == ([verdict], files)
    assert command in model.requests[-1].texts("tool")[0]


def test_the_operators_rules_hold_beside_the_sessions_and_against_approving_all(launch, model, work):
    launch.configure('[permissions]\nallow = ["write(ours)"]\nask = ["write(asked)"]\ndeny = ["write(banned)"]\n')
    rules = {"allow": ["write(theirs)", "write(asked)", "write(banned)"]}
    session = launch.tcp().connect().create(workingDirectory=str(work), permissionRules=rules)
    results(session, model, *map(write, ["ours", "theirs", "asked", "banned", "other"]))
    assert {path.name for path in work.iterdir()} == {"ours", "theirs"}
    session.call("session.permissions.setApproveAll", enabled=True)
    told = results(session, model, *map(write, ["banned", "asked", "other"]))
    assert ({path.name for path in work.iterdir()}, "write(banned)" in told[0]) == ({"ours", "theirs", "other"}, True)


def test_a_compound_command_needs_a_rule_for_every_part(create, model, work):
    session = create(permissionRules={"allow": ["bash(echo *)"]})
    results(session, model, bash("echo a && echo b"))
    results(session, model, bash("echo a && touch b"), bash("echo $(touch c)"), bash("echo a > d"))
    assert (session.verdicts(), list(work.iterdir())) == (["ok"] + ["denied"] * 3, [])


def test_a_malformed_rule_is_named(create):
    with refused("invalid_params", naming="bash(oops"):
        create(permissionRules={"deny": ["bash(oops"]})


def test_a_rule_added_while_the_approver_thinks_holds_against_the_approval(create, model, work):
    session = create(requestPermission=True)
    model.script(calls(write("a")))
    message, asked = session.send("go"), session.next("permission.requested")
    session.call("session.options.update", permissionRules={"deny": ["write"]})
    session.decide(asked)
    session.reply_to(message)
    assert (session.verdicts(), list(work.iterdir())) == (["denied"], [])


def test_an_approval_for_the_session_covers_that_command_across_a_restart(create, model, work, restart):
    session = create(requestPermission=True)
    model.script(calls(bash("touch a")))
    message = session.send("go")
    session.decide(session.next("permission.requested"), "approve-for-session")
    session.reply_to(message)
    session = restart().resume(session)
    results(session, model, bash("touch a"))
    results(session, model, bash("touch b"), bash("touch a b"))
    assert session.verdicts() == ["ok", "ok", "denied", "denied"]


@pytest.mark.parametrize("name", ["write", "create"])
def test_approving_a_clients_tool_for_the_session_allows_no_built_in_one(create, client, model, work, name):
    session = create(tools=[tool(name, asks=True)], requestPermission=True)
    model.script(calls(name))
    message = session.send("go")
    session.decide(session.next("permission.requested"), "approve-for-session")
    session.give(session.next("external_tool.requested"), "written")
    session.reply_to(message)
    results(client.resume(session), model, write("a"))
    assert list(work.iterdir()) == []


def test_a_call_that_waited_its_turn_is_judged_by_the_files_as_they_are_then(create, model, work):
    (work / "private").mkdir()
    session = create(permissionRules={"allow": ["bash", "write(src/**)"]})
    results(session, model, bash("ln -s private src"), write("src/a"))
    assert (session.verdicts(), list((work / "private").iterdir())) == (["ok", "denied"], [])


def test_a_call_that_waited_its_turn_is_judged_by_the_rules_as_they_are_then(create, client, model, work):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(bash(GATED), bash("touch a")))
    message = session.send("go")
    started(work)
    client.resume(session, permissionRules={"deny": ["bash(touch *)"]})
    (work / "go").touch()
    session.reply_to(message)
    assert (session.verdicts(), (work / "a").exists()) == (["ok", "denied"], False)


def test_an_approval_does_not_follow_the_session_to_another_directory(create, model, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    session = create(requestPermission=True)
    model.script(calls(write("a")))
    message, asked = session.send("go"), session.next("permission.requested")
    with contextlib.suppress(RpcError):
        session.call("session.options.update", workingDirectory=str(elsewhere))
    session.decide(asked)
    session.call("tenuto.run.wait", messageId=message)
    assert list(elsewhere.iterdir()) == []


def test_output_streams_while_the_command_runs_and_is_stored_once(create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(bash(f"echo early; {GATED}")))
    message = session.send("go")
    assert "early" in session.next("tool.execution_partial_result")["partialOutput"]
    (work / "go").touch()
    assert "early\nfinished" in session.reply_to(message)
    assert session.stored("tool.execution_partial_result") == []


@pytest.mark.parametrize("padding", range(4))
def test_bad_bytes_and_a_cut_through_an_emoji_leave_a_valid_history(create, model, padding):
    command = rf"printf '\xff\xed\xa0\x80%{padding}s'; yes 😀😀😀😀😀😀😀😀 | head -n 4000 | tr -d '\n'"
    (told,) = results(create(permissionRules=ALLOW_ALL), model, bash(command))
    assert ("\ufffd" in told[:100], "\ufffd" in told[100:], len(told.encode()) < 40_000) == (True, False, True)


def test_the_model_reads_what_a_terminal_would_show(create, model):
    bar = r"for i in $(seq 5000); do printf '\033[2K\rfetching %d' $i; done; echo"
    command = bash(rf"{bar}; printf '\033[31mmismatch\033[0m\n'; {bar}")
    [told] = results(create(permissionRules=ALLOW_ALL), model, command)
    assert told == "fetching 5000\nmismatch\nfetching 5000\n[exit code 0]"


def test_no_command_waits_for_an_editor(launch, model, work):
    client = launch.tcp(PATH=os.environ["PATH"], EDITOR="sleep 600;:", GIT_EDITOR="sleep 600;:").connect()
    session = client.create(workingDirectory=str(work), permissionRules=ALLOW_ALL)
    commit = "git init -q && git -c user.name=Test -c user.email=test@example.com commit --allow-empty"
    assert "empty commit message" in results(session, model, bash(commit))[0]


def test_the_marker_lets_reads_pass_and_refuses_the_next_command(create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    session.call("tenuto.interrupt")
    model.script(calls(call("glob", pattern="*")), calls(bash("touch a"), write("b")), calls(write("c")))
    session.ask("go", source="system")
    assert session.verdicts() == ["ok", "user_aborted", "user_aborted", "ok"]
    assert [path.name for path in work.iterdir()] == ["c"]


def test_arguments_that_do_not_fit_fail_the_call_and_not_the_run(create, model):
    session = create(permissionRules=ALLOW_ALL)
    told = results(session, model, call("bash"), call("view", path=5), call("view", path="absent"))
    assert "ok" not in session.verdicts()
    assert all(word in text for word, text in zip(["command", "path", "absent"], told, strict=True)), told


def test_a_rejection_ends_the_calls_that_waited_behind_it(create, model, work):
    session = create(requestPermission=True, permissionRules={"allow": ["bash"]})
    model.script(calls(write("a"), bash("touch b")))
    message = session.send("go")
    session.decide(session.next("permission.requested"), "reject")
    session.ended(message)
    assert (session.verdicts(), list(work.iterdir())) == (["rejected", "not_started"], [])
