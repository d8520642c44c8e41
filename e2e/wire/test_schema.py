"""`tenuto schema` describes the real traffic, and the stock SDK can read all of it."""

import json
import shutil
from pathlib import Path

import pytest
from copilot import CopilotClient, RuntimeConnection
from copilot.session_events import session_event_from_dict
from jsonschema import Draft202012Validator

from support import TOKEN, Reply, call, calls, eventually, refused, tool
from support.clock import SteppingClock
from support.images import PNG_BLOB

EVERYTHING = Path(__file__).parents[1] / "node/node_modules/@modelcontextprotocol/server-everything/dist/index.js"


@pytest.fixture
def schema(launch):
    return json.loads(launch.run("schema").stdout)


@pytest.fixture
def clock(tmp_path):
    return SteppingClock(tmp_path)


@pytest.fixture
def runtime(launch, clock):
    launch.configure('[workspaces.shop]\npath = "."')
    return launch.tcp(**clock.env)


@pytest.fixture
def tour(client, model, launch, clock):
    """A session that has been through every method but the last two, and every extension event."""
    options = {"tools": [tool("pay", asks=True), tool("click")], "requestPermission": True, "cleanupWindow": True}
    session = client.create(streaming=True, labels={"team": "a"}, unheardOf=True, **options)
    take_turns(session, model)
    stop_in_every_way(session, model)
    session = client.resume(session, **options)
    sit_and_hand_off(session, model, options)
    work_as_an_agent(session, model, launch)
    finish_against_the_odds(session, model, clock)
    work_in_the_background(session, model)
    make_a_plan(session, model, clock)
    session.call("session.options.update", model="another")
    session.call("session.model.switchTo", modelId="a-third")
    session.call("session.name.set", name="Tour")
    session.call("session.permissions.setApproveAll", enabled=True)
    client.call(
        "session.eventLog.releaseInterest", **session.call("session.eventLog.registerInterest", eventType="abort")
    )
    for level in ["info", "warning", "error"]:
        session.call("session.log", message="a note", level=level)
    for method in [
        "getMessages",
        "eventLog.read",
        "eventLog.tail",
        "getMetadata",
        "setForeground",
        "destroy",
        "detach",
    ]:
        session.call(f"session.{method}")
    session.call("tenuto.transcript")
    for method in ["ping", "status.get", "auth.getStatus", "models.list", "tenuto.watch", "tenuto.sessions.list"]:
        client.call(method)
    for method in ["list", "getLastId", "getForeground"]:
        client.call(f"session.{method}")
    return session


def take_turns(session, model):
    model.script(calls("pay", "pay"), "Paid.", Reply("No.", status=400))
    message = session.send("pay", idempotencyKey="once")
    first, second = session.next("permission.requested"), session.next("permission.requested")
    for prompt in ["later", "never"]:
        session.send(prompt)
    session.status(), session.requests()
    for method in ["permissions.pendingRequests", "queue.pendingItems", "queue.removeMostRecent", "queue.clear"]:
        session.call(f"session.{method}")
    session.answer(first, {"kind": "approve-once"}, arguments={"amount": 1}, by="approver")
    session.decide(second, "reject", feedback="Once is enough.")
    session.give(session.next("external_tool.requested"), "done")
    session.ended(message)
    session.ended(session.send("fail"))
    session.call("session.sendAndWait", prompt="again")
    for count in [8, 1, 0]:
        session.ask("look", attachments=[PNG_BLOB] * count)


def sit_and_hand_off(session, model, options):
    client, worker = session.client, {"workspace": "shop", "label": "helper"}
    client.resume(session, seat={"workspace": "shop"}, **options)
    session.call("session.queue.clear")
    session.execute("seats_whoami").result()
    client.call("tenuto.seats.spawn", **worker, charter="Help.")
    client.call("tenuto.seats.update", **worker, charter="Test.")
    session.ended(client.call("tenuto.seats.send", workspace="shop", message="hi", confirm=True)["messageId"])
    for method in ["list", "mail", "whoami"]:
        session.call(f"tenuto.seats.{method}")
    session.call("session.history.compact")
    session.next("session.context_cleared")
    note = model.hold()
    session.call("tenuto.handoff")
    note.wait_until_asked()
    client.call("tenuto.seats.despawn", workspace="shop", label="lead")


