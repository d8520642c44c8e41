"""A prompt that is piped in."""

import subprocess

import pytest

from support import eventually

TEXT = "  Ærlig talt:\n\nhva koster én kopp?"
LIMIT = 4 * 1024 * 1024


@pytest.mark.parametrize(
    "piped", [TEXT, f"\ufeff{TEXT}\n", f"\n{TEXT}\n\n".replace("\n", "\r\n"), TEXT.replace("\n", "\r")], ids=ascii
)
def test_a_byte_order_mark_and_line_ends_make_no_difference(tenuto, model, piped):
    tenuto("run", stdin=piped.encode())
    assert model.requests[0].texts("user") == [TEXT]


@pytest.mark.parametrize(
    ("words", "piped", "prompt"),
    [
        (["Review:"], b"a diff\n", "Review:\n\na diff"),
        (["Review:"], b"\n", "Review:"),
        (["-"], b"a diff\n", "a diff"),
        (["--no-stdin", "Review:"], b"a diff\n", "Review:"),
    ],
)
def test_stdin_follows_the_prompt(tenuto, model, words, piped, prompt):
    tenuto("run", *words, stdin=piped)
    assert model.requests[0].texts("user") == [prompt]


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [
        ("utf-16", "it is UTF-16"),
        ("utf-32", "it is UTF-32"),
        ("utf-16-le", "binary or UTF-16"),
        ("cp1252", "line 2 has the byte 0xE9"),
    ],
)
def test_another_encoding_is_named(tenuto, model, encoding, cause):
    assert cause in tenuto("run", "Read:", stdin="One\ncafé".encode(encoding), code=2).err
    assert model.requests == []


def test_the_limit_is_exact_and_an_endless_stdin_meets_it(tenuto, model):
    model.script("Long.")
    tenuto("run", stdin=b"x" * LIMIT)
    assert [len(text) for text in model.requests[0].texts("user")] == [LIMIT]
    assert "more than 4 MiB" in tenuto("run", stdin=b"x" * (LIMIT + 1), code=2).err
    with open("/dev/zero", "rb") as endless:
        assert "more than 4 MiB" in tenuto.start("run", stdin=endless).end(2).err


def test_a_silent_pipe_is_given_up_only_when_it_may_be_nobody_s(tenuto, model):
    patient = [
        tenuto.start("run", "--stdin", "asked for", stdin=subprocess.PIPE),
        tenuto.start("run", stdin=subprocess.PIPE),
        tenuto.on_terminal("run", "watched", piped=["stdin", "stderr"]),
    ]
    eventually(lambda: all("Waiting for the end of stdin" in job.err for job in patient))
    assert "--no-stdin" in tenuto.start("run", "inherited", stdin=subprocess.PIPE).end(2).err.splitlines()[-1]
    assert tenuto.start("run", "--no-stdin", "ignored", stdin=subprocess.PIPE).end().out == "echo: ignored\n"
    for job in patient:
        job.process.stdin.write(b"late")
        job.process.stdin.close()
        job.end()
    prompts = [request.texts("user")[0] for request in model.requests]
    assert prompts == ["ignored", "asked for\n\nlate", "late", "watched\n\nlate"]


def test_a_terminal_is_not_read_for_a_prompt(tenuto):
    tenuto.on_terminal("run").expect("There is no prompt").end(2)
