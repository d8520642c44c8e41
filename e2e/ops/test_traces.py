"""OpenTelemetry traces, as a collector gets them."""

import json
import os
import socket

import pytest

from support import Reply, call, calls, eventually, tool

from .collector import Collector, spans_in_json
from .scraping import scrape

TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
PARENT = f"00-{TRACE}-{CALLER}-01"
CLIENT, INTERNAL, ERROR = 3, 1, 2


@pytest.fixture(autouse=True)
def collector(launch):
    with Collector() as collector:
        launch.set_env(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, OTEL_BSP_SCHEDULE_DELAY=0)
        yield collector


def pay(client, model, **options):
    session = client.create(tools=[tool("pay")])
    model.script(calls(call("pay", to="private-argument")), "private-answer")
    message = session.send("private-prompt", **options)
    session.give(session.next("external_tool.requested"), "private-result")
    session.reply_to(message)
    return session


def post(web, path, headers, **body):
    return web.request("POST", path, json.dumps(body), {"Content-Type": "application/json", **headers}).result()


@pytest.mark.parametrize(("protocol", "kind"), [(None, "json"), ("http/protobuf", "x-protobuf")])
def test_a_run_continues_its_callers_trace_and_holds_no_content(launch, model, collector, protocol, kind):
    session = pay(
        launch.tcp(OTEL_EXPORTER_OTLP_PROTOCOL=protocol).connect(), model, traceparent=PARENT, tracestate="shop=7"
    )
    [run], chats, [paid] = map(collector.wait_for, ["invoke_agent", "chat mock", "execute_tool pay"])
    assert collector.requests[0].headers["Content-Type"] == f"application/{kind}"
    assert [span.parent for span in [run, *chats, paid]] == [CALLER, run.id, run.id, run.id]
    assert [span.raw.kind for span in [run, *chats, paid]] == [INTERNAL, CLIENT, CLIENT, INTERNAL]
    for span in collector.spans:
        assert (span.trace, span.raw.trace_state, span.raw.status.code) == (TRACE, "shop=7", 0)
        assert span.attributes["gen_ai.conversation.id"] == session.id
        assert span.attributes["gen_ai.operation.name"] == span.name.split()[0]
        assert run.raw.start_time_unix_nano <= span.raw.start_time_unix_nano
        assert span.raw.end_time_unix_nano <= run.raw.end_time_unix_nano
    assert {
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "mock",
        "gen_ai.response.finish_reasons": ["tool_calls"],
        "gen_ai.usage.input_tokens": 10,
    }.items() <= chats[0].attributes.items()
    assert (run.attributes["gen_ai.usage.output_tokens"], run.attributes["tenuto.run.outcome"]) == (6, "completed")
    assert paid.attributes["gen_ai.tool.call.id"] == session.stored("tool.execution_start")[0]["toolCallId"]
    assert (run.resource["service.name"], collector.requests[0].path) == ("tenuto", "/v1/traces")
    assert "private-" not in "".join(request.body for request in collector.requests)


def test_content_is_captured_for_an_operator_who_opts_in(launch, model, collector):
    pay(launch.tcp(OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="true").connect(), model)
    [run], [_, chat], [paid] = map(collector.wait_for, ["invoke_agent", "chat mock", "execute_tool pay"])

    def part(span, direction):
        [message] = json.loads(span.attributes[f"gen_ai.{direction}.messages"])
        return message["parts"][0]

    assert (part(run, "input")["content"], part(run, "output")["content"]) == ("private-prompt", "private-answer")
    assert (part(chat, "input")["response"], part(chat, "output")["content"]) == ("private-result", "private-answer")
    assert json.loads(paid.attributes["gen_ai.tool.call.arguments"]) == {"to": "private-argument"}
    assert paid.attributes["gen_ai.tool.call.result"] == "private-result"


def test_a_failure_gives_its_code_and_not_its_message(client, model, collector):
    model.script(calls("made_up"), Reply("private-complaint", status=400))
    session = client.create()
    session.ended(session.send("go"))
    [run], [_, chat], [made_up] = map(collector.wait_for, ["invoke_agent", "chat mock", "execute_tool made_up"])
    errors = [(span.attributes["error.type"], span.raw.status.code) for span in [run, chat, made_up]]
    assert errors == [("model_rejected", ERROR), ("model_rejected", ERROR), ("unknown_tool", ERROR)]
    assert "private-" not in "".join(request.body for request in collector.requests)


