import subprocess

import pytest
from parts import refused

from tenuto import RuntimeConnection, TenutoClient
from tenuto.connection import runtime_path


def make_certificate(folder, name):
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tenuto"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    command = ["openssl", "req", *options.split(), *extensions.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


@pytest.fixture
def port(tmp_path, monkeypatch):
    certificate, key = make_certificate(tmp_path, "server")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    command = [runtime_path(), "--headless", "--no-auth", "--exit-with-stdin", "--tls-cert", certificate]
    with subprocess.Popen([*command, "--tls-key", key], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runtime:
        yield int(runtime.stdout.readline().split()[-1])


async def test_a_runtime_is_reached_over_tls(port):
    async with TenutoClient(connection=RuntimeConnection.for_uri(f"tls://127.0.0.1:{port}")) as client:
        assert (await client.ping("safe")).message.endswith("safe")


@pytest.mark.parametrize(("host", "trusted"), [("localhost", "server.crt"), ("127.0.0.1", "other.crt")])
async def test_a_certificate_for_another_name_or_of_another_issuer_is_refused(
    port, tmp_path, monkeypatch, host, trusted
):
    make_certificate(tmp_path, "other")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / trusted))
    with refused("connection_lost") as caught:
        await TenutoClient(connection=RuntimeConnection.for_uri(f"tls://{host}:{port}")).start()
    assert "invalid peer certificate" in str(caught.value)
