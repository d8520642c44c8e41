import os
import queue

import pytest

from support import PATIENCE, Reply, call, calls, tool

from .browser import Console, chromium


# Playwright keeps an event loop running, which the async tests of other folders could not share.
@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_console(browser):
    consoles = []

    def open_console(web, thread=None, **options):
        consoles.append(Console(browser, web.url, **options))
        return consoles[-1].visit(thread)

    yield open_console
    for console in consoles:
        console.page.context.close()
    assert [fault for console in consoles for fault in console.faults] == []


@pytest.fixture
def launch(launch):
    launch.set_env(PATH=os.environ["PATH"])
    return launch


@pytest.fixture
def session(launch, server):
    """One with the built-in tools, whose requests go to the inbox."""
    return server.connect().create(permissions="inbox", workingDirectory=str(launch.folder))


@pytest.fixture
def asking(web, model):
    """Makes a thread, and returns it with its request for permission."""

    def asking(name, arguments=None, /, **fields):
        model.script(calls(call(name, **arguments or {})))
        thread = web.create(f"About {name}", prompt="go", tools=[tool(name, asks=True)], **fields)
        return thread, thread.wait()["requests"][0]

    return asking


class PacedReply(Reply):
    """Streams each piece when the test gives it."""

    def __post_init__(self):
        super().__post_init__()
        self.steps = queue.SimpleQueue()

    def say(self, text, field="content"):
        self.steps.put({field: text})

    def finish(self):
        self.steps.put("finish")

    def break_off(self):
        self.steps.put("break off")


@pytest.fixture
def paced(model):
    """Queues a `PacedReply`."""

    class Handler(model.RequestHandlerClass):
        def _stream(self, reply):
            if not isinstance(reply, PacedReply):
                return super()._stream(reply)
            self._send_head(200, {"Content-Type": "text/event-stream"})
            while isinstance(step := reply.steps.get(timeout=PATIENCE), dict):
                self._send_chunk({"model": "mock", "choices": [{"index": 0, "delta": step}]})
            if step == "finish":
                self._send_chunk(self._ending(reply, delta={}))
                self.wfile.write(b"data: [DONE]\n\n")

    def paced():
        replies.append(PacedReply())
        model.script(replies[-1])
        return replies[-1]

    model.RequestHandlerClass, replies = Handler, []
    yield paced
    for reply in replies:
        reply.break_off()
