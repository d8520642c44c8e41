"""What `make postgres` runs: a throwaway server, until Ctrl-C."""

import contextlib
import signal

from .postgres import Postgres

with Postgres() as server, server.database() as database, contextlib.suppress(KeyboardInterrupt):
    print(f"export TENUTO_STORE='{database.url()}'\n# Ctrl-C stops the server and erases it.", flush=True)
    signal.pause()
