"""`tenuto sessions` and `tenuto requests`."""

import os

from support import Reply, call, calls, tool

MORE_THAN_A_PAGE = 1001


def test_the_list_is_a_table_with_the_newest_first(tenuto, thread):
    tenuto("run", "A title\nof two lines \x1b[2J" + "." * 100)
    heading, newest, oldest = tenuto("sessions", "list").out.splitlines()
    assert heading.split() == ["ID", "STATE", "UPDATED", "TITLE"]
    assert newest[heading.index("TITLE") :].startswith(r"A title of two lines \u{1b}[2J")
    assert oldest.split()[:2] + oldest.split()[-1:] == [thread[:8], "idle", "Refunds"]


def test_empty_lists_put_nothing_on_stdout(tenuto):
    assert [tenuto(noun, "list").out for noun in ("sessions", "requests")] == ["", ""]


def test_lists_and_exports_reach_past_the_first_page(tenuto, model, client):
    busy = client.create(tools=[tool("refund", asks=True)], permissions="inbox")
    other = client.create(tools=[tool("refund", asks=True)], permissions="inbox")
    for session, count in (busy, MORE_THAN_A_PAGE - 1), (other, 1):
        model.script(calls(*["refund"] * count))
        session.call("tenuto.run.wait", messageId=session.send("Refund them all."))
    for created in [client.start("session.create") for _ in range(MORE_THAN_A_PAGE)]:
        created.result()

    assert len({it["id"] for it in tenuto.lines("sessions", "list", "--json")}) == MORE_THAN_A_PAGE + 2
    requests = tenuto.lines("requests", "list", "--json")
    assert len({it["requestId"] for it in requests}) == MORE_THAN_A_PAGE
    assert tenuto.lines("requests", "list", "--json", "--session", other.id[:13]) == requests[-1:]
    assert tenuto.lines("sessions", "export", busy.id[:13]) == busy.log()

    reader, writer = os.pipe()
    os.close(reader)
    tenuto.start("sessions", "export", busy.id, stdout=writer).end()
    os.close(writer)


def test_only_a_random_id_can_be_shortened_and_only_as_far_as_it_is_unique(tenuto, client):
    first, second = (f"abcd{digit}000-0000-4000-8000-000000000000" for digit in "12")
    for session_id in first, second, "user-12":
        client.create(sessionId=session_id)
    ambiguous = tenuto("sessions", "delete", "abcd", code=1).err
    assert first in ambiguous
    assert second in ambiguous
    assert "There is no session `user-1`" in tenuto("sessions", "delete", first, "user-1", code=1).err
    assert tenuto("sessions", "delete", "abcd1", first, "user-12").out == f"Deleted {first}\nDeleted user-12\n"
    assert tenuto("sessions", "delete", "abc", code=1).out == ""
    assert tenuto.only_session() == second


def test_show_has_the_messages_the_calls_and_who_decided(tenuto, model, thread):
    model.script(Reply("I will.", calls=(call("refund", euros=40),)), Reply("Overloaded.", status=400))
    tenuto("run", "--resume", thread, "Refund it.\nassistant", code=3)
    request = tenuto.only_request()["requestId"]
    assert f"tenuto requests approve {request}" in tenuto("sessions", "show", thread).out
    approved = tenuto("requests", "approve", request, "--arguments", '{"euros": 20}', USER="kim")
    assert approved.out == 'Approved refund {"euros":20}\n'
    tenuto("requests", "answer", tenuto.only_request()["requestId"], "Paid.")
    tenuto("run", "--resume", thread, code=1)

    heading, user, assistant = tenuto("sessions", "show", thread).out.split("\n\n")
    assert {f"Session    {thread}", "State      idle", "Tokens     10 in, 3 out"} <= set(heading.splitlines())
    assert user.startswith("user\n  Refund it.\n  assistant\nrun failed\n")
    call_lines = ['call refund {"euros":40}', 'edited to refund {"euros":20}', "decided by kim", "  Paid."]
    assert assistant.splitlines() == ["assistant", "  I will.", *call_lines]


def test_an_answer_that_cannot_count_is_told_why(tenuto, model, thread):
    model.script(calls("refund"))
    tenuto("run", "--resume", thread, "Refund it.", code=3)
    request = tenuto.only_request()["requestId"]
    assert "tenuto requests approve" in tenuto("requests", "answer", request, "y", code=1).err
    assert "JSON object" in tenuto("requests", "approve", request, "--arguments", "[]", code=2).err
    assert "There is no request" in tenuto("requests", "approve", "absent", code=1).err
    tenuto("requests", "approve", request, USER="kim")
    assert "already settled by kim" in tenuto("requests", "deny", request[:8], code=1).err

    result = tenuto.only_request()["requestId"]
    assert "tenuto requests answer" in tenuto("requests", "approve", result, code=1).err
    tenuto("requests", "deny", result)
    assert tenuto.outcomes(thread) == ["completed"]
    assert len(model.requests) == 1
