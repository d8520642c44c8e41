"""What a person does for `tenuto mcp login`, and what they then see of a session's servers."""

import subprocess
import urllib.request

from support import EXECUTABLE, PATIENCE, eventually


def start_login(launch, *words, **env):
    """Returns the command, and the page that it asks to have opened."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [EXECUTABLE, "mcp", "login", *words]
    login = subprocess.Popen(command, env=launch.env(**env), cwd=launch.folder, text=True, **pipes)
    return login, login.stdout.readline().strip()


def browse(page):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(page, timeout=PATIENCE) as response:
        return response.read().decode()


def log_in(launch, *words, **env):
    """Returns what the command said last."""
    login, page = start_login(launch, *words, **env)
    try:
        if page:
            browse(page)
        return login.communicate(timeout=PATIENCE)[1].splitlines()[-1]
    finally:
        login.kill()


def settled(session):
    """Waits until the session's one server is no longer starting, and returns its entry."""
    [server] = eventually(
        lambda: [it for it in session.call("session.mcp.list")["servers"] if it["status"] != "pending"]
    )
    return server
