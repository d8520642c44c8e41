"""The Copilot SDK's programs and keyword arguments, with Tenuto's."""

import inspect
import json
from pathlib import Path

import copilot
import pytest
from parts import PATIENCE

import tenuto
from tenuto._session_options import wire_options


def test_a_stock_program_prints_the_same_once_its_imports_and_client_are_renamed(start, run, tmp_path):
    asked = [("lookup", {"key": "k"}), ("lookup", {}), ("shout", {"text": "hi"}), ("shout", {"text": "rude"})]
    replies = [{"toolCalls": [{"name": name, "arguments": arguments}]} for name, arguments in asked]
    replies += [{"text": "All done."}, {"toolCalls": [{"name": "later"}]}, {"text": "Thanks."}, {"hang": True}]
    script = tmp_path / "script.json"
    script.write_text(json.dumps(replies))
    stock = (Path(__file__).parent / "programs" / "stock.py").read_text()
    ported = stock.replace("from copilot", "from tenuto").replace("CopilotClient", "TenutoClient")

    expected, errors = start("-c", stock, tenuto.runtime_path(), script, tmp_path / "a").communicate(timeout=PATIENCE)
    assert "reply Thanks." in expected, errors
    assert run("-c", ported, tenuto.runtime_path(), script, tmp_path / "b") == expected


def keywords(function):
    return {name for name, it in inspect.signature(function).parameters.items() if it.kind == it.KEYWORD_ONLY}


def test_every_stock_keyword_is_known():
    client, session = copilot.CopilotClient, copilot.CopilotSession
    assert tenuto.TenutoClient(**dict.fromkeys(keywords(client.__init__))).pid is None
    options = keywords(client.create_session) | keywords(client.resume_session)
    assert wire_options("id", dict.fromkeys(options - {"session_id"}))["sessionId"] == "id"
    assert keywords(session.send_and_wait) - {"timeout"} <= tenuto.session.SendOptions.__annotations__.keys()


@pytest.mark.parametrize(
    "name",
    [
        "RuntimeConnection.for_stdio",
        "RuntimeConnection.for_tcp",
        "RuntimeConnection.for_uri",
        "Tool",
        "ToolResult",
        "ToolBinaryResult",
        "SessionListFilter",
    ],
)
def test_constructors_take_the_stock_parameters_in_the_stock_order(name):
    stock, ours = (list(inspect.signature(eval(name, vars(it))).parameters) for it in (copilot, tenuto))
    stock = [parameter for parameter in stock if not parameter.startswith("_")]
    assert ours[: len(stock)] == stock
