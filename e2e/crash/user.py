"""Applications that each keep one session busy, and come back to it after every kill."""

import contextlib
import time

from support import PATIENCE, TOKEN, RpcError, Session

from .fleet import NoRuntime
from .journal import Cut, Journal, Stop, stored_events
from .script import NAMES, RECITE, TOOLS, serials


class User:
    """Attaches to its session, and hosts the tools."""

    def __init__(self, fleet, dice):
        self.fleet, self.dice = fleet, dice
        self.options = {"tools": TOOLS, "permissions": "inbox", "streaming": self._chance(0.5)}
        self.options |= {"cleanupWindow": self._chance(0.3), "permissionTimeoutMs": 40 if self._chance(0.2) else None}
        creator = fleet.connect(dice.choice)
        creator.call("connect", token=TOKEN)
        self.journal = self._create(creator)
        creator.close()

        # The attached clients, which are all of one runtime, and a client of the other runtime.
        self.hosts, self.neighbour = [], None
        # The runtime that last had the session.
        self.home = creator.runtime
        self._last_used, self._read_up_to, self._seq = creator, {}, 0
        # By request id: the client to answer through, and the request. One that a stop has closed is answered late.
        self._to_answer, self._answered, self._ran = {}, [], set()
        self._accepted, self._running, self._sent, self._unsure_send = set(), set(), [], None

    def work(self, is_over, tick):
        """Acts at random, and ticks after each act."""
        while not is_over.is_set():
            try:
                if not self.hosts:
                    self._come_back()
                else:
                    self._read_events()
                    acts = self._acts()
                    self.dice.choices(list(acts), acts.values())[0]()
                tick()
            except NoRuntime:
                self._take_losses()
            except ConnectionError:
                assert self._last_used.runtime in self.fleet.killed_at, "a living runtime hung up"
                self._take_losses()
        self._take_losses()
        self._leave()

    def finish(self):
        """With no more kills to come, sees all work to its end. Returns the session."""
        self._come_back()
        session = self._through(self.hosts[0])
        self._before_last_message(session)
        last = session.send(RECITE)
        self._see_work_through(session)
        self.journal.recital = session.reply_to(last)
        return session

    def _create(self, client):
        return Journal(client.create(**self.options).id)

    def _before_last_message(self, session):
        pass

    def _see_work_through(self, session):
        give_up = time.monotonic() + PATIENCE
        while (status := session.status())["waitingOn"] or status["queued"]:
            assert time.monotonic() < give_up, f"the session is stuck: {status}"
            self._read_events()
            self._look_at_inbox()
            while self._to_answer:
                self._answer()
            self._think()

    def _acts(self):
        """With their weights."""
        return {
            self._think: 25,
            self._send: 4 if len(self._running) > 1 else 30,
            self._send_again: 2 if self._sent else 0,
            self._answer: 40 if self._to_answer else 0,
            self._answer_again: 3 if self._answered else 0,
            self._look_at_inbox: 3,
            self._execute: 3,
            self._cancel: 3 if self._to_answer else 0,
            self._stop: 4,
            self._park: 0.5,
            self._add_or_lose_host: 2,
            self._try_to_take_over: 2,
        }

    def _come_back(self):
        give_up = time.monotonic() + PATIENCE
        # A runtime may have the session without a client, while it acts on an answer or notices that one has left.
        while not self._attach(self._connect(self.dice.choice), continues=self._chance(0.75)):
            assert time.monotonic() < give_up, "no runtime will resume the session"
            self._think()
        if self._unsure_send:
            self._deliver(self._unsure_send)
        self._look_at_inbox()

    def _attach(self, client, continues):
        try:
            opened = self._through(client).call("session.resume", continuePendingWork=continues, **self.options)
        except RpcError as refusal:
            if refusal.code != "session_in_use" or self.hosts:
                raise
            client.close()
            return False
        self.hosts.append(client)
        self.home = client.runtime
        self._learn_seq(opened["seq"])
        return True

    def _add_or_lose_host(self):
        if len(self.hosts) == 1:
            self._attach(self._connect(lambda _: self.home), continues=self._chance(0.5))
        else:
            self.hosts.pop(self.dice.randrange(2)).close()

    def _try_to_take_over(self):
        rival = self._connect(self._other_runtime)
        with contextlib.closing(rival):
            try:
                opened = self._through(rival).call("session.resume", continuePendingWork=True, **self.options)
            except RpcError as refusal:
                assert refusal.code == "session_in_use"
                return
            if self.home not in self.fleet.killed_at:
                self.journal.usurpations.append(opened)
                self._leave()

    def _send(self):
        serial = next(serials)
        message = {"prompt": f"prompt {serial}", "mode": "immediate" if self._chance(0.2) else "enqueue"}
        if self._chance(0.8):
            self._unsure_send = message | {"idempotencyKey": str(serial)}
            self._sent.append(self._unsure_send)
        self._deliver(self._unsure_send or message)

    def _send_again(self):
        self._deliver(self.dice.choice(self._sent))

    def _deliver(self, message):
        sent = self._through(self.hosts[0]).call("session.send", **message)
        self._unsure_send = None
        self._accepted.add(sent["messageId"])
        if not sent["alreadyPresent"]:
            self._running.add(sent["messageId"])

    def _execute(self):
        name = self.dice.choice([*NAMES, "wait"])
        self._through(self.hosts[0]).execute(name, arguments={"n": next(serials), "duration_ms": 30})

    def _answer(self):
        client, request = self._to_answer.pop(self.dice.choice(list(self._to_answer)))
        if request["kind"] == "tool" and not request.get("needsPerson") and request["callId"] not in self._ran:
            # It was dispatched and never arrived, so it can only be given up.
            return self._ask_to_stop("tenuto.cancel", request["callId"])
        self._answered.append(request)
        self._give_answer(client if client in self.hosts and self._chance(0.85) else self._anyone(), request)

    def _answer_again(self):
        self._give_answer(self._anyone(), self.dice.choice(self._answered[-5:]))

    def _give_answer(self, client, request):
        serial = next(serials)
        if request["kind"] == "tool":
            params = {"answer": f"result {serial}"}
        elif self._chance(0.2):
            params = {"answer": {"kind": "reject", "feedback": "Not now."}}
        else:
            params = {"answer": {"kind": "approve-once"}} | ({"arguments": {"n": serial}} if self._chance(0.2) else {})
        self._through(client).answer(request, by=f"answer {serial}", **params)

    def _cancel(self):
        _, request = self.dice.choice(list(self._to_answer.values()))
        self._ask_to_stop("tenuto.cancel", request["callId"])

    def _stop(self):
        self._ask_to_stop(self.dice.choice(["tenuto.interrupt", "session.abort", "session.suspend"]))

    def _ask_to_stop(self, method, call_id=None):
        session, stop = self._through(self._anyone()), Stop(method, call_id, self._seq, set(self._accepted))
        session.call(method, **({"toolCallId": call_id} if call_id else {}))
        self.journal.stops.append(stop)
        self._learn_seq(session.status()["seq"])

    def _park(self):
        self._through(self.hosts[0]).call("tenuto.park")
        self._leave()

    def _think(self):
        time.sleep(self.dice.uniform(0, 0.01))

    def _look_at_inbox(self):
        requests = self._through(self.hosts[0]).requests()
        self._to_answer |= {it["requestId"]: (self.hosts[0], it) for it in requests}

    def _read_events(self):
        for host in self.hosts:
            start, self._read_up_to[host] = self._read_up_to.get(host, 0), len(host.received)
            for event in stored_events(host.received[start : self._read_up_to[host]]):
                self._seq, data = max(self._seq, event["seq"]), event["data"]
                if event["type"] == "permission.requested":
                    self._to_answer[data["requestId"]] = host, data | {"kind": "permission"}
                elif event["type"] == "external_tool.requested":
                    self._to_answer[data["requestId"]] = host, data | {"kind": "tool"}
                    self._ran.add(data["callId"])
                elif event["type"] == "tenuto.run_ended":
                    self._running.discard(data["messageId"])

    def _learn_seq(self, seq):
        """The log is this long now, so every stop that has been acknowledged is in it."""
        self._seq = max(self._seq, seq)
        for stop in self.journal.stops:
            stop.by = seq if stop.by is None else stop.by

    def _take_losses(self):
        if self.neighbour and self.neighbour.runtime in self.fleet.killed_at:
            self.neighbour = None
        if self.hosts and self.home in self.fleet.killed_at:
            unanswered = set()
            for host in self.hosts:
                host.wait_until_ended()
                replied = {message.get("id") for message in host.received}
                unanswered |= {request["method"] for request in host.sent if request["id"] not in replied}
            self._read_events()
            self.journal.cuts.append(Cut(self.fleet.killed_at[self.home], self._seq, unanswered))
            self._leave()

    def _leave(self):
        for client in filter(None, [*self.hosts, self.neighbour]):
            client.close()
        self.hosts, self.neighbour, self._running = [], None, set()

    def _anyone(self):
        """An attached client, or one of the other runtime, whose word has to go through the store."""
        if self._chance(0.75):
            return self.dice.choice(self.hosts)
        self.neighbour = self.neighbour or self._connect(self._other_runtime)
        return self.neighbour

    def _other_runtime(self, alive):
        return next(runtime for runtime in alive if runtime is not self.home)

    def _connect(self, choose):
        self._last_used = client = self.fleet.connect(choose)
        self.journal.clients.append(client)
        client.call("connect", token=TOKEN)
        return client

    def _through(self, client):
        self._last_used = client
        return Session(client, self.journal.session_id)

    def _chance(self, probability):
        return self.dice.random() < probability


class ThreadUser(User):
    """Never attaches: it speaks to either runtime, and answers from the inbox. Its thread must go on by itself."""

    def _create(self, client):
        return Journal(client.call("tenuto.threads.create", title="Load", tools=TOOLS)["id"], is_thread=True)

    def _before_last_message(self, session):
        # A message would wake a thread that the last kill had left stuck.
        self._see_work_through(session)

    def _acts(self):
        needs_attaching = (self._execute, self._park, self._add_or_lose_host, self._try_to_take_over)
        return super()._acts() | dict.fromkeys(needs_attaching, 0) | {self._look_at_inbox: 30}

    def _attach(self, client, continues):
        self.hosts, self.home = [client], client.runtime
        return True

    def _stop(self):
        # A suspend would hold the queue.
        self._ask_to_stop(self.dice.choice(["tenuto.interrupt", "session.abort"]))

    def _look_at_inbox(self):
        super()._look_at_inbox()
        status = self._through(self.hosts[0]).status()
        self._learn_seq(status["seq"])
        self._running = {*status["queued"], status.get("messageId")} - {None}
