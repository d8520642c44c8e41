"""Sub-agents that stream, compact, nest and work as jobs."""

import pytest
from agent.steps import ALLOW_ALL, alive, put, task, write

from support import Reply, RpcError, call, calls, eventually

from .steps import background, gated, jobs, notices, pid_of, release, woken


def in_background(prompt, agent="general-purpose"):
    return call("task", agent_type=agent, prompt=prompt, description="the part", mode="background")


def by_first_message(model, **scripts):
    """Agents that work side by side ask in any order, so each has a script of its own, under its prompt."""

    def reply(request):
        script = scripts.get(request.texts("user")[0])
        return script.pop(0) if script else "Noted."

    model.default = reply


def last_request_of(model, prompt):
    return [request for request in model.requests if request.texts("user")[0] == prompt][-1]


def test_a_sub_agent_streams_under_its_own_id(create, model):
    session = create(streaming=True)
    model.script(calls(task()), Reply(["Re", "port."]), "Done.")
    session.ask("go")
    [started], [replied] = session.stored("subagent.started"), session.stored("tenuto.subagent_replied")
    session.seen("assistant.message_delta")
    deltas = [it for it in session.live() if it["type"] == "assistant.message_delta"]
    assert [(it.get("agentId"), it["data"]["deltaContent"]) for it in deltas] == [
        (started["callId"], "Re"),
        (started["callId"], "port."),
        (None, "Done."),
    ]
    assert deltas[0]["data"]["messageId"] == replied["messageId"]
    assert deltas[0]["data"]["parentToolCallId"] == started["toolCallId"]


def test_a_client_can_do_without_those_deltas(create, model):
    session = create(streaming=True, includeSubAgentStreamingEvents=False)
    model.script(calls(task()), "Report.", "Done.")
    session.ask("go")
    assert [it["deltaContent"] for it in session.seen("assistant.message_delta")] == ["Done."]


@pytest.mark.parametrize("sign", ["its count of tokens", "a refusal"])
def test_a_sub_agent_is_compacted_and_keeps_its_task(create, model, work, sign):
    put(work / "part", "text")
    session = create(permissionRules=ALLOW_ALL, modelCapabilities={"limits": {"max_prompt_tokens": 1_000}})
    reads = [calls(call("view", path="part")) for _ in range(2)]
    if sign == "a refusal":
        reads.append(Reply("This model's maximum context length is 1000 tokens.", status=400))
    else:
        reads[1].tokens = 990
    model.script(calls(task("explore", "Read every part.")), *reads, "Two were read.", "Report.", "Done.")
    assert session.ask("go") == "Done."
    summary, after, parent = model.requests[-3:]
    assert summary.is_for_summary and summary.texts("user")[0] == "Read every part."
    assert "Two were read." in after.texts("user")[0] and "Read every part." in after.texts("user")[0]
    assert (parent.texts("user"), parent.texts("tool")) == (["go"], ["Report."])
    assert [it.get("agentId") is not None for it in session.log() if "compaction" in it["type"]] == [True, True]


def test_sub_agents_nest_three_deep_and_explore_starts_none(create, model):
    session = create()
    model.script(calls(task()), calls(task()), calls(task()), "3", "2", calls(task("explore")), "x", "1", "Done.")
    assert session.ask("go") == "Done."
    assert ["task" in request.tools for request in model.requests[:4]] == [True, True, True, False]
    assert "task" not in model.requests[6].tools


def test_a_nested_agent_has_no_tool_that_the_one_above_it_lacks(create, model):
    session = create(customAgents=[{"name": "lead", "prompt": "Delegate.", "tools": ["task", "view"]}])
    model.script(calls(task("lead")), calls(task()), "2", "1", "Done.")
    session.ask("go")
    assert model.requests[2].tools == ["view", "task"]


def test_a_full_house_of_sub_agents_can_still_start_their_own(create, model):
    def reply(request):
        prompt = request.texts("user")[0]
        if request.texts("tool") or prompt == "leaf":
            return "Done."
        return calls(*[task(prompt="branch") for _ in range(17)]) if prompt == "go" else calls(task(prompt="leaf"))

    model.default = reply
    session = create()
    assert (session.ask("go"), len(session.stored("subagent.completed"))) == ("Done.", 34)


