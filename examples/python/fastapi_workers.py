"""A refund backend. Four web workers share one runtime, and any of them, or all, can be killed at any step.

python fastapi_workers.py [PORT]
curl -X POST 'localhost:8000/customers/ada/chats/7/messages?text=Refund+order+42'
curl localhost:8000/inbox

It uses a scripted model and pays nobody, unless MODEL_URL, MODEL and PAYMENTS_URL are set. MODEL_TOKEN_FILE names a
file with the model's key. Its chats are in the folder refunds-state.
It has no login: put your own in front of it.
"""

import contextlib
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import httpx
import uvicorn
from fastapi import FastAPI, Header, Request, Response
from fastapi.responses import JSONResponse

from tenuto import (
    BlockingClient,
    ConnectionLostError,
    Host,
    PermissionDecisionApproveOnce,
    ProviderConfig,
    RuntimeConnection,
    SessionOptions,
    TenutoClient,
    TenutoError,
    tool,
)
from tenuto.testing import ScriptedModel, call

LABELS = {"app": "refunds"}
MODEL = os.environ.get("MODEL", "scripted")
FOLLOW_UP = "The customer has not written for three days. Ask whether all is well."
SCRIPT = ScriptedModel(
    {"when": "Refund", **call("refund", order=42)},
    {"when": "Any news", "text": "A manager is looking at it."},
    {"when": "Paid", "text": "It is refunded."},
    {"when": "three days", "text": "Is all well?"},
    {"when": "", "text": "I am only a script. Write: Refund order 42"},
)


@tool(idempotent=True)
async def refund(order: int) -> str:
    """Pays an order's price back."""
    if url := os.environ.get("PAYMENTS_URL"):
        async with httpx.AsyncClient(timeout=60) as payments:
            paid = await payments.post(url, json={"order": order}, headers={"Idempotency-Key": f"refund-{order}"})
            paid.raise_for_status()
    return f"Paid order {order} back"


def provider() -> ProviderConfig:
    url, token_file = os.environ.get("MODEL_URL"), os.environ.get("MODEL_TOKEN_FILE")
    if url and token_file:
        return {"base_url": url, "bearer_token_provider": lambda _: Path(token_file).read_text().strip()}
    return {"base_url": url} if url else SCRIPT.provider


def options(chat: str, labels: dict[str, str]) -> SessionOptions:
    return {
        "model": MODEL,
        "provider": provider(),
        "tools": [refund],
        "permissions": "inbox",
        "reply_while_waiting": True,
        "prices": {MODEL: {"input": 3, "output": 15}},
        "budget": {"max_cost_usd": 0.50},
        "retry_for_ms": 60 * 60 * 1000,
    }


@contextlib.asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
    runtime = RuntimeConnection.for_uri(os.environ["RUNTIME_ADDRESS"], connection_token=os.environ["RUNTIME_TOKEN"])
    async with TenutoClient(connection=runtime) as client, client.host(LABELS, options) as host:
        yield {"client": client, "host": host}


app = FastAPI(lifespan=lifespan)


@app.middleware("http")
async def name_the_worker(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await respond(request)
    response.headers["X-Worker"] = str(os.getpid())
    return response


@app.exception_handler(TenutoError)
async def refuse(request: Request, error: TenutoError) -> Response:
    status = 503 if isinstance(error, ConnectionLostError) else 404 if "not_found" in error.code else 409
    return JSONResponse({"code": error.code, "message": error.message}, status)


def client_of(request: Request) -> TenutoClient:
    client: TenutoClient = request.state.client
    return client


@app.post("/customers/{customer}/chats/{chat}/messages")
async def send(
    request: Request, customer: str, chat: str, text: str, idempotency_key: Annotated[str | None, Header()] = None
) -> Any:
    host: Host = request.state.host
    message = await host.send(chat, text, labels={"customer": customer}, idempotency_key=idempotency_key)
    session = client_of(request).session(chat)
    await session.add_timer(FOLLOW_UP, after=timedelta(days=3), key=message, cancel_on_message=True)
    return {"message": message}


@app.get("/chats/{chat}/messages/{message}")
async def wait(request: Request, chat: str, message: str, until_ended: bool = False) -> Any:
    report = await client_of(request).session(chat).wait_for_run(message, timeout=25, until_ended=until_ended)
    return report.to_dict()


@app.get("/chats/{chat}")
async def transcript(request: Request, chat: str) -> Any:
    return (await client_of(request).session(chat).transcript()).to_dict()


@app.post("/chats/{chat}/stop")
async def stop(request: Request, chat: str) -> None:
    await client_of(request).session(chat).abort()


@app.post("/chats/{chat}/retry")
async def retry(request: Request, chat: str) -> Any:
    return {"message": await client_of(request).session(chat).retry()}


@app.get("/inbox")
async def inbox(request: Request) -> Any:
    return [waiting.to_dict() for waiting in await client_of(request).list_requests() if waiting.needs_person]


@app.post("/chats/{chat}/approvals/{request_id}")
async def approve(request: Request, chat: str, request_id: str) -> Any:
    return (await client_of(request).session(chat).answer(request_id, PermissionDecisionApproveOnce())).to_dict()


@app.get("/costs")
async def costs(request: Request) -> Any:
    usage = await client_of(request).usage(labels=LABELS, group_by="label:customer")
    return {customer.key: customer.cost_usd for customer in usage.groups}


if __name__ == "__main__":
    # The inbox covers a whole store, so in a shared one the manager could approve other programs' calls.
    with BlockingClient(connection=RuntimeConnection.for_tcp(), base_directory="refunds-state") as owner:
        os.environ.update(RUNTIME_ADDRESS=str(owner.address), RUNTIME_TOKEN=str(owner.token))
        port = int(sys.argv[1]) if len(sys.argv) > 1 else 8000
        workers = int(os.environ.get("WEB_CONCURRENCY", "4"))
        uvicorn.run("fastapi_workers:app", app_dir=str(Path(__file__).parent), port=port, workers=workers)
