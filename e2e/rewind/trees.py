"""Making a session change files, and comparing what is on the disk."""

import os
import stat
import subprocess

from support import calls


def tree(folder):
    """The mode and the content of all that lies below a folder."""

    def content(path):
        return os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()

    return {str(it.relative_to(folder)): (stat.filemode(it.lstat().st_mode), content(it)) for it in folder.rglob("*")}


def shell(folder, script):
    """What a person does beside the session."""
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def act(session, model, *asked, prompt="go"):
    """Runs a message whose turn makes these calls, and returns its rewind point."""
    model.script(calls(*asked), "Done.")
    session.ask(prompt)
    return [event["id"] for event in session.log() if event["type"] == "user.message"][-1]


def points(session):
    return session.call("session.history.listRewindPoints")["points"]


def preview(session, point):
    return session.call("session.history.previewRewind", eventId=point)


def rewind(session, point, mode="conversation-and-files"):
    return session.call("session.history.rewind", eventId=point, mode=mode)


def skipped(result):
    return {os.path.basename(it["path"]): it["reason"] for it in result["skippedFiles"]}
