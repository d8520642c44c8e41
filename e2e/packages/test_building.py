"""What keeps a build from source short, and a package small."""

import subprocess
import sys

import pytest

from support.manual import ROOT


def crates(*packages):
    """Each crate that a build of these packages compiles, with its features."""
    command = ["cargo", "tree", "--locked", "--edges=normal,build", "--prefix=none", "--format={p} {f}"]
    tree = subprocess.check_output([*command, *(f"--package={it}" for it in packages)], cwd=ROOT, text=True)
    return {line.removesuffix(" (*)") for line in tree.splitlines() if line}


@pytest.mark.parametrize("package", ["tenuto-python", "tenuto-node", "tenuto-load"])
def test_a_build_beside_the_executable_uses_its_dependencies_again(package):
    rebuilt = crates("tenuto") - crates("tenuto", package)
    assert not rebuilt, f"{package} turns on more features of these. Turn them on in runtime/cli/Cargo.toml too."


@pytest.mark.parametrize(("excess", "code"), [(0, 0), (1, 1)])
def test_a_package_may_have_20_mib(tmp_path, excess, code):
    (tmp_path / "a.whl").write_bytes(bytes(20 * 2**20 + excess))
    program = "import checks, pathlib, sys; checks.check_size(pathlib.Path(sys.argv[1]))"
    command = [sys.executable, "-c", program, tmp_path / "a.whl"]
    done = subprocess.run(command, cwd=ROOT / "packaging", capture_output=True, text=True)
    assert (done.returncode, "a.whl is over 20 MiB" in done.stderr) == (code, bool(excess))
