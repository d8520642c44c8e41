"""Plan mode and the to-do list."""

import pytest

from tenuto.testing import ScriptedModel, call

PLAN = call("exit_plan_mode", summary="Paint it.", plan="1. Paint.")


@pytest.mark.parametrize(
    ("answer", "mode"),
    [(True, "interactive"), ({"approved": True, "selectedAction": "autopilot"}, "autopilot"), (None, "plan")],
)
async def test_only_a_handlers_approval_ends_plan_mode(client, answer, mode):
    asked = []

    def review(request, invocation):
        asked.append(request["planContent"])
        return answer

    session = await client.create_session(
        provider=ScriptedModel(PLAN, "Over.").provider, on_exit_plan_mode_request=review
    )
    await session.set_mode("plan")
    await session.run("Paint")
    assert (asked, await session.get_mode()) == (["1. Paint."], mode)
    assert ((await session.rpc.plan.read()).content, await session.rpc.mode.get()) == ("1. Paint.", mode)


async def test_the_to_do_list_can_be_read(client):
    model = ScriptedModel(call("update_todos", todos=[{"title": "Paint", "status": "done"}]), "Over.")
    session = await client.create_session(provider=model.provider, available_tools=["update_todos"])
    await session.run("Paint")
    assert [(todo.title, todo.status) for todo in await session.todos()] == [("Paint", "done")]
