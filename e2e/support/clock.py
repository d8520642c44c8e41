"""A wall clock that a test can step, for one runtime alone."""

import subprocess
from pathlib import Path


class SteppingClock:
    """Start the runtime with the variables in `env`."""

    def __init__(self, folder):
        library, self._file = folder / "stepping.so", folder / "clock-step"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("stepping.c")], check=True)
        self.env = {"LD_PRELOAD": library, "CLOCK_STEP": self._file}

    def step(self, seconds):
        self._file.write_text(str(seconds))
