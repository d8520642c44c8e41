"""Messages over AG-UI: what is new, what is stored, and catching up."""

import json

import pytest

from support import Reply, Session, call, calls, refused
from support.images import PNG_BLOB

from .commands import command

PNG = PNG_BLOB["data"]


def log_of(server, chat):
    return Session(server.connect(), chat.id)


def test_reasoning_and_text_stream_into_a_thread_with_the_clients_id(chat, model, web):
    reply = model.hold(["It is ", "Oslo."], reasoning="Norway, so...")
    run = chat.add("The capital\nof Norway?").start().until("TEXT_MESSAGE_CONTENT").until("TEXT_MESSAGE_CONTENT")
    reply.release()
    assert (run.finish().outcome, chat.texts()[1:]) == ("success", ["Norway, so...", "It is Oslo."])
    assert run.events[-1]["usage"] == [{"model": "mock", "inputTokens": 10, "outputTokens": 3}]
    assert web.thread(chat.id).get()["title"] == "The capital of Norway?"


@pytest.mark.both_stores
def test_a_history_that_is_sent_again_is_stored_once(chat, model, server):
    for prompt in ["Same.", "Same."]:
        assert chat.say(prompt).of("MESSAGES_SNAPSHOT") == []
    whole = list(chat.messages)
    # The reply was lost, and the page sends its request again, with a context that has changed since.
    del chat.messages[-1]
    assert chat.run(context=[{"description": "Time", "value": "later"}]).outcome == "success"
    assert chat.messages == whole
    assert (log_of(server, chat).prompts(), len(model.requests)) == (["Same.", "Same."], 2)


def test_the_same_first_request_twice_at_once_starts_one_run(open_chat, web, server, model):
    reply = model.hold("Once.")
    first = open_chat(web).add("Go.")
    second = open_chat(web, first.id)
    second.messages = list(first.messages)
    runs = [first.start(), second.start()]
    reply.release()
    assert [run.finish().outcome for run in runs] == ["success"] * 2
    assert (first.messages, log_of(server, first).prompts()) == (second.messages, ["Go."])


def test_instructions_context_and_an_earlier_conversation_reach_the_model_once(chat, model, web):
    chat.add("Be brief.", "system").add("Old question.").add("Old answer.", "assistant")
    chat.say("New question.", context=[{"description": "The open page", "value": "/orders/7"}])
    chat.add("Now in French.", "developer").say("Next.")
    first, second = model.requests[-1].texts("user")
    assert "Be brief." in model.requests[-1].texts("system")[0]
    assert all(part in first for part in ["Old question.", "Old answer.", "The open page:\n/orders/7"])
    assert ("Now in French." in second, "Old" in second, "brief" in first + second) == (True, False, False)
    assert web.thread(chat.id).texts()[::2] == ["New question.", "Next."]
    before = list(chat.messages)
    chat.run()
    assert chat.messages == before


def test_an_image_reaches_the_model_and_stays_in_the_pages_message(chat, model):
    image = {"type": "image", "source": {"type": "data", "value": PNG, "mimeType": "image/png"}}
    content = [{"type": "text", "text": "What is this?"}, image]
    model.script("A dot.")
    chat.say(content)
    assert f"data:image/png;base64,{PNG}" in str(model.requests[0].messages[-1])
    chat.run()
    assert chat.texts() == [content, "A dot."]


def test_a_dropped_stream_leaves_the_run_going_and_the_next_request_joins_it(chat, model):
    reply = model.hold(["So far, ", "so good."])
    chat.add("Go.").start().until("TEXT_MESSAGE_CONTENT").until("TEXT_MESSAGE_CONTENT").drop()
    run = chat.start().until("TEXT_MESSAGE_CONTENT")
    assert chat.texts() == ["Go.", "So far, so good."]
    reply.release()
    assert (run.finish().outcome, chat.texts(), len(model.requests)) == ("success", ["Go.", "So far, so good."], 1)


def test_a_page_catches_up_with_what_others_said_in_the_right_order(chat, open_chat, web):
    chat.say("One.")
    thread = web.thread(chat.id)
    thread.wait(thread.send("Two."))
    chat.say("Three.")
    assert chat.texts("user") == ["One.", "Two.", "Three."]
    fresh = open_chat(web, chat.id)
    assert (fresh.run().outcome, fresh.messages) == ("success", chat.messages)


def test_what_was_truncated_leaves_the_page_and_is_not_sent_again(chat, server):
    chat.say("Kept.")
    chat.say("Taken back.")
    session = server.connect().resume(chat)
    last = [event for event in session.log() if event["type"] == "user.message"][-1]
    session.call("session.history.truncate", eventId=last["id"])
    del chat.messages[-1]
    chat.say("New.")
    assert (chat.texts("user"), session.prompts()) == (["Kept.", "New."], ["Kept.", "Taken back.", "New."])


def test_a_reply_that_is_retracted_leaves_the_page(chat, model, web, server):
    def broken():
        yield "Void."
        raise OSError

    model.script(Reply(broken()), "Valid.")
    run = chat.say("Go.")
    assert [it["delta"] for it in run.of("TEXT_MESSAGE_CONTENT")] == ["Void.", "Valid."]
    assert chat.texts() == ["Go.", "Valid."]


def test_a_failed_run_is_a_run_error_and_the_thread_goes_on(chat, model):
    model.script(Reply("That is against the policy.", status=400))
    run = chat.say("Go.")
    assert (run.outcome, "against the policy" in run.events[-1]["message"]) == ("model_rejected", True)
    assert chat.say("Again.").outcome == "success"


