"""The log as JSON."""

import datetime
import json

import pytest


@pytest.mark.parametrize(("flags", "variable"), [(["--log-format", "json"], "text"), ([], "JSON")])
def test_each_line_is_one_object(launch, flags, variable):
    home = launch.folder / 'a "quoted"\nname'
    runtime = launch.tcp("--remote", *flags, TENUTO_LOG_FORMAT=variable, TENUTO_TOKEN=None, TENUTO_HOME=home)
    assert runtime.terminate() == 0
    warning, note = map(json.loads, runtime.stderr().splitlines())
    assert (warning["level"], note["level"]) == ("warn", "info")
    assert str(home) in note["message"]
    assert datetime.datetime.fromisoformat(note["time"]).tzinfo == datetime.UTC


def test_the_reason_for_a_failed_start_is_an_object_too(launch):
    ended = launch.run("serve", "--log-format", "json", "--config", "absent.toml")
    line = json.loads(ended.stderr)
    assert (ended.returncode, line["level"], line["code"]) == (1, "error", "invalid_config")
    assert "absent.toml" in line["message"]


def test_an_unknown_format_is_refused(launch):
    ended = launch.run("--stdio", TENUTO_LOG_FORMAT="xml")
    assert (ended.returncode, "TENUTO_LOG_FORMAT" in ended.stderr) == (1, True)
