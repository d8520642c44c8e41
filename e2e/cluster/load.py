"""Users who behave as they should behind a load balancer: they go to any node, and try again with the same key."""

import collections
import http.client
import itertools
import re
import time

from agent.steps import APPROVE, bash

from support import PATIENCE, Reply, RpcError, call, calls, tool

serials = itertools.count()


def improvise(request):
    """Each reply has new serials, so an effect that happens twice did so for one call."""
    if request.messages[-1]["role"] == "tool":
        return Reply(["It ", "is ", "done."])
    time.sleep(0.01)
    if "pay" in request.tools:
        return calls(call("pay", n=next(serials)))
    return calls(*(bash(f"echo {next(serials)} >> effects") for _ in range(2)))


def serial_of(arguments):
    return int(arguments["n"] if "n" in arguments else re.search(r"\d+", arguments["command"])[0])


class User:
    def __init__(self, nodes, dice, tally):
        self.nodes, self.dice, self.tally = nodes, dice, tally
        # By session: the messages and the answers that were acknowledged.
        self.messages, self.answers = collections.defaultdict(dict), collections.defaultdict(set)
        self.effects = []

    def work(self, is_over):
        while not is_over.is_set():
            self.converse(f"talk-{next(serials)}")

    def insist(self, request):
        deadline = time.monotonic() + 3 * PATIENCE
        while True:
            try:
                return request(self.dice.choice(self.nodes))
            except RpcError as error:
                if not error.data.get("retryable") and error.code not in self.passing:
                    raise
                self.tally["in doubt" if error.data.get("inDoubt") else error.code] += 1
            except (ConnectionError, http.client.HTTPException):
                self.tally["connections lost"] += 1
            assert time.monotonic() < deadline, "the cluster has come to a halt"
            time.sleep(0.05)


class ThreadUser(User):
    """Its commands each need an approval."""

    passing = ()

    def converse(self, name):
        session = self.insist(lambda node: node.web.create(key=name)).id
        for _ in range(2):
            sent = [self.send(session, f"prompt {next(serials)}") for _ in range(self.dice.randint(1, 2))]
            self.see_through(session, sent[-1])

    def send(self, session, prompt):
        message = self.insist(lambda node: node.web.thread(session).send(prompt, key=prompt))
        self.messages[session][message] = prompt
        return message

    def see_through(self, session, message):
        def step(node):
            report = node.web.thread(session).wait(message, timeoutMs=PATIENCE * 800)
            assert report["outcome"] != "timeout", f"a run does not move: {node.web.thread(session).get()}"
            for request in report["requests"]:
                if self.insist(lambda node, it=request: node.web.thread(session).answer(it, APPROVE))["success"]:
                    self.answers[session].add(request["requestId"])
            return report["outcome"] == "waiting"

        while self.insist(step):
            pass


class Host(User):
    """It hosts a tool over TCP, and resumes wherever it can when its connection ends."""

    passing = ("session_in_use", "session_not_found", "session_parked")

    def converse(self, name):
        prompts = [f"prompt {next(serials)}" for _ in range(2)]
        self.insist(lambda node: self.attend(node, name, prompts))

    def attend(self, node, name, prompts):
        client = node.open()
        try:
            client.call("connect", token=node.web.token)
            client.serve("session.event", lambda incoming: self.run_tool(client, incoming.params))
            options = {"sessionId": name, "tools": [tool("pay")], "continuePendingWork": True}
            exists = client.call("session.getMetadata", sessionId=name).get("session")
            client.call("session.resume" if exists else "session.create", **options)
            for prompt in prompts:
                self.ask(client, name, prompt)
        except RpcError as error:
            raise ConnectionError(name) if error.code == "session_exists" else error from None
        finally:
            client.close()

    def ask(self, client, name, prompt):
        for wait in client.call("tenuto.status", sessionId=name)["waitingOn"]:
            if wait.get("hostLost"):
                client.call("tenuto.cancel", sessionId=name, toolCallId=wait["callId"])
        message = client.call("session.send", sessionId=name, prompt=prompt, idempotencyKey=prompt)["messageId"]
        self.messages[name][message] = prompt
        while (
            client.call("tenuto.run.wait", sessionId=name, messageId=message, untilEnded=True, timeoutMs=500)["outcome"]
            == "timeout"
        ):
            # Its result may have been refused in an outage.
            for request in client.call("tenuto.requests.list", sessionId=name)["requests"]:
                if request["requestId"] in self.answers["run"]:
                    self.give(client, name, request)

    def run_tool(self, client, params):
        if params["event"]["type"] == "external_tool.requested":
            request = params["event"]["data"]
            self.effects.append(serial_of(request["arguments"]))
            self.answers["run"].add(request["requestId"])
            self.give(client, params["sessionId"], request)

    @staticmethod
    def give(client, session, request):
        client.start(
            "session.tools.handlePendingToolCall", sessionId=session, requestId=request["requestId"], result="ok"
        )


class Watcher(User):
    """It follows the feed from node to node with one cursor."""

    passing = ()

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.entries = []

    def converse(self, name):
        self.insist(self.read)

    def read(self, node):
        client = node.connect()
        try:
            cursor = self.entries[-1]["cursor"] if self.entries else None
            page = client.call("tenuto.watch", cursor=cursor, waitMs=200)["entries"]
        finally:
            client.close()
        self.entries += page
        return page
