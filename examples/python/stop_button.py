"""Enter is the Stop button. It reaches the running tool, which undoes its work, and the session goes on."""

import asyncio
import sys
import threading

from tenuto import PermissionHandler, TenutoClient, tool
from tenuto.session_events import AssistantMessageDeltaData, RunEndedData
from tenuto.testing import ScriptedModel, call


@tool
async def upload(folder: str) -> str:
    """Uploads a folder."""
    try:
        print(f"Uploading {folder}. Press Enter to stop.", flush=True)
        await asyncio.sleep(600)
    except asyncio.CancelledError:
        print("Removed the partial upload.")
        raise
    return "Uploaded"


async def main() -> None:
    model = ScriptedModel(call("upload", folder="photos"), "Nothing was uploaded, as you stopped it.")
    async with TenutoClient() as client:
        session = await client.create_session(
            tools=[upload], on_permission_request=PermissionHandler.approve_all, streaming=True, provider=model.provider
        )

        def button(loop: asyncio.AbstractEventLoop) -> None:
            sys.stdin.readline()
            asyncio.run_coroutine_threadsafe(session.abort(), loop)

        threading.Thread(target=button, args=[asyncio.get_running_loop()], daemon=True).start()
        for prompt in ("Upload my photos.", "What happened?"):
            async for event in session.stream(prompt):
                match event.data:
                    case AssistantMessageDeltaData(delta_content=text):
                        print(text, end="", flush=True)
                    case RunEndedData(outcome=outcome):
                        print(f"[{outcome}]")


asyncio.run(main())
