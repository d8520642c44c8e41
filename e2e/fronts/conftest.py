import pytest

from support.acp import Editor
from support.ag_ui import Chat


@pytest.fixture
def open_editor(launch):
    """Every frame that an editor gets is held to ACP's published schema."""
    editors = []

    def open_editor(*flags, **options):
        editors.append(Editor.launch(launch, *flags, **options))
        return editors[-1]

    yield open_editor
    for editor in editors:
        editor.check_frames()


@pytest.fixture
def editor(open_editor):
    return open_editor()


@pytest.fixture
def tab(editor):
    return editor.new()


@pytest.fixture
def open_chat():
    """Every event that a page gets is held to AG-UI's published schema."""
    chats = []

    def open_chat(web, thread_id=None, **fields):
        chats.append(Chat(web, thread_id, **fields))
        return chats[-1]

    yield open_chat
    for chat in chats:
        chat.check_events()


@pytest.fixture
def chat(open_chat, web):
    return open_chat(web)
