"""Two workspaces with seats, and shorthands for their methods."""

from .client import Session
from .waiting import eventually

# Not in the order of the alphabet, which a list must not fall back on.
CONFIG = """
[workspaces.zeta]
path = "../zeta"
org = "acme"

[workspaces.beta]
path = "../beta"
"""


def address(seat):
    workspace, _, label = seat.partition("/")
    return {"workspace": workspace, "label": label or "lead"}


class Team:
    """Seats are named as `workspace/label`, or by their workspace alone for a lead."""

    def __init__(self, launch, more_config=""):
        for name in ["zeta", "beta"]:
            (launch.folder / name).mkdir()
        launch.configure(CONFIG + more_config)
        self._launch = launch
        self.start()

    def start(self):
        self.server = self._launch.serve()
        self.client = self.server.connect()

    def restart(self):
        self.server.kill()
        self.start()

    def call(self, verb, seat=None, **params):
        return self.client.call(f"tenuto.seats.{verb}", **(address(seat) if seat else {}), **params)

    def seats(self):
        return {f"{seat['workspace']}/{seat['label']}": seat for seat in self.call("list")["seats"]}

    def sit(self, seat, **options):
        return self.client.create(seat=address(seat), **options)

    def spawn(self, seat, charter="Help.", **params):
        return Session(self.client, self.call("spawn", seat, charter=charter, **params)["sessionId"])

    def session(self, seat):
        """Waits until the seat has one."""
        name = "{workspace}/{label}".format(**address(seat))
        return Session(self.client, eventually(lambda: self.seats().get(name, {}).get("sessionId")))

    def send(self, seat, message, sender=None, **params):
        return self.call("send", seat, message=message, sessionId=sender and sender.id, **params)["messageId"]

    def mail(self, seat=None):
        """The oldest first."""
        return self.call("mail", seat, limit=1000)["mail"][::-1]

    def wait_until_read(self, seat, count):
        eventually(lambda: [mail["state"] for mail in self.mail(seat)] == ["delivered"] * count)
        return self.session(seat).ended(self.mail(seat)[-1]["messageId"])
