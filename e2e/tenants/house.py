"""A server with the tenants `ash` and `birch`, who each have a workspace, and `cedar`, who has none."""

CONFIG = """
[tenants.ash]
{ash}
[tenants.birch]
{birch}
[tenants.cedar]

[workspaces.ash-works]
path = "../ash"
tenant = "ash"

[workspaces.birch-works]
path = "../birch"
tenant = "birch"
""" + "".join(
    f'[tokens.{name}]\nscope = "owner"\ntenant = "{name}"\ntoken = "token-of-{name}"\n'
    for name in ["ash", "birch", "cedar"]
)
EVERY_GRANT = 'grants = ["tools", "attachments", "mcp_commands", "endpoints"]'


class House:
    def __init__(self, launch):
        self.launch = launch
        for name in ["ash", "birch"]:
            (launch.folder / name).mkdir()

    def open(self, ash="", birch=""):
        """Takes the body of each tenant's table."""
        self.launch.configure(CONFIG.format(ash=ash, birch=birch))
        self.server = self.launch.serve()
        return self

    def client(self, tenant):
        return self.server.connect(token=f"token-of-{tenant}")

    def web(self, tenant):
        return self.server.web.with_token(f"token-of-{tenant}")