def work_as_an_agent(session, model, launch):
    (skill := launch.folder / "skills/greet").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\ndescription: Greets.\n---\nSay hello.")
    options = {
        "permissions": "inbox",
        "permissionRules": {"allow": ["bash", "glob"]},
        "budget": {"maxDurationMs": 600_000},
        "skillDirectories": [str(skill.parent)],
        "customAgents": [{"name": "critic", "prompt": "Criticise."}],
        "mcpServers": {"everything": {"command": shutil.which("node"), "args": [str(EVERYTHING)]}},
    }
    session.client.resume(session, **options)
    asked = [call("skill", skill="greet"), call("ask_user", question="Go?"), call("create", path="a", file_text="a")]
    model.script(calls(call("task", agent_type="explore", prompt="Look.")), calls(call("glob", pattern="*")), "Seen.")
    model.script(calls(*asked, call("bash", command="echo hi")), "Prose.", "{}")
    output = {"type": "json_schema", "jsonSchema": {"schema": {"type": "object"}}}
    attachment = {"type": "blob", "mimeType": "text/plain", "data": "aGk="}
    message = session.send("Work.", responseFormat=output, attachments=[attachment])
    permission = session.next("permission.requested", originatingMessageId=message)
    session.call("tenuto.park")
    session.client.resume(session, **options)
    session.answer(session.next("user_input.requested"), "Yes.")
    session.decide(permission)
    session.reply_to(message)
    form = session.start("session.ui.elicitation", message="?", requestedSchema={"type": "object", "properties": {}})
    request = session.next("elicitation.requested")["requestId"]
    session.call("session.ui.handlePendingElicitation", requestId=request, result={"action": "decline"})
    form.result()
    session.call("session.agent.select", name="critic")
    for verb in ["disable", "enable"]:
        session.call(f"session.skills.{verb}", name="greet")
    eventually(lambda: session.call("session.mcp.isServerRunning", serverName="everything")["running"])
    [resource, *_] = session.call("session.mcp.resources.list", serverName="everything")["resources"]
    session.call("session.mcp.resources.read", serverName="everything", uri=resource["uri"])
    session.call("session.mcp.prompts.get", serverName="everything", promptName="simple-prompt")
    session.call("session.mcp.oauth.handlePendingRequest", requestId="none", result={"kind": "cancelled"})
    for verb in ["list", "listTools", "resources.listTemplates", "prompts.list", "stopServer"]:
        session.call(f"session.mcp.{verb}", serverName="everything")
    for method in ["agent.list", "agent.reload", "agent.getCurrent", "agent.deselect", "skills.list", "skills.reload"]:
        session.call(f"session.{method}")
    for method in ["session.model.getCurrent", "session.metadata.activity", "sessions.fork", "tools.list"]:
        session.call(method)
    session.ask("Forget this.")
    session.call("session.history.truncate", eventId=session.log()[-1]["id"])
    session.call("session.options.update", enableFileChangeTracking=True)
    model.script(calls(call("bash", command="echo hi > a")))
    session.ask("Undo this.")
    point = session.call("session.history.listRewindPoints")["points"][-1]["eventId"]
    session.call("session.history.previewRewind", eventId=point)
    session.call("session.history.rewind", eventId=point, mode="conversation-and-files")
    session.call("tenuto.rewind.undo")


def finish_against_the_odds(session, model, clock):
    session.call("session.options.update", budget={"maxDurationMs": 600_000, "maxRepeats": 1})
    model.script(*[Reply("Busy.", status=429)] * 2, *[calls("no_such_tool")] * 3)
    session.ended(session.send("Go in circles."))
    reply = model.hold("Done.")
    message = session.call("tenuto.retry")["messageId"]
    reply.wait_until_asked()
    clock.step(60)
    reply.release()
    session.reply_to(message)
    model.script(calls("no_such_tool"), "A summary.")
    session.call("session.history.compact")
    session.call("tenuto.usage")
    session.client.call("tenuto.stalls.list")
    assert session.call("tenuto.release", seq=0) == {"success": False}


