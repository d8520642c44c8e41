"""A file is taken whole at its limit. Past it, it is cut or refused, even if it is larger than the memory."""

import pytest
from agent.steps import ALLOW_ALL, bash, results

from support import call, calls

from .sizes import KIB, MIB, VAST, png, write

IMAGE = 5 * MIB * 3 // 4


@pytest.mark.parametrize(
    ("asked", "start", "limit", "far", "mark"),
    [
        pytest.param(call("view", path="f"), b"", 8 * KIB, MIB, "The line is cut", id="line"),
        pytest.param(call("view", path="f"), png(), IMAGE, VAST, "over 3.75 MiB", id="image"),
        pytest.param(bash("cat f"), b"", 32 * KIB, MIB, "left out", id="output"),
    ],
)
def test_a_file_for_a_tool(client, model, tmp_path, asked, start, limit, far, mark):
    for size in [limit, limit + 1, far]:
        write(tmp_path / "f", size, start)
        session = client.create(permissionRules=ALLOW_ALL)
        [told] = results(session, model, asked)
        assert (mark in told) == (size > limit) and len(told) < 33 * KIB
        assert size > limit or session.verdicts() == ["ok"]


def test_a_file_too_large_to_edit(client, model, tmp_path):
    for size, naming in [(16 * MIB, "old_str"), (16 * MIB + 1, "16 MiB"), (VAST, "16 MiB")]:
        write(tmp_path / "f", size)
        session = client.create(permissionRules=ALLOW_ALL)
        assert naming in results(session, model, call("edit", path="f", old_str="absent", new_str="b"))[0]


def test_the_diff_in_a_permission_request(client, model):
    for size, is_cut in [(255 * KIB, False), (256 * KIB, True), (MIB, True)]:
        session = client.create(requestPermission=True)
        model.script(calls(call("create", path="f", file_text="x" * size)))
        session.send("go")
        diff = session.next("permission.requested")["permissionRequest"]["diff"]
        assert ("cut" in diff[-200:]) == is_cut and 255 * KIB < len(diff) < 257 * KIB


def test_an_attached_text(client, tmp_path):
    for size in [256 * KIB, 256 * KIB + 1, VAST]:
        told = client.create().ask(
            "hi", attachments=[{"type": "file", "path": write(tmp_path / "f", size, filler=b"~")}]
        )
        assert (told.count("~"), "[cut" in told) == (256 * KIB, size > 256 * KIB)


def test_an_attached_directory(client, tmp_path):
    (folder := tmp_path / "many").mkdir()
    for count in [500, 501, 5000]:
        for number in range(count):
            (folder / f"~{number}").touch()
        told = client.create().ask("hi", attachments=[{"type": "directory", "path": "many"}])
        assert (told.count("~"), "[cut" in told) == (500, count > 500)


def test_an_instruction_file(client, model, tmp_path):
    for size, fits in [(256 * KIB, True), (256 * KIB + 1, False), (VAST, False)]:
        write(tmp_path / "AGENTS.md", size, filler=b"~")
        session = client.create()
        session.ask("hi")
        assert ("~" * 256 * KIB in "".join(model.requests[-1].texts("system"))) == fits
        assert ("256 KiB" in str(session.seen("session.warning"))) != fits


def test_the_entries_of_a_skills_directory(client, model, tmp_path):
    write(tmp_path / "skills/tuning/SKILL.md", 2000, filler=b"~", start=b"---\ndescription: Tunes.\n---\n")
    for count, fits in [(1000, True), (1001, False), (5000, False)]:
        for number in range(1, count):
            (tmp_path / f"skills/{number}").touch()
        session = client.create(skillDirectories=["skills"])
        session.ask("hi")
        assert ("Tunes." in str(model.requests[-1].body)) == fits
        assert ("1000 entries" in str(session.seen("session.warning"))) != fits


def test_the_config_file(launch):
    for size, fits in [(MIB, True), (MIB + 1, False), (VAST, False)]:
        write(launch.home / "tenuto.toml", size, b"#")
        result = launch.run("run", "hi")
        assert (result.stdout == "echo: hi\n", "larger than 1 MiB" in result.stderr) == (fits, not fits)
