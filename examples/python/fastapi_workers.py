"""Four web workers share one runtime, so any of them can send, approve, stop or read any chat.

python fastapi_workers.py [PORT]
curl -X POST 'localhost:8000/chats/7/messages?text=Refund+order+42'
curl localhost:8000/inbox
"""

import contextlib
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from fastapi import FastAPI, Header, Request, Response
from fastapi.responses import JSONResponse

from tenuto import BlockingClient, PermissionDecisionApproveOnce, RuntimeConnection, TenutoClient, TenutoError, tool
from tenuto.testing import ScriptedModel, call

model = ScriptedModel({"when": "Refund order", **call("refund", order=42)}, {"when": "Paid", "text": "It is refunded."})


@tool
async def refund(order: int) -> str:
    """Pays an order's price back."""
    return f"Paid order {order} back"


@contextlib.asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, TenutoClient]]:
    runtime = RuntimeConnection.for_uri(os.environ["RUNTIME_ADDRESS"], connection_token=os.environ["RUNTIME_TOKEN"])
    client = TenutoClient(connection=runtime, name=f"worker {os.getpid()}")
    await client.start()
    yield {"client": client}
    await client.stop(grace=10)


app = FastAPI(lifespan=lifespan)


@app.middleware("http")
async def name_the_worker(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await respond(request)
    response.headers["X-Worker"] = str(os.getpid())
    return response


@app.exception_handler(TenutoError)
async def refuse(request: Request, error: TenutoError) -> Response:
    return JSONResponse({"code": error.code, "message": error.message}, 404 if "not_found" in error.code else 409)


def client_of(request: Request) -> TenutoClient:
    client: TenutoClient = request.state.client
    return client


@app.post("/chats/{chat}/messages")
async def send(request: Request, chat: str, text: str, idempotency_key: Annotated[str | None, Header()] = None) -> Any:
    """This worker stays attached and hosts the tool. If several do, each call still goes to only one."""
    session = await client_of(request).open_session(chat, tools=[refund], permissions="inbox", provider=model.provider)
    return {"message": await session.send(text, idempotency_key=idempotency_key)}


@app.get("/chats/{chat}/messages/{message}")
async def wait(request: Request, chat: str, message: str) -> Any:
    return (await client_of(request).session(chat).wait_for_run(message, timeout=25)).to_dict()


@app.get("/chats/{chat}")
async def transcript(request: Request, chat: str) -> Any:
    return (await client_of(request).session(chat).transcript()).to_dict()


@app.post("/chats/{chat}/stop")
async def stop(request: Request, chat: str) -> None:
    await client_of(request).session(chat).abort()


@app.get("/inbox")
async def inbox(request: Request) -> Any:
    return [waiting.to_dict() for waiting in await client_of(request).list_requests()]


@app.post("/chats/{chat}/approvals/{request_id}")
async def approve(request: Request, chat: str, request_id: str) -> Any:
    return (await client_of(request).session(chat).answer(request_id, PermissionDecisionApproveOnce())).to_dict()


if __name__ == "__main__":
    with BlockingClient(connection=RuntimeConnection.for_tcp()) as owner:
        os.environ.update(RUNTIME_ADDRESS=str(owner.address), RUNTIME_TOKEN=str(owner.token))
        port = int(sys.argv[1]) if len(sys.argv) > 1 else 8000
        uvicorn.run("fastapi_workers:app", app_dir=str(Path(__file__).parent), port=port, workers=4)
