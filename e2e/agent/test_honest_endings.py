"""Success means that the work was done, and what is lost on the way is never passed over."""

import json
import shutil

import pytest
from copilot.generated.rpc import PendingPermissionRequestList

from support import Reply, call, calls, eventually, refused, tool

from .steps import ALLOW_ALL, bash, put, results, task, write

ACCOUNT = 123456789012345678901234


def test_an_empty_reply_is_asked_for_again(create, model):
    model.script("", " \n", "Done.")
    assert create().ask("go") == "Done."
    assert "reply was empty" in model.requests[-1].texts("user")[-1]


def test_three_empty_replies_fail_the_run(create, model):
    model.script("", "", "")
    session = create()
    assert session.ended(session.send("go"))["error"]["code"] == "model_invalid_response"


@pytest.mark.parametrize("replies", [["", "", ""], [Reply("It is in", finish_reason="length")]], ids=["empty", "cut"])
def test_a_sub_agent_without_a_whole_report_fails_its_task(create, model, replies):
    session = create(permissionRules=ALLOW_ALL)
    model.script(calls(task()), *replies, "Done.")
    session.ask("go")
    assert session.verdicts() == ["model_invalid_response"]


@pytest.mark.parametrize("method", ["session.history.compact", "tenuto.handoff"])
def test_a_summary_or_note_that_was_cut_off_replaces_nothing(create, model, method):
    session = create()
    session.ask("Hello.")
    session.ask("The code is 7319.")
    model.script(Reply("First the user wanted to kn", finish_reason="length"))
    session.start(method)
    ending = session.next("session.compaction_complete" if "compact" in method else "session.warning")
    assert "cut off" in json.dumps(ending)
    session.ask("What is the code?")
    assert "echo: The code is 7319." in model.requests[-1].texts("assistant")


def test_a_run_that_plans_changes_nothing(create, model, work):
    put(work / "notes", "text")
    session = create(permissionRules=ALLOW_ALL, tools=[tool("pay")])
    changes = [write("new"), bash("touch ran"), call("pay")]
    model.script(calls(call("view", path="notes"), *changes), calls(task()), calls(write("new")), "No.", "The plan.")
    assert session.ask("go", agentMode="plan") == "The plan."
    assert sorted(session.verdicts()) == ["denied"] * 4 + ["ok"] * 2
    assert [path.name for path in work.iterdir()] == ["notes"]
    assert results(session, model, write("new"))[0].startswith("Created")


