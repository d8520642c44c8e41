"""What a rewind puts back, what it leaves, and what it says of both."""

import os
import shutil
import subprocess
import time

import pytest
from agent.steps import GATED, bash, started, task, wait_until_gone, write

from support import Session, call, calls, eventually, refused, tool

from .trees import act, points, preview, rewind, shell, skipped, tree

PROJECT = """
git init -q; mkdir -p src/deep empty private docs; chmod 700 private
echo one > src/a; echo two > src/deep/b; echo key > private/key; echo page > docs/page; echo plain > plain
printf '#!/bin/sh\\r\\n' > run; chmod +x run; ln -s src/a link; printf '\\0\\1' > binary; echo odd > $'odd\\xff name'
git add -A
"""
UPHEAVAL = """
echo more >> src/a; rm -r src/deep empty private; chmod -x run; ln -sfn plain link; printf '\\0\\2' > binary
rm odd*; rm -r docs; echo file > docs; rm plain; mkdir -p plain/inner new/empty; echo x > plain/inner/x
"""


def edit(path, old, new):
    return call("edit", path=path, old_str=old, new_str=new)


@pytest.mark.both_stores
@pytest.mark.parametrize("sandbox", [False, True])
def test_each_point_brings_back_its_files_and_its_conversation(create, model, work, sandbox, restart):
    shell(work, PROJECT)
    session, trees, made = create(sandbox={"enabled": sandbox}), [], []
    turns = [[edit("src/a", "one", "uno"), write("made/by/tool")], [bash(UPHEAVAL)], [bash("rm -r ./*")]]
    for number, asked in enumerate(turns):
        trees.append(tree(work))
        made.append(act(session, model, *asked, prompt=f"turn {number}"))
    session = restart().resume(session)
    for number in [2, 1, 0]:
        result = rewind(session, made[number])
        assert (result["outcome"], result["skippedFiles"], tree(work)) == ("success", [], trees[number])
        assert [point["eventId"] for point in points(session)] == made[:number]
    session.ask("after")
    assert model.requests[-1].texts("user") == ["after"]


def test_a_directory_gets_its_whole_mode_back(create, model, work):
    shell(work, "for name in locked shared sticky opened; do mkdir -p $name/in; echo old > $name/in/a; done")
    shell(work, "chmod 555 locked/in locked opened; chmod 2775 shared; chmod 1777 sticky")
    session, before = create(), tree(work)
    script = "chmod -R u+w .; rm -r locked shared sticky; mkdir new; echo x | tee opened/b new/c; chmod 500 new"
    point = act(session, model, bash(script))
    after = tree(work)
    assert (rewind(session, point)["outcome"], tree(work)) == ("success", before)
    assert (session.call("tenuto.rewind.undo")["outcome"], tree(work)) == ("success", after)


def test_a_repository_that_stays_where_a_command_moved_it_is_named(create, model, work):
    shell(work, "git init -q; git init -q vendor/old; echo one > vendor/old/a")
    session = create()
    point = act(session, model, bash("mv vendor/old vendor/new"))
    named = [{"path": str(work / "vendor/new/.git"), "reason": "skipped-capture"}]
    assert (preview(session, point)["skippedFiles"], rewind(session, point)["skippedFiles"]) == (named, named)
    assert (os.listdir(work / "vendor/old"), os.listdir(work / "vendor/new")) == (["a"], [".git"])


def test_points_and_previews_count_files_and_lines(create, model, work):
    shell(work, "printf 'a\\nb\\n' > kept; echo c > gone")
    session = create()
    first = act(session, model, edit("kept", "a", "x\ny"), bash("rm gone; echo d > brief"))
    act(session, model, call("view", path="kept"))
    act(session, model, bash("rm brief; echo e > new"))
    shown = ["fileCount", "canRestoreFiles", "turnChangedFiles", "linesAdded", "linesRemoved"]
    assert [[point[name] for name in shown] for point in points(session)] == [
        [3, True, True, 3, 2],
        [2, True, False, 0, 0],
        [2, True, True, 1, 1],
    ]
    assert [tuple(it.values()) for it in preview(session, first)["files"]] == [
        (str(work / "gone"), "deleted", 0, 1),
        (str(work / "kept"), "modified", 2, 1),
        (str(work / "new"), "created", 1, 0),
    ]


