"""Compiles what the packages carry, in the `dist` profile. Run as a program, it builds only the executable."""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IS_LINUX = sys.platform == "linux"
MANYLINUX = f"manylinux_2_17_{platform.machine()}"
ZIG_TARGET = f"{platform.machine()}-unknown-linux-gnu.2.17"


def build_executable() -> Path:
    # Given to the last crate only, the flag leaves the dependencies as a plain `cargo build` compiles them.
    flags = ["--", "-C", "target-feature=+crt-static"] if IS_LINUX else []
    if IS_LINUX:
        _require_built_in_name_service()
    artifacts = _cargo("rustc", "--package", "tenuto", "--bin", "tenuto", *flags)
    return Path(artifacts["tenuto"]["executable"])


def build_bindings() -> dict[str, Path]:
    """Gives each binding's library by its crate's name."""
    packages = ["--package", "tenuto-python", "--package", "tenuto-node"]
    if IS_LINUX:
        # A library cannot be static, so Zig links it for an old glibc. Cargo compiles everything again when the linker
        # changes, and a folder of its own keeps that from happening to the executable's dependencies.
        folder = Path(os.environ.get("CARGO_TARGET_DIR") or "target", "manylinux")
        artifacts = _cargo("zigbuild", "--target", ZIG_TARGET, "--target-dir", str(folder), *packages)
    else:
        artifacts = _cargo("build", *packages)
    return {name: Path(artifacts[name]["filenames"][0]) for name in ("tenuto_python", "tenuto_node")}


def _require_built_in_name_service() -> None:
    """Before 2.34, even a static glibc loads the host's modules to read /etc/hosts or to ask DNS."""
    library, version = platform.libc_ver()
    if library != "glibc" or [int(part) for part in version.split(".")[:2]] < [2, 34]:
        sys.exit("The static executable needs glibc 2.34 or later to build. Use Debian 12, Ubuntu 22.04 or later.")


def _cargo(command: str, *flags: str) -> dict[str, dict]:
    """Gives what Cargo says of each target that it built, by the target's name."""
    arguments = ["cargo", command, "--locked", "--profile", "dist", "--message-format=json-render-diagnostics", *flags]
    report = subprocess.run(arguments, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    messages = map(json.loads, report.splitlines())
    return {it["target"]["name"]: it for it in messages if it["reason"] == "compiler-artifact"}


if __name__ == "__main__":
    build_executable()
