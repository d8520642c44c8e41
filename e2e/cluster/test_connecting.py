"""Naming the database, TLS and passwords, and migrating."""

import socket
import subprocess

import pytest

from support import Postgres, call, calls, refused

PASSWORD = "hunter2-7c1d"


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A server that takes only TLS and a password on TCP, and the certificate that vouches for it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Postgres(
        port,
        listen_addresses="127.0.0.1",
        ssl="on",
        ssl_cert_file="../tls.pem",
        ssl_key_file="../key.pem",
        ssl_ca_file="../holder.pem",
    )
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=db -keyout key.pem -out tls.pem"
    )
    names = ["-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*make.split(), *names], cwd=server.folder, check=True, capture_output=True)
    of_holder = make.replace("=db", "=holder").replace("key.pem", "holder.key").replace("tls.pem", "holder.pem")
    subprocess.run([*of_holder.split(), *names], cwd=server.folder, check=True, capture_output=True)
    server.give(server.folder / "key.pem")
    (server.folder / "data/pg_hba.conf").write_text(
        "local all all trust\nhostssl all holder 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 scram-sha-256\n"
    )
    with server, server.connect() as admin:
        admin.execute(f"CREATE ROLE app LOGIN PASSWORD '{PASSWORD}'; CREATE SCHEMA tenuto AUTHORIZATION app")
        admin.execute("CREATE ROLE holder LOGIN IN ROLE app; ALTER ROLE holder SET role = app")
        yield server


def url(server, login=f"app:{PASSWORD}", host="localhost", options="sslrootcert={}"):
    return f"postgres://{login}@{host}:{server.port}/postgres?" + options.format(
        server.folder / "tls.pem", at=server.folder
    )


def test_tls_with_a_password_and_a_role_that_owns_only_its_schema(launch, secure, model):
    runtime = launch.tcp(TENUTO_STORE=url(secure, login="app"), PGPASSWORD=PASSWORD)
    model.script(calls(call("bash", command="env")))
    environment = runtime.connect().create(permissionRules={"allow": ["*"]}).ask("Go.")
    assert "HOME=" in environment and PASSWORD not in environment and "TENUTO_STORE" not in environment


@pytest.mark.parametrize(
    "change",
    [
        {"login": "holder", "options": "sslrootcert={}&sslcert={at}/holder.pem&sslkey={at}/holder.key"},
        {"host": "127.0.0.1", "options": "sslmode=verify-ca&sslrootcert={}"},
        {"options": "sslrootcert={}&pgbouncer=true"},
    ],
)
def test_the_options_of_hosted_databases_work(launch, secure, change):
    assert launch.tcp(TENUTO_STORE=url(secure, **change)).connect().create().ask("hi") == "echo: hi"


@pytest.mark.parametrize(
    ("change", "naming"),
    [
        ({"options": "sslmode=require"}, "authority as `sslrootcert`"),
        ({"host": "127.0.0.1"}, "`sslmode=verify-ca`"),
        ({"options": "sslmode=verify-ca"}, "certificate"),
        ({"host": "127.0.0.1", "options": "sslmode=verify-ca&sslrootcert={at}/holder.pem"}, "certificate"),
        ({"login": "holder"}, "certificate"),
        ({"options": "sslmode=disable"}, "no encryption"),
        ({"login": f"app:{PASSWORD}x"}, "password authentication failed"),
    ],
)
def test_a_server_that_cannot_be_trusted_or_entered_is_named_without_the_password(launch, secure, change, naming):
    runtime = launch.tcp(TENUTO_STORE=url(secure, **change))
    with refused("store_unavailable", naming=naming) as error:
        runtime.connect().create()
    assert PASSWORD not in error.value.message + runtime.stderr()


@pytest.mark.parametrize(
    ("faulty", "naming"),
    [
        (f"mysql://app:{PASSWORD}@localhost/db", "must be like postgres://"),
        (f"postgres://app:{PASSWORD}@localhost:port/db", "is not valid"),
        (f"postgres://app:{PASSWORD}@localhost/db?sslmode=maybe", "unknown sslmode"),
        (f"postgres://app:{PASSWORD}@localhost/db?sslrootcert=/absent.pem", "/absent.pem"),
        (f"postgres://app:x@{PASSWORD}@localhost/db", "Percent-encode"),
        (f"postgres://app:{PASSWORD}@localhost/db?connect_timeout=3&schema=public", "`schema`"),
        (f"postgres://app:1?{PASSWORD}=x@localhost:port/db", "Percent-encode"),
        (f"postgres://app@localhost/db?password=x&{PASSWORD}=y", "Percent-encode"),
        (f"postgres://app:{PASSWORD}@localhost/db?sslcert=/absent.pem", "Give both"),
        ("postgres:///db", "names no host"),
    ],
)
def test_a_faulty_url_is_refused_at_the_start(launch, faulty, naming):
    result = launch.run("serve", "--http", "0", "--store", faulty)
    assert result.returncode == 1 and naming in result.stderr and PASSWORD not in result.stderr


def test_the_flag_comes_before_the_variable_and_that_before_the_file(launch, database):
    launch.configure(f'[store]\nurl = "{database.url()}"\n')
    launch.tcp(TENUTO_STORE=None).connect().create(sessionId="in-postgres")
    launch.tcp(TENUTO_STORE="sqlite").connect().create(sessionId="in-sqlite")
    listed = launch.run("sessions", "list", "--json", "--store", database.url(), TENUTO_STORE="sqlite").stdout
    assert "in-postgres" in listed and "in-sqlite" not in listed


def test_nodes_that_start_together_migrate_once(launch):
    clients = [launch.stdio()[1] for _ in range(6)]
    created = [client.start("session.create") for client in clients]
    assert len({pending.result()["sessionId"] for pending in created}) == 6
    assert launch.sql("SELECT version FROM format") == [(2,)]


def test_a_later_format_is_refused_and_left_untouched(launch, runtime, client):
    client.create()
    runtime.terminate()
    launch.sql("UPDATE format SET version = 999")
    before = launch.sql("SELECT * FROM nodes")
    with refused("store_too_new", naming="999"):
        launch.tcp().connect().create()
    assert launch.sql("SELECT * FROM nodes") == before


def test_a_database_in_another_encoding_is_refused(launch, postgres):
    with (
        postgres.database("ENCODING 'LATIN1' TEMPLATE template0") as latin,
        refused("store_unavailable", naming="UTF8"),
    ):
        launch.tcp(TENUTO_STORE=latin.url()).connect().create()
