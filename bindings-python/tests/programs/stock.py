"""A program for the Copilot SDK. It prints all that it sees, and is run both as it is and ported."""

import asyncio
import sys

from copilot import CopilotClient, RuntimeConnection, define_tool
from copilot.rpc import HandlePendingToolCallRequest, PermissionDecisionApproveOnce, PermissionDecisionReject
from copilot.session import PermissionHandler
from copilot.session_events import AssistantMessageData, ExternalToolRequestedData, SessionEventType
from copilot.tools import Tool, ToolInvocation, ToolResult
from pydantic import BaseModel, Field

executable, script, home = sys.argv[1:]
provider = {"type": "scripted", "base_url": script}


class Lookup(BaseModel):
    key: str = Field(description="What to look up")


@define_tool(description="Looks a key up")
def lookup(params: Lookup) -> dict:
    return {"found": params.key}


async def shout(invocation: ToolInvocation) -> ToolResult:
    return ToolResult(text_result_for_llm=invocation.arguments["text"].upper(), result_type="success")


def decide(request, invocation):
    print("asked", request.kind, request.tool_name, request.args, invocation["session_id"])
    return PermissionDecisionReject(feedback="No.") if "rude" in str(request.args) else PermissionDecisionApproveOnce()


def show(event):
    match event.data:
        case AssistantMessageData(content=content, tool_requests=requests):
            print("said", repr(content), [request.name for request in requests or []])
    if event.type == SessionEventType.ASSISTANT_MESSAGE_DELTA:
        print("delta", repr(event.data.delta_content))
    elif event.type.value == "tool.execution_complete":
        print("ended", event.data.success, event.data.result and event.data.result.content)


async def main():
    launch = RuntimeConnection.for_tcp(path=executable, connection_token="shared")
    client = CopilotClient(connection=launch, base_directory=home, log_level="error", use_logged_in_user=False)
    await client.start()
    tools = [lookup, Tool(name="shout", description="Shouts", parameters={"type": "object"}, handler=shout)]
    session = await client.create_session(
        session_id="ported",
        on_permission_request=decide,
        tools=tools,
        provider=provider,
        streaming=True,
        system_message={"mode": "append", "content": "Be brief."},
        infinite_sessions={"enabled": False},
    )
    unsubscribe = session.on(show)
    reply = await session.send_and_wait("Begin", timeout=30)
    print("reply", reply.type.value, reply.data.content, type(reply.id), type(reply.timestamp))
    unsubscribe()
    await session.rpc.suspend()
    await session.disconnect()

    joining = RuntimeConnection.for_uri(f"127.0.0.1:{client.runtime_port}", connection_token="shared")
    async with CopilotClient(connection=joining) as second:
        declared = Tool(name="later", description="Has no handler")
        options = {"on_permission_request": PermissionHandler.approve_all, "tools": [declared], "provider": provider}
        async with await second.resume_session("ported", **options) as resumed:
            requests = asyncio.Queue()
            resumed.on(lambda it: isinstance(it.data, ExternalToolRequestedData) and requests.put_nowait(it.data))
            waiting = asyncio.ensure_future(resumed.send_and_wait("Go on"))
            answer = HandlePendingToolCallRequest(request_id=(await requests.get()).request_id, result="By hand")
            print("answered", (await resumed.rpc.tools.handle_pending_tool_call(answer)).success)
            print("reply", (await waiting).data.content)
            print("sent", isinstance(await resumed.send("Hang", mode="enqueue"), str))
            await resumed.abort()
            print([it.data.content for it in await resumed.get_events() if it.type == SessionEventType.USER_MESSAGE])
        print([(it.session_id, type(it.start_time)) for it in await second.list_sessions()])
    await client.force_stop()


asyncio.run(main())
