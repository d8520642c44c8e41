"""Taking files and conversation back."""

import pytest

from tenuto import TenutoError
from tenuto.testing import ScriptedModel, call


async def test_a_rewind_and_its_undoing(client, tmp_path):
    session = await client.create_session(
        provider=ScriptedModel(call("create", path="note", file_text="hi"), "Over.").provider,
        working_directory=str(tmp_path),
        available_tools=["create"],
        permission_rules={"allow": ["create"]},
        enable_file_change_tracking=True,
    )
    await session.run("Write")
    [point] = (await session.rewind_points()).points
    assert [file.change_type for file in (await session.preview_rewind(point.event_id)).files] == ["created"]
    assert (await session.rewind(point.event_id)).restored_files == [str(tmp_path / "note")]
    assert ((tmp_path / "note").exists(), (await session.transcript()).messages) == (False, [])
    await session.undo_rewind()
    assert (tmp_path / "note").read_text() == "hi"


async def test_a_rewind_that_cannot_be_made_raises(client):
    session = await client.create_session(provider=ScriptedModel("Over.").provider)
    await session.run("Talk")
    [point] = (await session.rewind_points()).points
    with pytest.raises(TenutoError, match="enable_file_change_tracking"):
        await session.rewind(point.event_id)
    assert (await session.rewind(point.event_id, files=False)).outcome == "success"
