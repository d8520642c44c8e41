"""A working agent: built-in tools, MCP servers, hooks, questions and sub-agents."""
