"""A command that leaves a line behind each time that it runs."""

from support import call, calls

COMMAND = "echo ran >> effects; echo done"


def command():
    return calls(call("bash", command=COMMAND))


def times_run(launch):
    effects = launch.folder / "effects"
    return len(effects.read_text().splitlines()) if effects.exists() else 0