@pytest.mark.both_stores
def test_a_sub_agent_in_the_background_outlasts_its_run_and_a_kill(create, model, restart):
    session, held = create(), Reply(held=True)
    by_first_message(model, go=[calls(in_background("part")), "Started."], part=[held, "The report."])
    assert session.ask("go") == "Started."
    held.wait_until_asked()
    assert session.ask("Meanwhile?") == "Noted."
    session = restart().resume(session, continuePendingWork=True)
    woken(session)
    [notice] = notices(model.requests[-1])
    assert notice.endswith("(the part) has ended.\n> The report.")


def test_its_calls_need_approval_and_an_abort_ends_them(create, model, work):
    session = create(requestPermission=True)
    by_first_message(model, go=[calls(in_background("part"))], part=[calls(background(gated())), Reply(held=True)])
    session.ask("go")
    session.decide(session.next("permission.requested"))
    pid = pid_of(work)
    session.call("session.abort")
    assert (alive([pid]), jobs(session)) == ([], [])
    session.ask("and?")
    assert len(notices(last_request_of(model, "go"))) == 2


def test_one_that_was_started_for_a_plan_changes_nothing_after_that_run(create, model, work):
    session, held = create(permissionRules=ALLOW_ALL), Reply(calls=(write("file"),), held=True)
    by_first_message(model, go=[calls(in_background("part"))], part=[held])
    session.ask("go", agentMode="plan")
    held.release()
    woken(session)
    assert not (work / "file").exists()


def test_it_spends_the_budget_of_its_run(create, model):
    session = create(budget={"maxTurns": 6})
    by_first_message(model, go=[calls(in_background("part"))], part=[calls(f"tool{it}") for it in range(20)])
    session.send("go")
    assert session.next("session.error")["errorCode"] == "budget_exhausted"
    assert len(model.requests) <= 6 and jobs(session) == []


def test_a_sub_agent_hears_of_its_own_job_and_leaves_a_running_one_to_its_parent(create, model, work):
    session = create(permissionRules=ALLOW_ALL)
    starts = calls(background(gated("a")), background(gated("b")))
    waits = calls(call("read_bash", id="job-1", until="end"))
    by_first_message(model, go=[calls(task(prompt="part"))], part=[starts, waits])
    message = session.send("go")
    session.next("tenuto.wait_started")
    release(work, "a")
    session.reply_to(message)
    assert "job-1" in notices(last_request_of(model, "part"))[0]
    release(work, "b")
    woken(session)
    [notice] = notices(model.requests[-1])
    assert "job-2" in notice


def test_a_client_starts_a_sub_agent_and_writes_to_it(create, model):
    session, held = create(), Reply("First.", held=True)
    by_first_message(model, part=[held, "Second."])
    job = session.call("session.tasks.startAgent", agentType="explore", prompt="part", name="mine")["agentId"]
    held.wait_until_asked()
    assert session.call("session.tasks.sendMessage", id=job, message="Look again.") == {"sent": True}
    held.release()
    woken(session)
    assert "> Look again." in last_request_of(model, "part").texts("user")[-1]
    [listed] = eventually(lambda: session.call("session.tasks.list")["tasks"])
    assert (listed["agentType"], listed["description"], listed["result"]) == ("explore", "mine", "Second.")
    assert not session.call("session.tasks.sendMessage", id=job, message="Late.")["sent"]


@pytest.mark.parametrize("wrong", [{"agentType": "nobody"}, {"model": "no-such-model"}])
def test_an_agent_or_a_model_that_is_not_there_starts_nothing(create, wrong):
    session = create()
    with pytest.raises(RpcError, match=next(iter(wrong.values()))):
        session.call("session.tasks.startAgent", **{"agentType": "explore", "prompt": "part", **wrong})
    assert session.call("session.tasks.list") == {"tasks": []}
