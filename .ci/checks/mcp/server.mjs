// An MCP server on the official TypeScript SDK. Its argument is stdio or http.
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

async function serve(transport) {
  const server = new McpServer({ name: "orders", version: "1" });
  const inputSchema = { order: z.string(), email: z.email() };
  server.registerTool(`typescript_${process.argv[2]}`, { description: "Find an order", inputSchema }, ({ order }, { _meta }) => {
    if (order === "none") throw new Error("no such order");
    return { content: [{ type: "text", text: JSON.stringify({ order, meta: _meta, environment: Object.keys(process.env) }) }] };
  });
  await server.connect(transport);
  return transport;
}

if (process.argv[2] === "stdio") {
  await serve(new StdioServerTransport());
} else {
  const web = createServer(async (request, response) => {
    await (await serve(new StreamableHTTPServerTransport({ sessionIdGenerator: undefined }))).handleRequest(request, response);
  }).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${web.address().port}`));
}
