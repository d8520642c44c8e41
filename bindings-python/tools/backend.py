"""The PEP 517 backend: maturin's, with the runtime built and bundled first."""

import contextlib
import json
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import maturin

PROJECT = Path(__file__).resolve().parents[1]
PACKAGE = PROJECT / "python" / "tenuto"

Settings = Mapping[str, Any] | None


class UnsupportedOperation(Exception):
    """PEP 517's name for a kind of build that a backend does not offer."""


prepare_metadata_for_build_wheel = maturin.prepare_metadata_for_build_wheel


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    with _bundled(_build_runtime()):
        return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    raise UnsupportedOperation("Tenuto's Python package needs the whole repository. Build a wheel from a checkout.")


def _build_runtime() -> Path:
    """Cargo says where the executable went, so CARGO_TARGET_DIR and CARGO_BUILD_TARGET both hold."""
    if not shutil.which("cargo"):
        raise SystemExit("Building Tenuto needs cargo, which is not on PATH. Install Rust, or install a built wheel.")
    command = ["cargo", "build", "--release", "--locked", "-p", "tenuto", "--message-format=json-render-diagnostics"]
    report = subprocess.run(command, cwd=PROJECT, stdout=subprocess.PIPE, check=True).stdout
    (executable,) = filter(None, (json.loads(line).get("executable") for line in report.splitlines()))
    return Path(executable)


@contextlib.contextmanager
def _bundled(executable: Path) -> Iterator[None]:
    """The copy lasts only for the build, so that a checkout never runs a stale runtime."""
    folder = PACKAGE / "bin"
    folder.mkdir(exist_ok=True)
    try:
        shutil.copy(executable, folder)
        shutil.copy(PROJECT.parent / "LICENSE", folder)
        yield
    finally:
        shutil.rmtree(folder)