def test_what_somebody_else_changed_is_left_and_named(create, model, work):
    shell(work, "for name in later between before reverted theirs; do echo old > $name; done")
    session = create()
    act(session, model, bash("true > warm-up"))
    shell(work, "echo mine > before")
    point = act(session, model, bash("for name in later between before reverted; do echo agent >> $name; done"))
    shell(work, "echo mine >> between; echo old > reverted; echo mine >> theirs; echo mine > fresh")
    act(session, model, bash("echo agent >> between; echo again >> reverted"))
    shell(work, "echo mine >> later")
    expected = tree(work) | {
        name: (tree(work)[name][0], text) for name, text in [("before", b"mine\n"), ("reverted", b"old\n")]
    }
    named = {"later": "user-modified", "between": "user-modified"}
    assert (skipped(preview(session, point)), skipped(rewind(session, point)), tree(work)) == (named, named, expected)


@pytest.mark.parametrize("index_version", [2, 4])
def test_a_command_is_tracked_in_all_that_git_does_not_ignore(create, model, work, index_version):
    shell(work, "git init -q; mkdir -p app/build app/lib; printf 'build/\\r\\n*.log\\n!keep.log\\n.env' > .gitignore")
    shell(work / "app", "echo local >> ../.git/info/exclude; echo secret > .env; echo old | tee build/forced lib/a")
    shell(work / "app", f"git add -f build/forced lib; git update-index --index-version {index_version}")
    session = create(workingDirectory=str(work / "app"))
    script = "echo new | tee a.log keep.log local build/out build/forced; echo '!.env' > .gitignore; git add lib"
    point = act(session, model, bash(script))
    own = tree(work / ".git")
    restored = [os.path.relpath(path, work / "app") for path in rewind(session, point)["restoredFiles"]]
    assert restored == [".gitignore", "build/forced", "keep.log"]
    assert {"a.log", "local", "build/out", ".env"} <= tree(work / "app").keys()
    assert tree(work / ".git") == own


def test_a_file_tool_is_tracked_in_ignored_files_and_outside_but_not_in_gits_own(create, model, work):
    shell(work, "git init -q; echo .env > .gitignore; echo A=1 > .env")
    session = create()
    point = act(session, model, edit(".env", "1", "2"), write("../outside"), write(".git/note"))
    assert [it["reason"] for it in preview(session, point)["irreversibleCalls"]] == ["untracked"]
    rewind(session, point)
    assert ((work / ".env").read_text(), (work / "../outside").exists()) == ("A=1\n", False)
    assert (work / ".git/note").exists()


def test_the_preview_names_the_calls_whose_effects_stay(create, model):
    session = create(tools=[tool("pay"), tool("look", effect="read")])
    asked = [bash("ls | wc -l"), bash("git init -q"), write("a"), call("pay", amount=5), call("look")]
    model.script(calls(*asked), "Done.")
    message = session.send("go")
    for name in ["pay", "look"]:
        session.give(session.next("external_tool.requested", toolName=name), "ok")
    session.ended(message)
    named = preview(session, points(session)[0]["eventId"])["irreversibleCalls"]
    assert {(it["toolName"], it["summary"], it["reason"]) for it in named} == {
        ("bash", "git init -q", "command"),
        ("pay", '{"amount":5}', "external"),
    }


def test_what_a_rewind_overwrote_can_be_had_back_once(create, model, work):
    shell(work, PROJECT)
    session, first = create(), tree(work)
    start = act(session, model, write("early"))
    point, changed = act(session, model, bash(UPHEAVAL)), tree(work)
    rewind(session, point)
    assert (session.call("tenuto.rewind.undo")["outcome"], tree(work)) == ("success", changed)
    with refused("invalid_params"):
        session.call("tenuto.rewind.undo")
    rewind(session, start)
    assert tree(work) == first


