"""MCP servers over HTTP: one that answers as a test says, and one that is its own authorization server."""

import json
import threading
from urllib.parse import parse_qsl, urlencode

from support.site import Answer, Site, redirect


def tool(name, **fields):
    return {"name": name, "inputSchema": {"type": "object"}, **fields}


def text(content, **fields):
    return {"content": [{"type": "text", "text": content}], **fields}


def answer_mcp(visit, results, **hello):
    """`results` has, by method, a result or a function from the params to one. Without a result there is an error."""
    if visit.method != "POST":
        return Answer(status=405)
    request = json.loads(visit.body)
    if "id" not in request:
        return Answer(status=202)
    about = {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "s", "version": "1"},
    }
    usual = {"initialize": about | hello, "tools/list": {"tools": [tool("ping")]}, "tools/call": text("pong")}
    result = (usual | results).get(request["method"])
    result = result(request.get("params", {})) if callable(result) else result
    reply = {"error": {"code": -32603, "message": "It broke"}} if result is None else {"result": result}
    return Answer({"jsonrpc": "2.0", "id": request["id"], **reply})


class Guarded(Site):
    """Each refresh token works once, and a second use ends the login, as with many real servers."""

    def __init__(self):
        super().__init__(self._answer)
        self.mcp, self.issuer = f"{self.url}/mcp", self.url
        # By access token, the scopes that it has.
        self.tokens = {}
        self.refreshes, self.calls, self.needed_scope = 0, 0, "read"
        self.on_refusal = lambda: None
        self._grants, self._issued, self._lock = {}, 0, threading.Lock()

    def _answer(self, visit):
        if visit.path.startswith("/.well-known/oauth-protected-resource"):
            return Answer({"resource": self.mcp, "authorization_servers": [self.url], "scopes_supported": ["read"]})
        match visit.path:
            case "/.well-known/oauth-authorization-server":
                steps = {"authorization": "authorize", "token": "token", "registration": "register"}
                endpoints = {f"{name}_endpoint": f"{self.url}/{path}" for name, path in steps.items()}
                return Answer({"issuer": self.issuer, "code_challenge_methods_supported": ["S256"], **endpoints})
            case "/register":
                return Answer({"client_id": "c", "client_secret": "client-secret-77", **json.loads(visit.body)}, 201)
            case "/authorize":
                self._grants["code"] = visit.query["scope"]
                answer = urlencode({"code": "code", "state": visit.query["state"]})
                return redirect(f"{visit.query['redirect_uri']}?{answer}")
            case "/token":
                return self._issue(dict(parse_qsl(visit.body.decode())))
            case "/mcp":
                return self._serve(visit)
        return Answer(status=404)

    def _issue(self, form):
        with self._lock:
            self.refreshes += "refresh_token" in form
            scope = self._grants.pop(form.get("refresh_token") or form["code"], None)
            if scope is None:
                self.tokens.clear()
                return Answer({"error": "invalid_grant"}, 400)
            self._issued += 1
            access, refresh = f"access-token-{self._issued}", f"refresh-token-{self._issued}"
            self.tokens[access], self._grants[refresh] = scope, scope
        return Answer({"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "scope": scope})

    def revoke(self):
        self.tokens.clear()
        self._grants.clear()

    def _serve(self, visit):
        token = visit.headers.get("Authorization", "").removeprefix("Bearer ")
        is_call = b'"tools/call"' in visit.body
        if token not in self.tokens:
            if is_call:
                self.on_refusal()
            challenge = f'Bearer resource_metadata="{self.url}/.well-known/oauth-protected-resource"'
            return Answer(status=401, headers={"WWW-Authenticate": challenge})
        if is_call and self.needed_scope not in self.tokens[token].split():
            challenge = f'Bearer error="insufficient_scope", scope="{self.needed_scope}"'
            return Answer(status=403, headers={"WWW-Authenticate": challenge})
        self.calls += is_call
        results = {
            "tools/list": {"tools": [tool("ping"), tool("complain")]},
            "tools/call": lambda it: text("pong") if it["name"] == "ping" else text(f"Bad: {token}", isError=True),
        }
        return answer_mcp(visit, results)
