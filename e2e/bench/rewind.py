"""What tracking changes adds to a call in a large repository, beside `git status`. Usage: python -m bench.rewind"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from support import Launcher, MockModel, Session

FILES_IN_A_FOLDER, SAMPLES, LONGEST_RATIO = 20, 25, 2.0
CALLS = {
    "a command that changes a file": ("bash", {"command": "date +%N > changed"}),
    "a command that changes nothing": ("bash", {"command": ":"}),
    "a command that only looks": ("bash", {"command": "ls"}),
    "view": ("view", {"path": ".gitignore"}),
}


def make_repository(folder: Path, files: int) -> None:
    for number in range(files):
        parent = number // FILES_IN_A_FOLDER
        path = folder / f"package{parent // 50}" / f"module{parent}" / f"file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 100)
    (folder / ".gitignore").write_text("*.pyc\nbuild/\nnode_modules/\n")
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    for words in [["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Start"], ["status"]]:
        subprocess.run(["git", *words], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def time_call(session: Session, name: str, arguments: dict[str, str]) -> float:
    return milliseconds(lambda: session.execute(name, arguments=arguments).result())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    files = parser.parse_args().files
    with tempfile.TemporaryDirectory() as folder, MockModel() as model, Launcher(Path(folder), model) as launch:
        work = Path(folder) / "work"
        make_repository(work, files)
        client = launch.tcp("--allow-all", PATH=os.environ["PATH"]).connect()
        plain, tracked, second = (
            client.create(workingDirectory=str(work), enableFileChangeTracking=tracks) for tracks in [False, True, True]
        )
        print(f"The first command in {files:,} files: {time_call(tracked, 'bash', {'command': ':'}):.0f} ms")
        print(f"The first command of a later session: {time_call(second, 'bash', {'command': ':'}):.0f} ms")

        def git_status() -> object:
            return subprocess.run(["git", "status"], cwd=work, check=True, stdout=subprocess.DEVNULL)

        ratios = []
        for title, (name, arguments) in CALLS.items():
            # The three take turns, so that a busy machine slows them alike.
            rounds = [
                (milliseconds(git_status), time_call(plain, name, arguments), time_call(tracked, name, arguments))
                for _ in range(SAMPLES)
            ]
            git, without, with_tracking = map(statistics.median, zip(*rounds, strict=True))
            ratios.append((with_tracking - without) / git)
            print(f"{title}: {without:.1f} ms, {with_tracking:.1f} ms tracked: {ratios[-1]:+.2f} x git's {git:.0f} ms")
    return int(max(ratios) > LONGEST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
