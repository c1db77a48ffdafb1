// Times LangGraph on the conversations of "turnfold bench --export", with a process on each core.
import { fork, type ChildProcess, type Serializable } from "node:child_process";
import { createReadStream, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { prepare } from "./postgres.js";
import type { Conversation, Job } from "./shard.js";

async function readConversations(file: string, limit: number): Promise<Conversation[]> {
  const users = new Map<string, string[]>();
  for await (const line of createInterface({ input: createReadStream(file), crlfDelay: Infinity })) {
    if (line.trim() === "") continue;
    const { userId, role, content } = JSON.parse(line.trim()) as { userId: string; role: string; content: string };
    if (!users.has(userId) && users.size < limit) users.set(userId, []);
    const messages = users.get(userId);
    if (messages && role !== (messages.push(content) % 2 === 1 ? "user" : "assistant")) {
      throw new Error(`${file}: ${userId}'s messages must alternate between user and assistant`);
    }
  }
  if (users.size === 0 || [...users.values()].some((messages) => messages.length % 2 === 1)) {
    throw new Error(`${file} is empty or cut short: write it again with "turnfold bench --export"`);
  }
  return [...users];
}

/** Sends a shard its next order and waits until it has been carried out. */
function order(shard: ChildProcess, message: Serializable): Promise<unknown> {
  return new Promise((resolve, reject) => {
    shard.once("message", resolve).once("close", (code, signal) => reject(new Error(`a shard ended with ${signal ?? code}`)));
    shard.send(message);
  });
}

/** Returns the seconds from when every shard is ready until the last has finished. */
async function time(conversations: Conversation[], processes: number, schema?: string): Promise<number> {
  if (schema) await prepare(schema);
  const shards = Array.from({ length: processes }, () => fork(new URL("shard.js", import.meta.url)));
  const job = (i: number): Job => ({
    // Neighbours stay together: generated users alternate between languages that differ in cost.
    conversations: conversations.filter((_, user) => Math.floor((user * processes) / conversations.length) === i),
    schema,
  });
  try {
    await Promise.all(shards.map((shard, i) => order(shard, job(i))));
    const start = performance.now();
    await Promise.all(shards.map((shard) => order(shard, "play")));
    const seconds = (performance.now() - start) / 1000;
    await Promise.all(shards.map((shard) => order(shard, "check")));
    return seconds;
  } finally {
    for (const shard of shards) shard.kill();
  }
}

const { values, positionals } = parseArgs({ options: { users: { type: "string", default: "1000" } }, allowPositionals: true });
const [file] = positionals;
if (!file || !(Number(values.users) >= 1)) {
  console.error("usage: npm run -s bench -- FILE [--users N]");
  process.exit(2);
}

const conversations = await readConversations(file, Number(values.users));
const turns = conversations.reduce((sum, [, messages]) => sum + messages.length, 0);
const processes = availableParallelism();
const { dependencies } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
for (const checkpointer of process.env.POSTGRES_URL ? ["memory", "postgres"] : ["memory"]) {
  const seconds = await time(conversations, processes, checkpointer === "postgres" ? "turnfold_bench" : undefined);
  const result = {
    checkpointer,
    turnsPerSecond: Math.round(turns / seconds),
    users: conversations.length,
    turns,
    windows: turns / 2,
    seconds: Number(seconds.toFixed(2)),
    processes,
    versions: { node: process.versions.node, ...dependencies },
  };
  console.log(JSON.stringify(result));
}