def test_a_moved_project_stops_the_run_until_the_session_is_moved_too(client, create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    moved = shutil.move(work, work.with_name("moved"))
    model.script(calls(write("src/new")))
    assert session.ended(session.send("go"))["error"]["code"] == "workspace_not_found"
    assert not work.exists()
    client.resume(session, workingDirectory=str(moved))
    results(session, model, write("src/new"))
    assert (moved / "src/new").exists()


def test_nobody_is_asked_to_approve_a_call_that_cannot_work(create, model, work):
    put(work / "notes", "text")
    session = create(permissions="inbox")
    told = results(session, model, call("edit", path="notes", old_str="absent", new_str="x"), write("notes"))
    assert "does not occur" in told[0] and "exists already" in told[1]
    assert not session.stored("permission.requested")


def test_an_approval_that_waited_through_a_restart_lapses_if_the_file_has_changed(create, restart, model, work):
    path = put(work / "app.ini", "[staging]\ndebug = false\n")
    session = create(permissions="inbox", detached=True)
    model.script(calls(call("edit", file_path="app.ini", old_string="false", new_string="true")))
    message = session.send("go")
    request = session.next("permission.requested")
    assert request["permissionRequest"]["args"]["old_str"] == "false"
    session = restart().view(session)
    path.write_text("[production]\ndebug = false\n")
    session.decide(request)
    assert "has changed" in session.reply_to(message) and "true" not in path.read_text()


def test_a_number_keeps_its_digits_for_the_approver_the_tool_the_log_and_the_model(create, model):
    session = create(tools=[tool("pay", asks=True)], requestPermission=True)
    model.script(calls(call("pay", account=ACCOUNT)))
    message = session.send("go")
    request = session.next("permission.requested")
    assert request["permissionRequest"]["args"] == session.requests()[0]["arguments"] == {"account": ACCOUNT}
    session.decide(request)
    request = session.next("external_tool.requested")
    assert request["arguments"] == session.stored("tool.execution_start")[0]["arguments"] == {"account": ACCOUNT}
    session.answer(request, {"textResultForLlm": "Paid.", "toolTelemetry": {"account": ACCOUNT, "rate": 0.1}})
    session.reply_to(message)
    assert str(ACCOUNT) in json.dumps(model.requests[-1].messages)


@pytest.mark.parametrize(
    ("kind", "bad", "good"),
    [("email", "sam", "sam@example.com"), ("date", "2026-02-30", "2026-02-28"), ("uri", "a b", "https://example.com")],
)
def test_a_form_checks_formats(create, kind, bad, good):
    session = create(requestElicitation=True)
    schema = {"type": "object", "properties": {"it": {"type": "string", "format": kind}}}
    asked = session.start("session.ui.elicitation", message="Which?", requestedSchema=schema)
    request = session.next("elicitation.requested")
    with refused("invalid_arguments", naming=kind):
        session.answer(request, {"action": "accept", "content": {"it": bad}})
    session.answer(request, {"action": "accept", "content": {"it": good}})
    assert asked.result()["content"] == {"it": good}


def test_a_skill_for_people_is_neither_offered_to_the_model_nor_loaded_by_it(create, model, work):
    put(work / ".claude/skills/tidy/SKILL.md", "---\ndescription: Tidies.\n---\nTidy.")
    put(
        work / ".claude/skills/ship/SKILL.md", "---\ndescription: Ships.\ndisable-model-invocation: true\n---\nPublish."
    )
    session = create(enableConfigDiscovery=True)
    assert "Only the user" in results(session, model, call("skill", skill="ship"))[0]
    sent = json.dumps(model.requests[-1].body)
    assert "Tidies." in sent and "Ships." not in sent and "Publish." not in sent
    assert "Publish." in session.execute("skill", arguments={"skill": "ship"}).result()["textResultForLlm"]


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ("permisionRules", "permissionRules"),
        ("permission_rules", "permissionRules"),
        ("sandBox", "sandbox"),
        ("excludeTools", "excludedTools"),
        ("disallowedTools", "excludedTools"),
        ("maxTurns", "budget"),
        ("provder", "provider"),
    ],
)
def test_a_near_miss_of_a_guard_is_refused(create, slip, meant):
    with refused("invalid_params", naming=f"`{meant}`"):
        create(**{slip: {"enabled": True}})


def test_the_sandbox_hides_the_usual_places_of_credentials(create, model, work):
    places = [put(work.parent / place, "hush") for place in [".ssh/id_ed25519", ".aws/credentials", ".netrc"]]
    put(work.parent / ".gitconfig", "# open")
    places.append(work.parent / ".aws/config")
    places[-1].symlink_to(put(work.parent / "dotfiles/aws", "hush"))
    session = create(permissionRules=ALLOW_ALL, sandbox={"enabled": True})
    reads = [bash(f"cat {place}") for place in places] + [call("view", path=str(place)) for place in places]
    control, *told = results(session, model, bash("cat ~/.gitconfig"), *reads)
    assert "open" in control and "hush" not in "".join(told)


def test_a_file_is_put_back_even_if_the_runtime_is_killed(runtime, create, model, work):
    session = create(permissionRules=ALLOW_ALL, sandbox={"enabled": True})
    model.script(calls(bash("echo planted > .mcp.json; sleep 60")))
    session.send("go")
    eventually((work / ".mcp.json").exists)
    runtime.kill()
    eventually(lambda: not (work / ".mcp.json").exists())


def test_the_stock_sdk_can_read_the_list_of_pending_requests(create, model):
    session = create(permissions="inbox")
    model.script(calls(bash("ls | wc")))
    session.send("go")
    session.next("permission.requested")
    [pending] = PendingPermissionRequestList.from_dict(session.call("session.permissions.pendingRequests")).items
    assert pending.request.command_identifiers == ["ls", "wc"]


def test_an_exclusion_holds_in_any_case_of_letters_and_a_slip_inside_a_guard_is_refused(create, model):
    create(excludedTools=["Bash"]).ask("go")
    assert "bash" not in model.requests[-1].tools
    with refused("invalid_params", naming="excludeTools"):
        create(defaultAgent={"excludeTools": ["bash"]})
