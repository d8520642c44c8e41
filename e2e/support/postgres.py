"""A throwaway PostgreSQL server, with its data and its socket in a temporary folder."""

import contextlib
import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import psycopg

from .waiting import PATIENCE, eventually


def program(name):
    """Debian keeps the server's programs off the PATH."""
    of_debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    found = shutil.which(name) or next(reversed(of_debian), None)
    assert found, f"{name} is missing. Install PostgreSQL's server, and put its programs on the PATH"
    return str(found)


class Postgres:
    def __init__(self, port=5432, **settings):
        self.folder, self.port, self._names = Path(tempfile.mkdtemp(prefix="tenuto-pg-")), port, itertools.count()
        # Tests kill the server and not the machine, so they need no sync.
        self._settings = {"listen_addresses": "", "fsync": "off", "shared_buffers": "32MB"} | settings
        self.as_owner = {"cwd": self.folder}
        # The server refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self.give(self.folder)
        flags = ["--username=tenuto", "--auth-local=trust", "--auth-host=scram-sha-256", "--no-sync", "--no-locale"]
        initdb = [program("initdb"), "--pgdata=data", "--encoding=UTF8", *flags]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self.as_owner)

    @property
    def socket(self):
        return self.folder / f".s.PGSQL.{self.port}"

    def give(self, path):
        os.chown(path, self.as_owner.get("user", -1), -1)

    def start(self):
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        command = [program("postgres"), "-D", "data", "-k", str(self.folder), "-p", str(self.port), *settings]
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, stderr=log, **self.as_owner)
        eventually(self._answers)

    def stop(self, crash=False):
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait(PATIENCE)

    def log(self):
        return (self.folder / "log").read_text()

    def connect(self, database="postgres"):
        where = {"host": str(self.folder), "port": self.port, "user": "tenuto", "dbname": database}
        return psycopg.connect(**where, autocommit=True, options="-c search_path=tenuto")

    @contextlib.contextmanager
    def database(self, options=""):
        name = f"store_{next(self._names)}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        yield Database(self, name)

    def _answers(self):
        assert self._process.poll() is None, self.log()
        with contextlib.suppress(psycopg.OperationalError), self.connect():
            return True

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop(crash=True)
        shutil.rmtree(self.folder)


class Database:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.host = f"{quote(str(server.folder), safe='')}:{server.port}"

    def url(self, name="tenuto", host=None):
        return f"postgres://tenuto@{host or self.host}/{self.name}?application_name={name}"

    def sql(self, statement, *values):
        with self.server.connect(self.name) as connection:
            cursor = connection.execute(statement.replace("?", "%s"), values or None)
            return cursor.fetchall() if cursor.description else []

    def end_lease(self, node):
        """What another node would do, once the lease had run out."""
        with contextlib.suppress(psycopg.errors.UndefinedTable), self.server.connect(self.name) as connection:
            with connection.transaction():
                ended = connection.execute("UPDATE nodes SET is_live = false WHERE name = %s RETURNING epoch", [node])
                release = "UPDATE sessions SET owner = NULL, state = 'parked' WHERE owner = ANY(%s)"
                connection.execute(release, [[epoch for (epoch,) in ended]])
            connection.execute("NOTIFY tenuto")
