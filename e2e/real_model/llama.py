"""llama.cpp's server, for the length of a `with` block."""

import contextlib
import json
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

# The model's own template has no place for tools.
TEMPLATE = Path(__file__).with_name("tools.jinja")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Llama:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def get(self, path):
        with DIRECT.open(self.url + path, timeout=60) as response:
            return json.load(response)

    def is_ready(self):
        with contextlib.suppress(OSError):
            return self.get("/health")["status"] == "ok"

    def tokens_before_it_stopped(self):
        """Waits until the server is at rest, and returns how much of its last reply it wrote."""
        poll(lambda: not self.get("/slots")[0]["is_processing"], "llama-server did not stop generating")
        return self.get("/slots")[0]["next_token"][0]["n_decoded"]


@contextlib.contextmanager
def serve(executable, model, log):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [executable, "--model", model, "--alias", "SmolLM2-135M-Instruct", "--host", "127.0.0.1"]
    command += ["--port", str(port), "--threads", "1", "--ctx-size", "4096", "--parallel", "1", "--temp", "0"]
    command += ["--jinja", "--chat-template-file", TEMPLATE]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            llama = Llama(port)
            poll(lambda: process.poll() is not None or llama.is_ready(), "llama-server did not start")
            assert process.poll() is None, log.read_text()
            yield llama
        finally:
            process.kill()


def poll(condition, complaint):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, complaint
        time.sleep(0.05)