def test_a_sub_agents_work_lies_under_its_task(client, model, collector):
    model.script(calls(call("task", prompt="Part.", description="A part", agent_type="general-purpose")), calls("nil"))
    client.create().ask("Whole.")
    [run], [task], [inner] = map(collector.wait_for, ["invoke_agent", "execute_tool task", "execute_tool nil"])
    assert [chat.parent for chat in collector.named("chat mock")] == [run.id, task.id, task.id, run.id]
    assert (task.parent, inner.parent, run.attributes["gen_ai.usage.input_tokens"]) == (run.id, task.id, 40)
    assert {span.trace for span in collector.spans} == {run.trace}


def test_a_direct_call_is_a_trace_of_its_own_and_a_fork_repeats_no_span(client, model, collector):
    session = pay(client, model)
    session.call("sessions.fork")
    pending = session.execute("pay")
    session.give(session.next("external_tool.requested"), "paid")
    pending.result()
    of_run, direct = collector.wait_for("execute_tool pay", 2)
    assert (direct.parent, direct.trace == of_run.trace, len(collector.spans)) == ("", False, 5)


def test_an_unsampled_caller_gets_no_spans(client, model, collector):
    session = pay(client, model, traceparent=f"00-{TRACE}-{CALLER}-00")
    session.call("session.sendAndWait", prompt="sampled", traceparent=PARENT)
    collector.wait_for("invoke_agent")
    assert [(span.name, span.trace) for span in collector.spans] == [("chat mock", TRACE), ("invoke_agent", TRACE)]


def test_a_faulty_context_is_neither_refused_nor_stored(server, web, collector):
    faults = ["junk", "é", PARENT.upper(), f"{PARENT}-more", f"ff{PARENT[2:]}", f"00-{'0' * 32}-{CALLER}-01"]
    thread = web.create()
    for fault in faults:
        post(web, f"{thread.path}/messages", {"traceparent": fault, "tracestate": "a=1"}, prompt="hi")
    post(web, f"{thread.path}/messages", {"traceparent": f"01{PARENT[2:]}-more", "tracestate": "a" * 513}, prompt="hi")
    runs = collector.wait_for("invoke_agent", len(faults) + 1)
    assert [run.parent for run in runs] == [""] * len(faults) + [CALLER]
    stored = [
        (it.get("traceparent"), it.get("tracestate")) for it in server.connect().view(thread).stored("user.message")
    ]
    assert stored == [(None, None)] * len(faults) + [(PARENT, None)]


def test_the_header_holds_for_a_new_thread_and_for_a_message_that_is_relayed_and_queued(launch, model, collector):
    owner, other = (launch.serve(OTEL_SERVICE_NAME=name).web for name in ["owner", "other"])
    held, second = model.hold(), "ab" * 16
    thread = post(owner, "/v1/threads", {"traceparent": PARENT}, title="Traced", prompt="first")
    held.wait_until_asked()
    post(other, f"/v1/threads/{thread['id']}/messages", {"traceparent": f"00-{second}-{CALLER}-01"}, prompt="second")
    held.release()
    runs = collector.wait_for("invoke_agent", 2)
    assert [(run.trace, run.resource["service.name"]) for run in runs] == [(TRACE, "owner"), (second, "owner")]


@pytest.mark.parametrize("context", [{"traceparent": PARENT}, {}], ids=["continued", "own"])
def test_another_process_finishes_the_trace_after_a_kill(client, model, collector, restart, context):
    session = client.create(tools=[tool("pay", asks=True)], requestPermission=True)
    model.script(calls("pay"))
    session.send("Pay.", **context)
    request, [before] = session.next("permission.requested"), collector.wait_for("chat mock")
    session = restart().resume(
        session, tools=[tool("pay", asks=True)], requestPermission=True, continuePendingWork=True
    )
    session.decide(request)
    session.give(session.next("external_tool.requested"), "paid")
    [run], [paid] = map(collector.wait_for, ["invoke_agent", "execute_tool pay"])
    assert run.resource["service.instance.id"] != before.resource["service.instance.id"]
    assert {(span.trace, span.parent) for span in [paid, *collector.named("chat mock")]} == {(run.trace, run.id)}
    assert (run.trace == TRACE, run.attributes["gen_ai.usage.input_tokens"]) == (bool(context), 20)
    assert run.raw.start_time_unix_nano <= before.raw.start_time_unix_nano


