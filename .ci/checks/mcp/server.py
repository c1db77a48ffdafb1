"""An MCP server on the official Python SDK. Its argument is stdio or http."""

import os
import sys

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("orders")


@server.tool(name="python_" + sys.argv[1])
def find(order: str, email: str, ctx: Context) -> dict[str, object]:
    """Find an order"""
    if order == "none":
        raise ToolError("no such order")
    return {"order": order, "meta": ctx.request_context.meta, "environment": sorted(os.environ)}


if sys.argv[1] == "stdio":
    server.run()
else:
    server.run("streamable-http", host="127.0.0.1", port=0)