def test_files_that_a_rewind_of_the_conversation_left_go_back_with_an_earlier_point(create, model, work):
    session = create()
    first, second = act(session, model, write("a")), act(session, model, write("b"))
    assert (rewind(session, second, "conversation")["restoredFiles"], set(tree(work))) == ([], {"a", "b"})
    rewind(session, first)
    assert tree(work) == {}


def test_a_file_too_large_to_copy_is_named_and_never_deleted(create, model, work):
    shell(work, "truncate -s 17M large")
    session = create()
    point = act(session, model, bash("mv large moved"))
    assert skipped(rewind(session, point)) == {"large": "skipped-capture", "moved": "skipped-capture"}
    assert (work / "moved").exists()


def let_age(work):
    """A file counts as older than a call only once the file system's clock has ticked."""
    if subprocess.check_output(["stat", "-c", "%W", work]).strip() == b"0":
        pytest.skip("the file system keeps no time of birth")
    ticked = time.time() + 0.05
    eventually(lambda: time.time() > ticked)


def test_a_file_that_was_moved_in_from_an_untracked_place_is_named_and_never_deleted(create, model, work):
    files = ".env app/data/db app/code ../notes ../over sample"
    shell(work, "git init -q; printf '.env\\n/app/data' > .gitignore; mkdir -p app/data")
    shell(work, f"for name in {files}; do echo $name > $name; done")
    let_age(work)
    session = create()
    point = act(session, model, bash("mv .env settings; mv app server; mv ../notes .; mv ../over sample"))
    act(session, model, bash("mv notes renamed; sed -i s/env/ENV/ settings"))
    kept = {"settings": ".ENV\n", "server/data/db": "app/data/db\n", "renamed": "../notes\n", "sample": "../over\n"}
    assert skipped(rewind(session, point)) == {os.path.basename(name): "skipped-capture" for name in kept}
    assert {name: (work / name).read_text() for name in kept} == kept
    assert (work / "app/code").exists() and not (work / "server/code").exists()


def test_other_moves_of_old_files_are_taken_back(create, model, work):
    shell(work, "for name in a b c ../linked; do echo $name > $name; done")
    let_age(work)
    session, before = create(), tree(work)
    first = "mv a renamed; echo more >> renamed; mv b ..; mv c c.bak; cp c.bak c; ln ../linked .; echo new > ../made"
    point = act(session, model, bash(first))
    let_age(work)
    act(session, model, bash("mv ../b ../made .; echo more >> b"))
    assert (skipped(rewind(session, point)), tree(work)) == ({}, before)


def test_nothing_is_restored_through_a_symlink(create, model, work, tmp_path):
    shell(tmp_path, "mkdir elsewhere work/src; echo old > work/src/a")
    session = create()
    point = act(session, model, bash("rm src/a"))
    shell(work, "rmdir src; ln -s ../elsewhere src")
    assert (skipped(rewind(session, point)), tree(tmp_path / "elsewhere")) == ({"a": "user-modified"}, {})


def test_calls_that_overlap_are_all_taken_back(create, model, work):
    shell(work, "echo 0 > shared")
    session, before = create(), tree(work)
    orders = {
        "command": [bash("echo 1 >> shared; touch begun; until [ -e go ]; do sleep 0.02; done; echo 2 >> shared")],
        "edit": [bash("until [ -e begun ]; do sleep 0.02; done"), edit("shared", "0", "zero"), write("go")],
    }
    model.script(calls(task(prompt="command"), task(prompt="edit")))
    model.default = lambda it: "Done." if it.texts("tool") else calls(*orders[it.texts("user")[0]])
    session.ask("go")
    assert (work / "shared").read_text() == "zero\n1\n2\n"
    assert (skipped(rewind(session, points(session)[0]["eventId"])), tree(work)) == ({}, before)


