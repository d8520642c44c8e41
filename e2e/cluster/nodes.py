"""Starting nodes, and the ways in which they and their database fail."""

import contextlib

from support import RpcError, eventually

from .wire import Wire

ALLOW_BASH = '[permissions]\nallow = ["bash"]\n'


class Cluster:
    def __init__(self, launch):
        self.launch, self.database, self.server = launch, launch.database, launch.database.server
        launch.skips_leases = False
        self.configure()

    def configure(self, lease=10, more=""):
        self.launch.configure(f"[store]\nlease_seconds = {lease}\n{more}")

    def node(self):
        """Each has a `wire` of its own to the database."""
        wire = Wire(self.server)
        node = self.launch.serve(TENUTO_STORE=self.database.url(f"node-{len(self.launch.runtimes)}", wire.host))
        node.wire = wire
        return node

    def is_live(self, node):
        return bool(self.database.sql("SELECT 1 FROM nodes WHERE name = ? AND is_live", node.name))

    @contextlib.contextmanager
    def frozen(self, node, then=lambda: None):
        """The body runs once another node has ended the frozen one's lease."""
        node.freeze()
        try:
            then()
            eventually(lambda: not self.is_live(node))
            yield
        finally:
            node.thaw()

    @contextlib.contextmanager
    def outage(self, crash=False):
        self.server.stop(crash)
        try:
            yield
        finally:
            self.server.start()

    def close(self):
        for node in self.launch.runtimes:
            with contextlib.suppress(AttributeError):
                node.wire.close()


def once_back(request):
    """Repeats a request for as long as it is refused as one to try again."""

    def attempt():
        try:
            return [request()]
        except RpcError as error:
            if not error.data.get("retryable"):
                raise

    return eventually(attempt)[0]
