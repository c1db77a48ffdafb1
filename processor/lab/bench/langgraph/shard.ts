// One core's process: it warms up, plays its users' conversations when told to, then checks them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { MemorySaver } from "@langchain/langgraph";
import { agent, stored, windowMessages } from "./agent.js";
import { connect } from "./postgres.js";

/** A user's messages in order: question, answer, question, answer. */
export type Conversation = [userId: string, messages: string[]];

export interface Job {
  conversations: Conversation[];
  /** The schema in PostgreSQL. Without one, checkpoints stay in memory. */
  schema?: string;
}

const concurrency = 16;
const warmUpUsers = 100;

const [job] = (await once(process, "message")) as [Job];
const graph = agent(job.schema ? connect(job.schema, concurrency) : new MemorySaver());

/** Plays round by round, one invocation for each question and answer, and returns each user's requests. */
async function play(conversations: Conversation[]): Promise<Map<string, string[]>> {
  const requests = new Map(conversations.map(([userId]) => [userId, [] as string[]]));
  for (let n = 0, active = conversations; active.length > 0; n += 2, active = active.filter(([, m]) => m.length > n)) {
    const queue = active.values();
    const lane = async (): Promise<void> => {
      for (const [userId, messages] of queue) {
        const model = (request: string): string => {
          requests.get(userId)!.push(request);
          return messages[n + 1]!;
        };
        await graph.invoke(
          { messages: [stored("user", messages[n]!)] },
          { configurable: { thread_id: userId }, context: { model }, durability: "exit" },
        );
      }
    };
    await Promise.all(Array.from({ length: concurrency }, lane));
  }
  return requests;
}

function contents({ messages }: { messages: { content: string }[] }): string[] {
  return messages.map((m) => m.content);
}

async function check([userId, messages]: Conversation, requests: string[]): Promise<void> {
  const thread = await graph.getState({ configurable: { thread_id: userId } });
  assert.deepEqual(contents(thread.values), messages, `${userId}'s checkpoint does not hold the conversation`);
  assert.equal(requests.length, messages.length / 2, `${userId} did not get a window for each question`);
  requests.forEach((request, i) => {
    const expected = messages.slice(0, 2 * i + 1).slice(-windowMessages);
    assert.deepEqual(contents(JSON.parse(request)).slice(1), expected, `${userId}'s window ${i} is not the last ten turns`);
  });
}

// Compiling hot code counts as start-up. The text is reversed so that the tokenizer's cache stays cold.
const reversed = (text: string): string => [...text].reverse().join("");
await play(job.conversations.slice(0, warmUpUsers).map(([userId, m]) => [`warm-up ${userId}`, m.map(reversed)]));
process.send!("ready");

await once(process, "message");
const requests = await play(job.conversations);
process.send!("played");

// The checks wait for the slowest shard, so that they take no time from it.
await once(process, "message");
for (const conversation of job.conversations) await check(conversation, requests.get(conversation[0])!);
process.send!("checked");