def work_in_the_background(session, model):
    session.call("session.options.update", budget={})
    model.script(calls(call("bash", command="echo hi; sleep 60")), calls(call("read_bash", id="job-1")))
    message = session.send("Serve.")
    session.next("tool.execution_partial_result")
    task = eventually(lambda: session.call("session.tasks.getCurrentPromotable").get("task"))
    eventually(lambda: session.call("session.tasks.getProgress", id=task["id"])["progress"]["recentOutput"])
    session.call("session.tasks.promoteCurrentToBackground")
    session.ended(message)
    model.script(calls(call("bash", command="echo more; sleep 60", background=True)))
    model.script(calls(call("read_bash", id="job-2", wait=60)))
    session.ask("Serve more.")
    session.status()
    for job in ["job-1", "job-2"]:
        session.call("session.tasks.cancel", id=job, wake=False)
    for verb in ["list", "refresh", "promoteToBackground", "remove"]:
        session.call(f"session.tasks.{verb}", id="job-1")
    job = session.call("session.tasks.startAgent", agentType="explore", prompt="Look.", name="looker")["agentId"]
    session.call("session.tasks.sendMessage", id=job, message="Closely.")
    session.call("session.tasks.waitForPending")
    later = session.call("tenuto.schedule.add", prompt="Later.", cron="0 9 1 1 *", timezone="Europe/Berlin")
    session.call("session.schedule.list"), session.status()
    session.call("session.schedule.stop", **later)
    session.call("tenuto.schedule.add", prompt="Now.", afterMs=0)
    session.ended(session.next("user.message", source="timer")["messageId"])


def make_a_plan(session, model, clock):
    clock.step(2 * 24 * 60 * 60)
    session.call("session.mode.set", mode="plan")
    session.call("session.plan.update", content="Think.")
    model.script(calls(call("update_todos", todos=["Plan"]), call("exit_plan_mode", summary="Go.")))
    message = session.send("Plan.")
    request = session.next("exit_plan_mode.requested")["requestId"]
    session.call("session.ui.handlePendingExitPlanMode", requestId=request, response={"approved": True})
    session.ended(message)
    for verb in ["read", "readSqlTodos", "readSqlTodosWithDependencies", "delete"]:
        session.call(f"session.plan.{verb}")
    for method in ["mode.get", "workspaces.getWorkspace"]:
        session.call(f"session.{method}")


def stop_in_every_way(session, model):
    session.execute("wait", arguments={"duration_ms": 0}).result()
    session.execute("click")
    request = session.next("external_tool.requested")
    session.call("tenuto.cancel", toolCallId=request["toolCallId"])
    session.give(request, error="could not undo")
    session.call("tenuto.interrupt")
    with refused("user_aborted"):
        session.execute("click").result()
    for stop in ["session.abort", "session.suspend", "tenuto.park"]:
        model.hold(f"before {stop}")
        session.send("talk")
        session.next("assistant.message_delta", deltaContent=f"before {stop}")
        session.send("queued")
        session.call(stop)
        if stop == "session.suspend":
            session.call("session.queue.clear")


def test_all_traffic_fits_the_schema(schema, tour, client):
    def check(value, part):
        Draft202012Validator({"$defs": schema["$defs"], "allOf": [part]}).validate(value)

    observing = tour.start("tenuto.observe", observerId="tour", after=0)
    client.take(lambda message: message.get("method") == "tenuto.observed")
    thread = client.call("tenuto.threads.create", title="A thread", prompt="hi")
    client.call("tenuto.threads.offerTools", sessionId=thread["id"], tools=[tool("highlight")])
    for method in ["tenuto.threads.list", "tenuto.requests.count", "tenuto.workspaces.list", "tenuto.access"]:
        client.call(method)
    tour.call("tenuto.threads.get")
    tour.call("tenuto.threads.rename", title="The tour")
    tour.call("tenuto.requests.settlement", requestId=tour.stored("permission.completed")[0]["requestId"])
    tour.call("session.delete")
    with refused("session_not_found"):
        observing.result()
    client.call("runtime.shutdown")
    Draft202012Validator.check_schema(schema)
    requests = {request["id"]: request for request in client.sent}
    assert {request["method"] for request in requests.values()} == set(schema["methods"])
    for message in client.received:
        if "method" in message:
            check(message["params"], schema["notifications"][message["method"]])
        elif "result" in message:
            request = requests[message["id"]]
            check(request["params"], schema["methods"][request["method"]]["params"])
            check(message["result"], schema["methods"][request["method"]]["result"])


async def test_the_stock_sdk_parses_every_extension_event(schema, tour, runtime):
    live = tour.live()
    assert {kind for kind in schema["events"] if kind.startswith("tenuto.")} <= {it["type"] for it in live + tour.log()}
    for event in live:
        assert str(session_event_from_dict(event).id) == event["id"]

    connection = RuntimeConnection.for_uri(f"127.0.0.1:{runtime.port}", connection_token=TOKEN)
    async with CopilotClient(connection=connection) as stock:
        parsed = await (await stock.resume_session(tour.id)).get_events()
        assert [str(event.id) for event in parsed] == [
            event["id"] for event in runtime.connect().view(tour).call("session.getMessages")["events"]
        ]
