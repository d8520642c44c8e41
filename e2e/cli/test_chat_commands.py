"""The commands of `tenuto chat`, and how it shows a conversation."""

from agent.steps import bash, put, write

from support import Reply, call, calls

from .shell import CTRL_D
from .test_chat import UP, at_prompt


def test_a_rewind_shows_what_goes_back_and_asks(tenuto, launch, model):
    put(notes := launch.folder / "notes", "old\n")
    model.script("First.", calls(bash("echo new > notes")), "Changed.")
    job = tenuto.on_terminal("chat", "--allow", "bash")
    at_prompt(job).type("one\r").expect("First.")
    at_prompt(job).type("two\r").expect("Changed.")
    at_prompt(job).type("/rewind 3\r").expect("from 1 to 2")
    at_prompt(job).type("/rewind 2\r").expect("modified notes (+1 -1)").expect("Go back? [y, n] ").type("n\n")
    at_prompt(job.expect("Nothing was changed.")).type("/rewind\r").expect("2. two (+1 -1)").expect("Enter] ")
    job.type("2\n").expect("Go back? [y, n] ").type("y\n").expect("back to before: two")
    assert notes.read_text() == "old\n"
    at_prompt(job).type(f"{UP} again\r").expect("echo: two again")
    assert model.requests[-1].texts("user") == ["one", "two again"]
    at_prompt(job).type("/rewind undo\r").expect("Files restored: 1.")
    at_prompt(job).type("/quit\r").end()
    assert notes.read_text() == "new\n"


def test_nothing_changes_until_the_plan_is_approved(tenuto, launch, model):
    plan = calls(call("exit_plan_mode", summary="Add a file.", plan="1. Create it.\n2. Stop."))
    model.script(calls(write("early")), "Thinking.", plan, plan, calls(write("late")), "Done.")
    job = tenuto.on_terminal("chat", "--allow", "*")
    at_prompt(job).type("/plan Think.\r").expect("Thinking.").expect("plan")
    at_prompt(job).type("Propose.\r").expect("  | 2. Stop.").expect("Carry this plan out?").type("n Shorter.\n")
    job.expect("Carry this plan out?").type("y\n").expect("Done.")
    at_prompt(job).type(CTRL_D).end()
    assert [(launch.folder / name).exists() for name in ["early", "late"]] == [False, True]
    assert "plan>" not in job.screen.partition("Done.")[2]


def test_commands_from_a_pipe(tenuto, model):
    model.script("One.", "Two.", "The summary.")
    lines = [
        "/help",
        "/model first",
        "one",
        "/model second",
        "/model",
        "/tmp is full",
        "/compact names",
        " /cost",
        "/cost",
    ]
    job = tenuto("chat", stdin="\r\n".join([*lines, "/quit", "never"]).encode())
    assert [request.body["model"] for request in model.requests] == ["first", "second", "second", "second"]
    assert "names" in model.requests[2].texts("user")[-1]
    summary, *_, last = model.requests[-1].texts("user")
    assert "The summary." in summary and last == " /cost"
    assert "/rewind undo" in job.err and "The model is second." in job.err
    assert job.out.splitlines()[-1].split()[:2] == ["total", "4"]
    assert "Send a message first" in tenuto("chat", stdin=b"/rewind\nnever\n", code=2).err


def test_a_resumed_chat_shows_its_last_exchanges_with_markdown_rendered(tenuto, model):
    model.script("A.", "B.", "C.", Reply("# Plan\n- use `x` **now**\x1b[2J"))
    assert "`x` **now**" in tenuto("chat", stdin=b"first\nsecond\nthird\nfourth\n").out
    job = tenuto.on_terminal("chat", "--continue").expect("> second").expect("B.").expect("> fourth")
    job.expect("\x1b[1mPlan").expect("• use \x1b[36mx\x1b[0m \x1b[1mnow\x1b[0m\\u{1b}[2J")
    at_prompt(job).type("/nonsense\r").expect("no such command")
    at_prompt(job).type(CTRL_D).end()
    assert "> first" not in job.screen and len(model.requests) == 4


def test_an_edit_is_shown_once_whether_or_not_it_is_asked_about(tenuto, launch, model):
    put(launch.folder / "asked", "alpha\n")
    put(launch.folder / "allowed", "gamma\n")
    edits = [("asked", "alpha", "beta"), ("allowed", "gamma", "delta")]
    model.script(calls(*(call("edit", path=path, old_str=old, new_str=new) for path, old, new in edits)), "Done.")
    job = tenuto.on_terminal("chat", "--allow", "write(allowed)")
    at_prompt(job).type("go\r").expect("Run edit?").type("y\n").expect("Done.")
    at_prompt(job).type(CTRL_D).end()
    assert [job.screen.count(word) for word in ["alpha", "beta", "gamma", "delta"]] == [1, 1, 1, 1]
