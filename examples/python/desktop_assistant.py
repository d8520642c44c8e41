"""An assistant for the files of one folder. The terminal stands in for its window, and typed commands for its buttons.

Usage: python desktop_assistant.py FOLDER
"""

import contextlib
import os
import sys
import threading
import uuid
from collections.abc import Iterable
from pathlib import Path

from tenuto import BlockingClient, PermissionDecisionApproveOnce, PermissionDecisionReject, SessionOptions, TenutoError
from tenuto.blocking import BlockingSession
from tenuto.protocol import OpenRequest
from tenuto.session_events import (
    AssistantMessageDeltaData,
    ExitPlanModeRequestedData,
    MessageRetractedData,
    PermissionRequestedData,
    RunEndedData,
    SessionEvent,
    SessionWarningData,
)
from tenuto.testing import ScriptedModel, call

SCRIPT = ScriptedModel(
    {"when": "shopping list", **call("create", path="list.txt", file_text="milk\n")},
    {"when": "Created", "text": "The list is in list.txt."},
    {"when": "a story", "text": "Once upon a time", "hang": True},
    {"when": "for pancakes", **call("exit_plan_mode", summary="Pancakes", plan="Add eggs to the list.")},
    {"when": "approved", **call("edit", path="list.txt", old_str="milk\n", new_str="milk\neggs\n")},
    {"when": "", "text": "Done."},
)


def options(folder: Path) -> SessionOptions:
    chosen: SessionOptions = {
        "working_directory": str(folder),
        "available_tools": [f"builtin:{name}" for name in ("view", "grep", "glob", "create", "edit", "exit_plan_mode")],
        "permission_rules": {"allow": ["read(!secrets)"]},
        "permissions": "inbox",
        "streaming": True,
        "enable_file_change_tracking": True,
    }
    if model := os.environ.get("TENUTO_MODEL"):
        # A session that began on the scripted provider would wait for it, unless it is told to use another model.
        chosen["model"] = model
    else:
        chosen["provider"] = SCRIPT.provider
    return chosen


class Window:
    def __init__(self, session: BlockingSession) -> None:
        self.session = session
        self.dialog: OpenRequest | None = None
        self.lock = threading.Lock()

    def open(self) -> None:
        view = self.session.follow()
        for message in view.transcript.messages:
            if message.text:
                print(f"{message.role}: {message.text}")
        if view.partial:
            print(view.partial.text, end="", flush=True)
        self.update_dialog()
        self.drawing = threading.Thread(target=self.draw, args=[view])
        self.drawing.start()

    def draw(self, events: Iterable[SessionEvent]) -> None:
        for event in events:
            match event.data:
                case AssistantMessageDeltaData(delta_content=text):
                    print(text, end="", flush=True)
                case MessageRetractedData():
                    print(" [withdrawn]", flush=True)
                case SessionWarningData(message=message):
                    print(f" [{message}]", flush=True)
                case PermissionRequestedData() | ExitPlanModeRequestedData():
                    self.update_dialog()
                case RunEndedData(outcome=outcome, error=error):
                    print(f" [{error.message if error else outcome}]", flush=True)
                    self.update_dialog()

    def close(self) -> None:
        """Leaving the session ends its events. The last of them are drawn while the client can still be asked."""
        self.session.disconnect()
        self.drawing.join()

    def update_dialog(self) -> None:
        """Shows the oldest open request, unless it is on the screen already."""
        with self.lock:
            shown, self.dialog = self.dialog, next(iter(self.session.list_requests()), None)
            if self.dialog and (not shown or shown.request_id != self.dialog.request_id):
                print(self.dialog.diff or self.dialog.arguments)
                print(f"Allow {self.dialog.tool_name}? /yes or /no", flush=True)

    def press(self, line: str) -> None:
        session, dialog = self.session, self.dialog
        match line.split(maxsplit=1):
            case ["/yes" | "/no" as choice] if dialog:
                decision = PermissionDecisionApproveOnce() if choice == "/yes" else PermissionDecisionReject()
                session.answer(dialog.request_id, decision)
                self.update_dialog()
            case ["/stop"]:
                session.abort()
            case ["/plan", task]:
                session.set_mode("plan")
                session.send(task)
            case ["/rewind"]:
                self.rewind()
            case [word, *_] if word.startswith("/"):
                print("Type a message, /stop, /plan TASK, /rewind or /quit.", flush=True)
            case [_, *_]:
                session.send(line)

    def rewind(self) -> None:
        if points := self.session.rewind_points().points:
            result = self.session.rewind(points[-1].event_id)
            print(f"Restored {len(result.restored_files)}, skipped {len(result.skipped_files)}.", flush=True)
        else:
            print("There is nothing to rewind, or a run is under way.", flush=True)


def main(folder: Path) -> None:
    session_id = str(uuid.uuid5(uuid.NAMESPACE_URL, folder.as_uri()))
    with BlockingClient() as client:
        window = Window(client.open_session(session_id, **options(folder)))
        window.open()
        with contextlib.suppress(KeyboardInterrupt):
            for line in map(str.strip, sys.stdin):
                if line == "/quit":
                    break
                try:
                    window.press(line)
                except TenutoError as error:
                    print(error, flush=True)
        window.close()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if not Path(sys.argv[1]).is_dir():
        sys.exit(f"{sys.argv[1]} is not a folder.")
    try:
        main(Path(sys.argv[1]).resolve())
    except TenutoError as error:
        sys.exit(str(error))
