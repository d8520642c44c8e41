"""Commands that end when a test says so, and ways to see what the model was told of them."""

from support import call, calls, eventually


def gated(name="a", code=0):
    """Prints a line, and another when the file `go-NAME` is there. Then it exits with `code`."""
    wait = f"until [ -e go-{name} -o -e over -o ! -e runs ]; do sleep 0.02; done"
    begin = f"echo ran >> runs; echo begun-{name}; echo $BASHPID > p-{name}; mv p-{name} pid-{name}"
    return f"{begin}; {wait}; echo done-{name}; exit {code}"


def background(command, **arguments):
    return call("bash", command=command, description="the job", background=True, **arguments)


def detached(command):
    return call("bash", command=command, description="the job", detach=True)


def start(session, model, *asked):
    """Runs a turn with these calls to its end, and returns what the model is told of them."""
    model.script(calls(*asked), "Started.")
    assert session.ask("go") == "Started."
    return model.requests[-1].texts("tool")[-len(asked) :]


def pid_of(work, name="a"):
    eventually((work / f"pid-{name}").exists)
    return int((work / f"pid-{name}").read_text())


def release(work, name="a"):
    (work / f"go-{name}").touch()


def notices(request, about="The job"):
    return [text for text in request.texts("user") if "not from the user" in text and about in text]


def woken(session, count=1):
    """Waits until so many wake-ups have reached the conversation and their runs have ended, and returns them."""

    def delivered():
        messages = [it for it in session.stored("user.message") if it.get("source") in ("job", "timer")]
        return messages if len(messages) >= count else None

    messages = eventually(delivered)
    for message in messages:
        session.reply_to(message["messageId"])
    return messages


def printed(session, text):
    """Waits until a command's output has reached the session."""
    eventually(lambda: text in "".join(it["partialOutput"] for it in session.seen("tool.execution_partial_result")))


def jobs(session):
    return [job["id"] for job in session.status()["jobs"]]
