"""The MCP client against servers over HTTP: OAuth, and the MCP project's conformance scenarios."""
