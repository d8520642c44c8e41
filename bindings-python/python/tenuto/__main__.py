"""`python -m tenuto` and the `tenuto` command: the executable that this package carries."""

import os
import subprocess
import sys

from .connection import runtime_path


def main() -> None:
    command = [os.fspath(runtime_path()), *sys.argv[1:]]
    try:
        if sys.platform == "win32":
            # There, `exec` would return to the shell while the runtime still runs.
            sys.exit(subprocess.call(command))
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"Could not start `{command[0]}`: {error.strerror}. Check TENUTO_BIN, or install the package again.")


if __name__ == "__main__":
    main()