@pytest.mark.parametrize("ending", ["abort", "kill"])
def test_what_a_command_changed_before_it_was_cut_off_is_taken_back(create, model, work, restart, ending):
    shell(work, "echo old > a")
    session, before = create(), tree(work)
    model.script(calls(bash(f"echo new > a; {GATED}")))
    session.send("go")
    pids = started(work)
    point = next(event["id"] for event in session.log() if event["type"] == "user.message")
    assert rewind(session, point)["outcome"] == "session-busy"
    assert session.call("session.history.listRewindPoints")["unavailableReason"] == "session-busy"
    if ending == "abort":
        session.call("session.abort")
    else:
        session = restart().resume(session)
    wait_until_gone(pids)
    eventually(lambda: preview(session, point)["available"])
    assert (rewind(session, point)["outcome"], tree(work)) == ("success", before)


def test_a_failure_to_store_leaves_files_and_conversation_as_they_were(create, model, work, runtime):
    shell(work, "echo old > a")
    session = create()
    point, changed = act(session, model, bash("echo new > a; touch b")), tree(work)
    with runtime.full_disk():
        assert rewind(session, point)["outcome"] == "files-rolled-back"
    assert (tree(work), len(points(session))) == (changed, 1)
    assert rewind(session, point)["outcome"] == "success"


def test_a_turn_that_only_reads_keeps_nothing_and_deletion_erases_what_was_kept(create, model, work, launch):
    shell(work, "git init -q; echo first-$((6 * 7)) > a")
    session = create()
    act(session, model, call("glob", pattern="*"), bash("git status; ls"))
    assert not (launch.home / "rewind").exists()
    act(session, model, bash("cp a b; cp a c"))
    act(session, model, bash("rm a b c"))
    assert sorted(path.parent.name == "copies" for path in launch.files_holding("first-42")) == [False, True]
    session.call("session.delete")
    assert launch.files_holding("first-42") == []


def test_a_damaged_or_erased_mirror_costs_no_later_change(create, model, work, launch, restart):
    shell(work, "echo old > a")
    session = create()
    act(session, model, bash("touch warm-up"))
    for spoil in [lambda pack: pack.write_bytes(b"\0" * pack.stat().st_size), lambda pack: shutil.rmtree(pack.parent)]:
        session = restart().resume(session)
        spoil(next(launch.home.rglob("pack-*")))
        rewind(session, act(session, model, bash("echo new > a")))
        assert (work / "a").read_text() == "old\n"


def test_the_state_folder_inside_the_working_directory_is_left_out(create, model, launch):
    session = create(workingDirectory=str(launch.folder))
    point = act(session, model, bash("touch a"))
    assert rewind(session, point)["restoredFiles"] == [str(launch.folder / "a")]


def test_without_tracking_only_the_conversation_goes_back(create, model, work):
    session = create(enableFileChangeTracking=False)
    point = act(session, model, write("a"))
    assert preview(session, point)["reason"] == rewind(session, point)["outcome"] == "file-change-tracking-disabled"
    assert rewind(session, point, "conversation")["eventsRemoved"] > 0
    with refused("invalid_params"):
        rewind(session, point)
    assert (work / "a").exists()


def test_a_thread_is_rewound_over_http_and_a_session_from_another_runtime(launch, create, model, work):
    session = create()
    point = act(session, model, write("a"))
    launch.configure(f'[workspaces.work]\npath = "{work}"')
    server = launch.serve("--allow-all")
    assert rewind(Session(server.connect(), session.id), point)["restoredFiles"] == [str(work / "a")]

    model.script(calls(write("b")), "Done.")
    thread = server.web.create(prompt="go", enableFileChangeTracking=True)
    thread.wait()
    [point] = thread.get("/rewind-points")["points"]
    assert thread.get(f"/rewind-points/{point['eventId']}")["fileCount"] == 1
    thread.post("/rewind", eventId=point["eventId"], mode="conversation-and-files")
    assert (tree(work), thread.texts()) == ({}, [])
    assert thread.post("/rewind/undo")["restoredFiles"] == [str(work / "b")]