def test_waiting_spans_are_sent_at_exit(launch, collector):
    runtime = launch.tcp(OTEL_BSP_SCHEDULE_DELAY=3_600_000)
    runtime.connect().create().ask("hi")
    assert (len(collector.spans), runtime.terminate()) == (0, 0)
    collector.wait_for("invoke_agent")


def test_the_collectors_credentials_reach_it_and_no_tool(launch, model, collector):
    runtime = launch.tcp(
        "--allow-all",
        PATH=os.environ["PATH"],
        OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=f"{collector.url}/own?key=private-query",
        OTEL_EXPORTER_OTLP_HEADERS="authorization=Bearer%20private-key, x-team=7",
        OTEL_RESOURCE_ATTRIBUTES="region=north",
    )
    model.script(calls(call("bash", command="env", description="Lists the variables")))
    printed = runtime.connect().create().ask("go")
    assert ("region=north" in printed, "private-" in printed) == (True, False)
    assert collector.wait_for("invoke_agent")[0].resource["region"] == "north"
    path, headers = collector.requests[0].path, collector.requests[0].headers
    assert (path, headers["Authorization"], headers["X-Team"]) == ("/own?key=private-query", "Bearer private-key", "7")


@pytest.mark.parametrize(
    ("variable", "value", "is_fault"),
    [
        ("OTEL_SDK_DISABLED", "TRUE", False),
        ("OTEL_TRACES_EXPORTER", "none", False),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "private-url", True),
        ("OTEL_EXPORTER_OTLP_HEADERS", "private-key", True),
        ("OTEL_EXPORTER_OTLP_HEADERS", "key=private-%0A", True),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", True),
        ("COPILOT_OTEL_EXPORTER_TYPE", "file", True),
        ("COPILOT_OTEL_FILE_EXPORTER_PATH", "/", True),
    ],
)
def test_a_switch_or_a_faulty_setting_turns_only_the_traces_off(launch, collector, variable, value, is_fault):
    runtime = launch.tcp(**{variable: value})
    runtime.connect().create().ask("hi")
    assert (runtime.terminate(), collector.requests) == (0, [])
    assert (variable in runtime.stderr(), "private-" in runtime.stderr()) == (is_fault, False)


def test_a_file_takes_the_place_of_the_collector_and_grows_with_each_process(launch, collector, tmp_path):
    file = tmp_path / "traces.jsonl"
    for _ in range(2):
        runtime = launch.tcp(COPILOT_OTEL_FILE_EXPORTER_PATH=file)
        runtime.connect().create().ask("hi")
        runtime.terminate()
    names = [span.name for line in file.read_text().splitlines() for span in spans_in_json(line)]
    assert (sorted(names), collector.requests) == (["chat mock"] * 2 + ["invoke_agent"] * 2, [])


def test_a_passing_refusal_is_retried_and_a_lasting_one_is_reported(server, web, collector):
    collector.refusals.append(503)
    web.create(prompt="hi")
    eventually(lambda: scrape(web).get(("tenuto_spans_total", "exported")) == 2)
    assert len(collector.spans) == 2
    collector.refusals += [401, 401]
    web.create(prompt="hi")
    eventually(lambda: scrape(web).get(("tenuto_spans_total", "dropped")) == 2)
    server.terminate()
    assert server.stderr().count("the collector answers 401") == 1


def test_a_silent_collector_costs_only_spans(launch, model):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = launch.serve(
            OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{silent.getsockname()[1]}",
            OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="true",
        )
        # Each of these spans is 32 KiB once escaped, so together they overflow the queue.
        model.script(calls(*[call("made_up", text='"' * 8_192)] * 300), "Done.")
        assert server.connect().create().ask("go") == "Done."
        assert scrape(server.web)["tenuto_spans_total", "dropped"] > 0
        assert server.terminate() == 0
