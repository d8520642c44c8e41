"""A proxy between nodes and the database, which can lose what it carries."""

import contextlib
import socket
import threading


class Wire:
    def __init__(self, server):
        self._server, self._listener = server, socket.create_server(("127.0.0.1", 0))
        self.host = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.is_down, self.has_lost = False, threading.Event()
        self._sockets, self._loss = [], None
        threading.Thread(target=self._accept, daemon=True).start()

    def lose(self, what, of, stays_down=False):
        """Cuts the connection that next writes the text `of`, at its "commit" or at the "reply" to that."""
        self.has_lost.clear()
        self._loss = (what, of.encode(), stays_down)

    def cut(self):
        while self._sockets:
            _close(self._sockets.pop())

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                node, database = self._listener.accept()[0], socket.socket(socket.AF_UNIX)
                if self.is_down or database.connect_ex(str(self._server.socket)):
                    node.close(), database.close()
                    continue
                node.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets.append(node)
                seen = set()
                for source, sink in [(node, database), (database, node)]:
                    threading.Thread(target=self._carry, args=(source, sink, source is node, seen), daemon=True).start()

    def _carry(self, source, sink, is_from_node, seen):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and not self._loses(data, is_from_node, seen):
                sink.sendall(data)
        _close(source), _close(sink)

    def _loses(self, data, is_from_node, seen):
        if not (loss := self._loss):
            return False
        what, text, stays_down = loss
        if is_from_node and text in data:
            seen.add("written")
        elif "written" in seen and not is_from_node and b"INSERT 0 1" in data:
            seen.add("answered")
        if what == "commit":
            is_lost = is_from_node and "answered" in seen
        else:
            is_lost = "written" in seen and not is_from_node and b"COMMIT\0" in data
        if is_lost:
            self._loss, self.is_down = None, stays_down
            self.has_lost.set()
        return is_lost

    def close(self):
        _close(self._listener)
        self.cut()


def _close(stream):
    with contextlib.suppress(OSError):
        stream.shutdown(socket.SHUT_RDWR)
