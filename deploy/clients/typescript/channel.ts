// A Turnfold channel: sends each "user: text" line of standard input as that
// user's turn, and prints what comes back. A chat platform's webhook and its
// send call would take the place of the two.
//
//   TURNFOLD_TOKEN=$(turnfold token --scope channel) npm start
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { jetstream } from "@nats-io/jetstream";
import { connect, headers } from "@nats-io/transport-node";

type Event = { type: string; userId: string; content?: string; reason?: string; message?: string };

const channel = "default";
const token = process.env.TURNFOLD_TOKEN;
if (!token) throw new Error("set TURNFOLD_TOKEN to a token of the channel scope");
const connection = await connect({ servers: process.env.TURNFOLD_NATS ?? "127.0.0.1:4222", token });
const js = jetstream(connection);

/** Makes a user id one subject token: each byte outside A-Za-z0-9_- becomes =XX. */
function escape(id: string): string {
  const hex = (text: string): string => Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "=$&");
  return id.replace(/[^A-Za-z0-9_-]+/g, hex);
}

async function send(user: string, content: string): Promise<void> {
  // Every attempt has the same id, so the turn counts once. A platform's own message id is better still.
  const turn = JSON.stringify({ type: "turn", id: randomUUID(), role: "user", content, channel });
  const header = headers();
  header.set("Authorization", `Bearer ${token}`);
  for (let attempt = 1; ; attempt++) {
    try {
      await js.publish(`turnfold.in.${escape(user)}`, turn, { headers: header });
      return;
    } catch (error) {
      if (attempt === 5) throw error;
      await sleep(200 * 2 ** attempt);
    }
  }
}

async function deliver(): Promise<void> {
  // The durable consumer keeps whatever arrives while this program is away.
  const consumer = await js.consumers.get("TURNFOLD_OUT", `channel-${channel}`);
  for await (const msg of await consumer.consume()) {
    const { type, userId, content, reason, message } = msg.json<Event>();
    console.log(`${type} for ${JSON.stringify(userId)}: ${JSON.stringify(content ?? reason ?? message)}`);
    msg.ack();
  }
}

async function receive(): Promise<void> {
  for await (const line of createInterface({ input: process.stdin })) {
    const [, user, text] = /^(.+?): (.+)$/s.exec(line) ?? [];
    if (user && text) await send(user, text);
    else console.error('write a line as "user: text"');
  }
}

await Promise.all([deliver(), receive()]);
