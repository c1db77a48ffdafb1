// A chat server on LangGraph and PostgreSQL, with a process on each core. It speaks enough of
// Chat Completions for "turnfold bench http", and prints its URL when it is ready.
import cluster from "node:cluster";
import { once } from "node:events";
import { Agent, createServer, request, type IncomingMessage, type ServerResponse } from "node:http";
import { availableParallelism } from "node:os";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { agent, stored } from "./agent.js";
import { connect, prepare } from "./postgres.js";

const schema = "turnfold_bench_server";
const modelURL = `${process.argv[2]}/chat/completions`;
const keepAlive = new Agent({ keepAlive: true });

/** Passes the model's stream on as it comes, and returns its text. */
async function relay(body: string, to: ServerResponse): Promise<string> {
  const [answer] = (await once(request(modelURL, { method: "POST", agent: keepAlive }).end(body), "response")) as [IncomingMessage];
  let text = "";
  for await (const line of createInterface({ input: answer })) {
    if (!line.startsWith("data: {")) continue;
    text += (JSON.parse(line.slice("data: ".length)) as { choices: [{ delta: { content?: string } }] }).choices[0].delta.content ?? "";
    to.write(`${line}\n\n`);
  }
  return text;
}

if (cluster.isPrimary) {
  await prepare(schema);
  const ready = Array.from({ length: availableParallelism() }, () => once(cluster.fork(), "listening"));
  const [[address]] = (await Promise.all(ready)) as [[{ port: number }]];
  console.log(`http://127.0.0.1:${address.port}`);
} else {
  const graph = agent(connect(schema, 16));
  createServer(async (incoming, response) => {
    const { messages } = (await json(incoming)) as { messages: [{ content: string }] };
    response.setHeader("Content-Type", "text/event-stream");
    await graph.invoke(
      { messages: [stored("user", messages[0].content)] },
      {
        configurable: { thread_id: incoming.headers["x-turnfold-user"] },
        context: { model: (body: string) => relay(body, response) },
        durability: "exit",
      },
    );
    response.end("data: [DONE]\n\n");
  }).listen(0, "127.0.0.1");
}
