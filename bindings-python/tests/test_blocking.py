import concurrent.futures
import inspect

import pytest
from parts import refused

from tenuto import (
    BlockingClient,
    BlockingSession,
    BlockingThread,
    PermissionDecisionApproveOnce,
    PermissionHandler,
    TenutoClient,
    TenutoError,
    TenutoSession,
    Thread,
    ToolInvocation,
    tool,
)
from tenuto.blocking import BlockingSeats, BlockingThreads
from tenuto.seats import Seats
from tenuto.testing import BlockingHarness, call
from tenuto.threads import Threads


@tool
def double(number: int) -> int:
    return 2 * number


@pytest.mark.parametrize(
    ("facade", "original", "left_out"),
    [
        (BlockingClient, TenutoClient, {"on_lifecycle", "rpc", "runtime_port"}),
        (BlockingSession, TenutoSession, {"rpc"}),
        (BlockingThread, Thread, {"rpc"}),
        (BlockingThreads, Threads, set()),
        (BlockingSeats, Seats, set()),
    ],
)
def test_it_has_the_methods_of_the_async_api_with_the_same_parameters(facade, original, left_out):
    for name in {name for name in dir(original) if not name.startswith("_")} - left_out:
        ours, theirs = getattr(facade, name), getattr(original, name)
        if callable(theirs):
            assert inspect.signature(ours).parameters == inspect.signature(theirs).parameters, name


def test_an_approval_survives_a_kill():
    with BlockingHarness(call("double", number=4), "It is 8.") as harness:
        client = harness.client
        session = client.open_session("sums", tools=[double], permissions="inbox")
        message = session.send("Double 4")
        request = next(client.watch()).request
        harness.kill_and_restart()

        assert client.answer(request, PermissionDecisionApproveOnce()).success
        with client.open_session("sums", tools=[double]) as session:
            assert session.wait_for_run(message).final_text == "It is 8."
            assert session.follow().transcript.calls[0].result == "8"
        assert client.session("sums").status().state == "parked"


async def test_it_streams_inside_a_running_loop_as_in_a_notebook():
    with BlockingHarness("one two three", {"error": {"message": "Broken."}}) as harness:
        session = harness.client.create_session(streaming=True)
        with session.stream("Count") as stream:
            deltas = [event.data.delta_content for event in stream if event.type == "assistant.message_delta"]
            assert "".join(deltas) == stream.result().final_text == "one two three"
        with refused("model_unavailable"):
            list(session.stream("Again"))


def test_a_thread_is_streamed_and_found_again_after_a_kill():
    with BlockingHarness("one two", "three") as harness:
        thread = harness.client.threads.create("Counting")
        with thread.events() as events, thread.stream("Count") as stream:
            assert [event.type for event in stream][-1] == "tenuto.run_ended"
            assert next(event for event in events if event.type == "user.message").data.content == "Count"
        harness.kill_and_restart()

        (listed,) = harness.client.threads.list()
        assert (listed.id, listed.info.title, listed.wait().final_text) == (thread.id, "Counting", "one two")
        found = harness.client.threads.get(thread.id)
        assert found.wait(found.send("More")).final_text == "three"


def test_a_worker_is_spawned_written_to_compacted_and_handed_off():
    with BlockingHarness({"when": "", "text": "Noted."}, toml='workspaces.shop.path = "."') as harness:
        seats = harness.client.seats
        worker = harness.client.threads.get(seats.spawn("shop", "tester", "Test.").session_id)
        seats.update("shop", "tester", "Test twice.")
        assert worker.wait(seats.send("shop", "tester", "Go", confirm=True).message_id).final_text == "Noted."
        assert (seats.whoami(worker.id).charter, seats.mail()[0].state) == ("Test twice.", "delivered")
        with worker.events() as events:
            worker.handoff()
            assert next(event for event in events if event.type == "session.handoff").data.reason == "manual"
        assert worker.wait(worker.send("Again")).outcome == "completed"
        assert worker.compact().success
        seats.despawn("shop", "tester")
        assert [seat.label for seat in seats.list()] == ["lead"]


def test_many_threads_share_one_client():
    def converse(number):
        session = harness.client.create_session(tools=[double], on_permission_request=PermissionHandler.approve_all)
        return session.execute("double", {"number": number}).text_result_for_llm

    with BlockingHarness() as harness, concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(converse, range(24))) == [str(2 * number) for number in range(24)]


def test_a_plain_tool_may_use_the_client_and_a_listener_is_told_that_it_may_not():
    codes = set()

    @tool(skip_permission=True)
    def look(invocation: ToolInvocation):
        return harness.client.session(invocation.session_id).status().state

    def listener(event):
        try:
            session.status()
        except TenutoError as error:
            codes.add(error.code)

    with BlockingHarness() as harness:
        session = harness.client.create_session(tools=[look])
        session.on(listener)
        assert session.execute("look").text_result_for_llm == "running"
    assert codes == {"wrong_loop"}
