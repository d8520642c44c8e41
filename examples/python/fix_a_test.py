"""An agent fixes a failing test with the built-in tools. Rules let it read and test, and each edit is shown first."""

import asyncio
import shlex
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tenuto import (
    PermissionDecisionApproveOnce,
    PermissionDecisionReject,
    PermissionInvocation,
    PermissionRequest,
    PermissionRequestResult,
    TenutoClient,
    ToolSet,
)
from tenuto.session_events import SessionEvent, ToolExecutionCompleteData
from tenuto.testing import ScriptedModel, call

TEST = f"{shlex.quote(sys.executable)} -B test_cart.py"
MODEL = ScriptedModel(
    call("bash", command=TEST),
    call("grep", pattern="def total"),
    call("view", path="cart.py"),
    call("edit", path="cart.py", old_str="prices[1:]", new_str="prices"),
    call("bash", command=TEST),
    '{"cause": "The total left out the first price.", "files": ["cart.py"]}',
)


@dataclass
class Report:
    cause: str
    files: list[str]


def review(request: PermissionRequest, invocation: PermissionInvocation) -> PermissionRequestResult:
    if request.diff is None:
        return PermissionDecisionReject("Only read, edit and run the test.")
    print(request.diff, end="")
    return PermissionDecisionApproveOnce()


def show_test_runs(event: SessionEvent) -> None:
    match event.data:
        case ToolExecutionCompleteData(result=result) if result and "The test " in result.content:
            print(result.content.splitlines()[0])


async def main(project: Path) -> None:
    (project / "cart.py").write_text("def total(prices):\n    return sum(prices[1:])\n")
    (project / "test_cart.py").write_text(
        'from cart import total\n\nif total([2, 3]) != 5:\n    exit("The test fails.")\nprint("The test passes.")\n'
    )
    async with TenutoClient() as client:
        session = await client.create_session(
            provider=MODEL.provider,
            working_directory=str(project),
            available_tools=ToolSet().add_builtin(["view", "grep", "glob", "edit", "bash"]),
            permission_rules={"allow": ["read(**)", f"bash(={TEST})"], "deny": ["write(test_*.py)"]},
            budget={"max_turns": 20},
            on_permission_request=review,
            on_event=show_test_runs,
        )
        report = (await session.run(f"`{TEST}` fails. Fix the cause.", output=Report)).output
        print(f"Fixed {', '.join(report.files)}: {report.cause}")


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(Path(folder)))
