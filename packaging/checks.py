"""Checks the size of each package in a folder, and tries each outside the checkout."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from native import IS_LINUX, ROOT

MAX_MIB = 20
# On Windows, npm is a batch file, which only its full name starts.
NPM = shutil.which("npm") or "npm"


def check(dist: Path) -> None:
    for package in sorted(dist.iterdir()):
        check_size(package)
    for pattern, trial in [("*.whl", try_wheel), ("*.tgz", try_tarball), ("*.tar.gz", try_archive)]:
        (package,) = dist.glob(pattern)
        with tempfile.TemporaryDirectory() as folder:
            trial(package, Path(folder))
        print(f"{package.name} works.")


def check_size(package: Path) -> None:
    size = package.stat().st_size / 2**20
    print(f"{package.name}: {size:.1f} MiB")
    if size > MAX_MIB:
        sys.exit(f"{package.name} is over {MAX_MIB} MiB. Optimise more crates for size in Cargo.toml's `dist` profile.")


def try_wheel(wheel: Path, folder: Path) -> None:
    run(folder, sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--target", folder, wheel)
    run_first_agent(folder, sys.executable, ROOT / "examples/python/first_agent.py")


def try_tarball(tarball: Path, folder: Path) -> None:
    run(folder, NPM, "install", "--offline", "--ignore-scripts", "--prefix", folder, tarball)
    run_first_agent(folder, "node", ROOT / "examples/node/first-agent.mjs")


def try_archive(archive: Path, folder: Path) -> None:
    shutil.unpack_archive(archive, folder)
    run(folder, folder / "tenuto", "demo")
    if IS_LINUX and "statically linked" not in run(folder, "ldd", folder / "tenuto"):
        sys.exit(f"The executable in {archive.name} is not static.")


def run_first_agent(folder: Path, interpreter: str, example: Path) -> None:
    printed = run(folder, interpreter, shutil.copy(example, folder))
    if "Take an umbrella." not in printed:
        sys.exit(f"{example.name} printed {printed!r}, and not the model's reply.")


def run(folder: Path, *command: str | Path) -> str:
    """The command sees neither the caller's state nor a `TENUTO_BIN`, which would stand in for the packaged runtime."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("TENUTO_")}
    env["TENUTO_HOME"] = str(folder / "home")
    return subprocess.check_output(command, cwd=folder, env=env, text=True, timeout=300)
