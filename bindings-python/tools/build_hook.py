"""Puts the native library and the runtime into the wheel that Hatchling builds.

It compiles both in the `release` profile, unless TENUTO_PREBUILT names a folder that has them, as in `make dist`.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = "_native.pyd" if sys.platform == "win32" else "_native.abi3.so"


class NativeFiles(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name != "wheel" or version == "editable":
            sys.exit("Tenuto's Python package builds only as an ordinary wheel, from a checkout of the repository.")
        if prebuilt := os.environ.get("TENUTO_PREBUILT"):
            library, runtime = Path(prebuilt, "tenuto_python"), list(Path(prebuilt, "runtime").iterdir())
        else:
            library, executable = _compile()
            runtime = [executable, ROOT / "LICENSE"]
        build_data["force_include"][str(library)] = f"tenuto/{LIBRARY}"
        for file in runtime:
            build_data["force_include"][str(file)] = f"tenuto/bin/{file.name}"
        build_data["pure_python"] = False
        build_data["tag"] = f"cp310-abi3-{_platform_tag()}"


def _compile() -> tuple[Path, Path]:
    """Cargo says where the library and the executable went, so CARGO_TARGET_DIR and CARGO_BUILD_TARGET both hold."""
    if not shutil.which("cargo"):
        sys.exit("Building Tenuto needs cargo, which is not on PATH. Install Rust, or install a built wheel.")
    # Built apart, the two would ask for different features, and Cargo would compile their dependencies twice.
    packages = ["--package", "tenuto", "--package", "tenuto-python"]
    command = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics", *packages]
    env = {**os.environ, "PYO3_PYTHON": sys.executable}
    report = subprocess.run(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, check=True).stdout
    messages = map(json.loads, report.splitlines())
    artifacts = {it["target"]["name"]: it for it in messages if it["reason"] == "compiler-artifact"}
    return Path(artifacts["tenuto_python"]["filenames"][0]), Path(artifacts["tenuto"]["executable"])


def _platform_tag() -> str:
    if sys.platform == "darwin":
        # Python's own tag may be `universal2`, but Cargo builds for one processor.
        return f"macosx_11_0_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")
