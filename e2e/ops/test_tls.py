"""TLS on both fronts."""

import contextlib
import http.client
import json
import os
import socket
import ssl
import subprocess

import pytest

from support import PATIENCE, TOKEN, call, calls, frame
from support.manual import blocks


def make_certificate(folder, name):
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tenuto"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    command = ["openssl", "req", *options.split(), *extensions.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


@pytest.fixture
def flags(tmp_path):
    certificate, key = make_certificate(tmp_path, "server")
    return "--tls-cert", str(certificate), "--tls-key", str(key)


@pytest.fixture
def trust(flags):
    return ssl.create_default_context(cafile=flags[1])


@pytest.fixture
def server(launch, flags):
    server = launch.spawn("serve", "--http", "0", "--port", "0", *flags, TENUTO_TOKEN=TOKEN)
    server.read_port()
    server.https_port = server.read_number(r"Threads and console at https://127.0.0.1:(\d+)/\n")
    return server


def dial(port):
    return socket.create_connection(("127.0.0.1", port), PATIENCE)


def connect(runtime, trust):
    stream = trust.wrap_socket(dial(runtime.port), server_hostname="127.0.0.1")
    # A TLS socket must not be written and read by two threads at once, so this client has no reading thread.
    return stream, stream.makefile("rb")


def ask(connection, method, **params):
    stream, replies = connection
    stream.sendall(frame({"jsonrpc": "2.0", "id": method, "method": method, "params": params}))
    while True:
        length = int(replies.readline().removeprefix(b"Content-Length: "))
        if (message := json.loads(replies.read(2 + length))).get("id") == method:
            return message["result"]


def https(server, trust, verb, path, body=None):
    connection = http.client.HTTPSConnection("127.0.0.1", server.https_port, timeout=PATIENCE, context=trust)
    origin = f"https://127.0.0.1:{server.https_port}"
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json", "Origin": origin}
    connection.request(verb, path, body and json.dumps(body), headers)
    return connection.getresponse()


def read_to_end(stream):
    with stream, contextlib.suppress(ConnectionResetError):
        return stream.makefile("rb").read()
    return b""


def test_a_thread_runs_and_streams_over_https(server, trust):
    thread = json.load(https(server, trust, "POST", "/v1/threads", {"title": "Safe", "prompt": "hi"}))
    assert any(b"echo: hi" in line for line in https(server, trust, "GET", f"/v1/threads/{thread['id']}/events"))


def test_a_sidecar_carries_a_long_message_over_tls(launch, flags, trust):
    connection, prompt = connect(launch.tcp(*flags), trust), "long " * 20_000
    ask(connection, "connect", token=TOKEN)
    session = ask(connection, "session.create")["sessionId"]
    ended = ask(connection, "session.sendAndWait", sessionId=session, prompt=prompt)
    assert ended["response"]["data"]["content"] == f"echo: {prompt}"


def test_plain_text_is_not_served(server):
    hello = frame({"jsonrpc": "2.0", "id": 1, "method": "connect", "params": {"token": TOKEN}})
    for port, request in [(server.https_port, b"GET /health HTTP/1.0\r\n\r\n"), (server.port, hello)]:
        (stream := dial(port)).sendall(request)
        assert b"{" not in read_to_end(stream)


def test_stalled_handshakes_hold_up_nobody_and_are_closed(server, trust):
    stalled = [dial(port) for port in (server.port, server.https_port) for _ in range(10)]
    for stream in stalled[::2]:
        stream.sendall(b"\x16\x03\x01\x02\x00\x01")
    assert https(server, trust, "GET", "/ready").status == 200
    assert ask(connect(server, trust), "connect", token=TOKEN)["tenuto"]
    assert {read_to_end(stream) for stream in stalled} == {b""}


@pytest.mark.parametrize(
    ("certificate", "key", "complaint"),
    [
        ("absent", "server.key", "--tls-cert absent: No such file"),
        ("server.key", "server.key", "holds no certificate"),
        ("garbled.crt", "server.key", "first certificate is faulty"),
        ("server.crt", "server.crt", "holds no private key"),
        ("server.crt", "garbled.key", "Give an RSA key"),
        ("server.crt", "other.key", "not the key of the first certificate"),
        ("server.crt", "pipe", "not a regular file"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(launch, flags, tmp_path, certificate, key, complaint):
    make_certificate(tmp_path, "other")
    os.mkfifo(tmp_path / "pipe")
    for name, label in [("garbled.crt", "CERTIFICATE"), ("garbled.key", "PRIVATE KEY")]:
        (tmp_path / name).write_text(f"-----BEGIN {label}-----\nc2VjcmV0\n-----END {label}-----\n")
    ended = launch.run("serve", "--http", "0", "--tls-cert", certificate, "--tls-key", key)
    assert (ended.returncode, ended.stdout, "c2VjcmV0" in ended.stderr) == (1, "", False)
    assert complaint in ended.stderr


def test_half_of_tls_and_tls_on_stdio_are_refused(launch, flags):
    for words in [["serve", *flags[:2]], ["--headless", *flags[2:]], ["--stdio", *flags]]:
        ended = launch.run(*words)
        assert (ended.returncode, "--tls-" in ended.stderr) == (2, True)


def test_a_sandbox_hides_the_key(launch, flags, trust, model, tmp_path):
    (work := tmp_path / "work").mkdir()
    connection = connect(launch.tcp("--allow-all", *flags), trust)
    ask(connection, "connect", token=TOKEN)
    session = ask(connection, "session.create", workingDirectory=str(work), sandbox={"enabled": True})["sessionId"]
    model.script(calls(call("view", path=flags[1]), call("view", path=flags[3])))
    ask(connection, "session.sendAndWait", sessionId=session, prompt="Read both.")
    assert ["BEGIN" in text for text in model.requests[-1].texts("tool")] == [True, False]


def test_the_manuals_command_serves_both_fronts(launch, flags, trust):
    [command] = blocks("docs/operations.md", "sh")
    here = {"0.0.0.0:8787": "127.0.0.1:0", "0.0.0.0": "127.0.0.1", "4870": "0"}
    here |= {"chain.pem": flags[1], "key.pem": flags[3]}
    server = launch.spawn(*(here.get(word, word) for word in command.split()[1:]))
    server.read_port()
    for port in server.port, server.read_number(r"Threads and console at https://127.0.0.1:(\d+)/\n"):
        with trust.wrap_socket(dial(port), server_hostname="127.0.0.1") as stream:
            assert stream.version() == "TLSv1.3"
