"""Replaces dist/ with this platform's wheel, npm tarball and archive of the executable, and checks them.

It needs the Python packages in requirements.txt, and `npm ci --ignore-scripts` at the repository's root.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from pathlib import Path

import checks
import native
from native import IS_LINUX, ROOT

HERE = Path(__file__).resolve().parent
DIST = ROOT / "dist"
LGPL = "/usr/share/common-licenses/LGPL-2.1"
VERSION = json.loads((ROOT / "package.json").read_text())["version"]


def main() -> None:
    # Cargo and auditwheel look on PATH for the tools that pip installed beside this Python.
    os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    if sys.platform == "darwin":
        # The wheel's tag promises this version.
        os.environ["MACOSX_DEPLOYMENT_TARGET"] = "11.0"
    with tempfile.TemporaryDirectory() as folder:
        prebuilt = Path(folder)
        gather(prebuilt)
        shutil.rmtree(DIST, ignore_errors=True)
        DIST.mkdir()
        pack_wheel(prebuilt)
        pack_tarball(prebuilt)
        pack_archive(prebuilt)
    checks.check(DIST)


def gather(prebuilt: Path) -> None:
    """Lays out what the SDKs' builds expect in TENUTO_PREBUILT: each library by its crate's name, and `runtime/`."""
    runtime = prebuilt / "runtime"
    runtime.mkdir()
    shutil.copy(native.build_executable(), runtime)
    shutil.copy(ROOT / "LICENSE", runtime)
    if IS_LINUX:
        notice = (HERE / "NOTICE.txt").read_text().format(glibc=describe_glibc(), version=VERSION)
        (runtime / "NOTICE.txt").write_text(notice)
        shutil.copy(LGPL, runtime / "LGPL-2.1.txt")
    for name, library in native.build_bindings().items():
        shutil.copy(library, prebuilt / name)


def describe_glibc() -> str:
    """`ldd` names the distribution's own revision, which identifies the source."""
    return subprocess.check_output(["ldd", "--version"], text=True).splitlines()[0].removeprefix("ldd ")


def pack_wheel(prebuilt: Path) -> None:
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", prebuilt]
    subprocess.run(command, cwd=ROOT / "bindings-python", env=environment(prebuilt), check=True)
    (wheel,) = prebuilt.glob("*.whl")
    if IS_LINUX:
        # auditwheel gives the tag only if every file in the wheel keeps its promise.
        subprocess.run(["auditwheel", "repair", "--plat", native.MANYLINUX, "--wheel-dir", DIST, wheel], check=True)
    else:
        shutil.copy(wheel, DIST)


def pack_tarball(prebuilt: Path) -> None:
    command = [checks.NPM, "pack", "--loglevel=warn", "--pack-destination", DIST]
    subprocess.run(command, cwd=ROOT, env=environment(prebuilt), check=True)


def pack_archive(prebuilt: Path) -> None:
    """An archive keeps the executable's mode, which a bare download would lose."""
    processor = "arm64" if platform.machine().lower() in ("aarch64", "arm64") else "x64"
    with tarfile.open(DIST / f"tenuto-{VERSION}-{sys.platform}-{processor}.tar.gz", "w:gz") as archive:
        for file in sorted((prebuilt / "runtime").iterdir()):
            archive.add(file, file.name, filter=without_owner)


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def environment(prebuilt: Path) -> dict[str, str]:
    return {**os.environ, "TENUTO_PREBUILT": str(prebuilt)}


if __name__ == "__main__":
    main()