def test_a_subagents_calls_are_shown_and_its_words_are_not_the_agents(chat, model):
    task = call("task", agent_type="general-purpose", description="Count", prompt="Count them.")
    model.script(calls(task), command(), "Seven, says the sub-agent.", "Seven.")
    run = chat.say("Go.")
    assert run.interrupts[0]["toolCallId"] == chat.messages[-1]["toolCalls"][0]["id"]
    assert chat.resume({"approved": True}).outcome == "success"
    assert (list(filter(None, chat.texts("assistant"))), len(chat.texts("tool"))) == (["Seven."], 2)


def test_a_stalled_session_ends_the_run_and_says_why(open_chat, server, model):
    session = server.connect().create(provider=model.provider(), detached=True)
    session.call("session.detach")
    run = open_chat(server.web, session.id).say("Go.")
    assert (run.outcome, "provider" in run.events[-1]["message"], model.requests) == ("session_parked", True, [])


def test_a_request_with_nothing_to_say_makes_no_thread(chat, web):
    assert (chat.run().outcome, web.get("/v1/threads")["threads"]) == ("success", [])


def test_a_refused_message_is_a_run_error_and_is_taken_back(chat, server):
    chat.say("Fine.")
    before, linked = list(chat.messages), {"type": "image", "source": {"type": "url", "value": "http://localhost/a"}}
    broken = {"type": "image", "source": {"type": "data", "value": "!", "mimeType": "image/png"}}
    for content, fields, code, naming in [
        (" ", {}, "invalid_params", "empty"),
        (7, {}, "invalid_params", "`content`"),
        ([linked], {}, "invalid_params", "will not fetch"),
        ([broken], {}, "invalid_params", "base64"),
        ([{"type": "audio", "source": linked["source"]}], {}, "invalid_params", "text, images and documents"),
        ("Hi.", {"tools": [{"name": "two words", "description": ""}]}, "invalid_params", "invalid name"),
    ]:
        run = chat.say(content, **fields)
        assert (run.outcome, naming in run.events[-1]["message"], chat.messages) == (code, True, before), content
    chat.messages = [before[0] | {"content": "Edited."}]
    assert (chat.run().outcome, chat.messages) == ("idempotency_conflict", before)
    assert (chat.say("Still there?").outcome, log_of(server, chat).prompts()) == ("success", ["Fine.", "Still there?"])


def test_a_thread_that_cannot_be_made_is_a_run_error(open_chat, web):
    assert open_chat(web, "../up").say("Hi.").outcome == "invalid_params"
    assert open_chat(web, forwardedProps={"workspace": "absent"}).say("Hi.").outcome == "workspace_not_found"
    assert web.get("/v1/threads")["threads"] == []


def test_a_body_that_is_no_run_input_is_refused_before_any_stream(web):
    whole = {"threadId": "t", "runId": "r", "messages": []}
    for body, code, naming in [
        (b"", "invalid_params", "not an object"),
        (b"{oops", "invalid_params", "RunAgentInput"),
        (b'{"a": "\xff"}', "parse_error", "UTF-8"),
        ({"runId": "r", "messages": []}, "invalid_params", "threadId"),
        (whole | {"messages": [{"id": "1", "role": "boss"}]}, "invalid_params", "messages[0].role"),
        (whole | {"resume": [{"interruptId": "1", "status": "yes"}]}, "invalid_params", "resume[0].status"),
        (whole | {"protocolVersion": "2.0"}, "unsupported", "1.0"),
    ]:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        with refused(code, naming) as error:
            web.request("POST", "/v1/ag-ui", data, {"Content-Type": "application/json"}).result()
        assert error.value.number == 400


def test_json_that_is_laid_out_on_many_lines_comes_back_on_one(web, model):
    model.script(command())
    message = {"id": "1", "role": "user", "content": [{"type": "text", "text": "Two\nlines."}]}
    body = json.dumps({"threadId": "t", "runId": "r", "messages": [message]}, indent=2).replace("\n", "\r\n")
    response = web.request("POST", "/v1/ag-ui", body.encode(), {"Content-Type": "application/json"})
    events = [json.loads(line.removeprefix(b"data: ")) for line in response.raw.read().splitlines() if line]
    assert events[-2]["messages"][0] == message


def test_a_snapshot_of_a_long_thread_is_small_enough_to_send_back(open_chat, web, model):
    thread, model.default = web.create(), "Noted."
    for letter in "abc":
        thread.wait(thread.send(letter * 3_000_000))
    chat = open_chat(web, thread.id)
    chat.run()
    assert [text[0] for text in chat.texts("user")] == ["b", "c"]
    assert (chat.say("Short.").outcome, len(thread.texts())) == ("success", 8)


def test_a_thread_that_a_backend_made_is_told_what_came_before_it(open_chat, web, model):
    chat = open_chat(web, web.create().id).add("Be brief.", "system")
    chat.run()
    chat.add("Old question.").add("Old answer.", "assistant").say("New.")
    chat.say("Next.")
    told = " ".join(model.requests[-1].texts("user"))
    assert [told.count(part) for part in ["Be brief.", "Old question.", "Old answer."]] == [1, 1, 1]


def test_a_first_message_that_is_refused_leaves_no_thread(chat, model, web):
    broken = {"type": "image", "source": {"type": "data", "value": "!", "mimeType": "image/png"}}
    assert chat.add("Be brief.", "system").say([broken]).outcome == "invalid_params"
    assert web.get("/v1/threads")["threads"] == []
    chat.say("Go.")
    assert (str(model.requests[-1].messages).count("Be brief."), chat.texts()[0]) == (1, "Be brief.")
