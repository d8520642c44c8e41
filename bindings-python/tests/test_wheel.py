"""The wheel, packed from the tests' own build. `make dist` tries the optimised one."""

import os
import shutil
import subprocess
import sys

from parts import ROOT

from tenuto import _native

BUILD = [sys.executable, "-m", "hatchling", "build", "--directory"]


def test_the_wheel_runs_the_first_agent_on_its_own_runtime(run, tmp_path, monkeypatch):
    (tmp_path / "runtime").mkdir()
    shutil.copy(os.environ["TENUTO_BIN"], tmp_path / "runtime" / "tenuto")
    shutil.copy(_native.__file__, tmp_path / "tenuto_python")
    monkeypatch.setenv("TENUTO_PREBUILT", str(tmp_path))
    subprocess.run([*BUILD, tmp_path, "--target", "wheel"], cwd=ROOT / "bindings-python", check=True)
    (wheel,) = tmp_path.glob("tenuto-*-cp310-abi3-*.whl")

    subprocess.run([sys.executable, "-m", "pip", "install", "--no-index", "-t", tmp_path / "site", wheel], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.delenv("TENUTO_BIN")
    assert run(ROOT / "examples/python/first_agent.py") == "Take an umbrella.\n"
    assert (tmp_path / "site/tenuto/py.typed").exists()


def test_a_source_package_is_refused_because_it_could_not_be_built(tmp_path):
    command = [*BUILD, tmp_path, "--target", "sdist"]
    done = subprocess.run(command, cwd=ROOT / "bindings-python", capture_output=True, text=True)
    assert done.returncode == 1 and "only as an ordinary wheel" in done.stderr
