// A Turnfold channel: sends each "user: text" line of standard input as that
// user's turn, and prints what comes back. A chat platform's webhook and its
// send call would take the place of the two.
//
//   npm install path/to/turnfold-0.2.0.tgz    (docs/packages.md says how to build it)
//   TURNFOLD_TOKEN=$(turnfold token --scope channel) npm start
import { createInterface } from "node:readline";
import { connect } from "turnfold";

const client = await connect({ url: process.env.TURNFOLD_NATS, token: process.env.TURNFOLD_TOKEN ?? "" });

const delivering = client.deliver((event) => {
  const text = event.type === "reply" ? event.content : event;
  console.log(`${event.type} for ${JSON.stringify(event.userId)}: ${JSON.stringify(text)}`);
});

for await (const line of createInterface({ input: process.stdin })) {
  const [, user, text] = /^(.+?): (.+)$/s.exec(line) ?? [];
  if (user && text) await client.send(user, text);
  else console.error('write a line as "user: text"');
}
await delivering;
