"""What a session uses comes back when it goes."""

import os

from support import calls, tool


def test_memory_threads_and_descriptors_level_off(runtime, client, model):
    model.default = lambda request: "Done." if request.texts("tool") else calls("look")

    def usage_after(cycles):
        for _ in range(cycles):
            session = client.create(tools=[tool("look")])
            message = session.send("look")
            session.give(session.next("external_tool.requested"), "x" * 50_000)
            session.reply_to(message)
            session.call("session.delete")
            runtime.connect().close()
        return (
            runtime.measure("RssAnon"),
            runtime.measure("Threads"),
            len(os.listdir(f"/proc/{runtime.process.pid}/fd")),
        )

    warm, later = usage_after(50), usage_after(150)
    memory_kib, threads, descriptors = (after - before for before, after in zip(warm, later, strict=True))
    # To keep one result of each cycle would take 7 MiB.
    assert memory_kib < 3 * 1024
    assert threads <= 4
    assert descriptors <= 10
