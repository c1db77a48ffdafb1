// Chats through the installed TypeScript package, against the server at $TURNFOLD_NATS.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { ApprovalRequired, commands, connect, HandedOff, Permanent } from "turnfold";

const user = "auth0|名前.1 *";
const url = process.env.TURNFOLD_NATS;
const seen = new Proxy({}, { get: (counts, key) => counts[key] ?? 0 });
const mint = (...flags) => async () => (await promisify(execFile)(process.env.TURNFOLD, ["token", "--ttl", "10s", ...flags])).stdout;

async function until(holds) {
  for (const deadline = Date.now() + 60_000; !holds(); await sleep(50)) assert(Date.now() < deadline, `never: ${holds}`);
}

async function model(window, stream) {
  const last = window.request.messages.at(-1);
  const [word, name] = last.content.split(" ");
  seen[word]++;
  if (last.role === "tool") return `Result: ${last.content}`;
  if (word === "call") return { tool_calls: [{ id: "c", type: "function", function: { name, arguments: "{}" } }] };
  if (word === "count") {
    // This takes longer than a token and its leeway.
    for (let n = 0; n < 85; n++, await sleep(200)) stream.write(`${n} `);
    return;
  }
  if (word === "hang") await sleep(600_000, null, { signal: stream.signal }).finally(() => seen.stopped++);
  if (word === "refuse") throw new Permanent("no quota");
  if (word === "stumble" && seen.stumble === 1) {
    stream.write("A false start ");
    throw new Error("the model is down");
  }
  for (const unit of `You said: ${last.content}`.split("")) stream.write(unit);
}

function tool(call) {
  seen[`ran ${call.name}`]++;
  if (call.name === "charge" || (call.name === "flaky" && seen["ran flaky"] === 1)) throw new Error("secret-host is down");
  return { user: call.userId, scope: call.dataScope };
}

async function shown(events) {
  let [text, deltas, last] = ["", 0, undefined];
  for await (last of events) {
    if (last.type === "delta") [text, deltas] = [(last.index ? text : "") + last.text, deltas + 1];
    assert(!text.includes("\uFFFD"));
  }
  assert.equal(text, last.content);
  return { text, deltas };
}

const [channel, worker, runner, desk] = await Promise.all(["channel", "worker", "tool", "agent"].map((scope) => connect({ url, token: mint("--scope", scope) })));
const expiring = await connect({ url, token: await mint("--user", "ayu")() });
const stop = new AbortController();
const { signal } = stop;
const delivered = [];
const loops = Promise.all([
  worker.work(model, { signal }),
  runner.runTools(tool, { signal, idempotent: ["flaky"] }),
  channel.deliver((event) => delivered.push(event), { signal }),
  desk.deliverToAgents((event) => seen[`desk ${event.type}`]++, { signal }),
]);
const turn = (text, options) => commands.turn(text, { sessionId: text, ...options });
const say = async (text, options) => (await channel.ask(user, turn(text, options))).content;

await assert.rejects(expiring.ask("budi", "Hi"), { code: "forbidden" });
const long = shown(channel.stream(user, turn("count")));
assert.equal((await shown(channel.stream(user, turn("mail budi@example.com 🙂", { sessionId: "mail" })))).text, "You said: mail budi@example.com 🙂");
assert.equal((await shown(channel.stream(user, turn("stumble")))).text, "You said: stumble");
await assert.rejects(say("refuse"), { name: "Failed", reason: "no quota" });
assert((await say("call find")).includes(user));
assert((await say("call flaky")).includes(user));
assert.match(await say("call charge"), /^[^-]*may or may not[^-]*$/);
assert.deepEqual([seen["ran flaky"], seen["ran charge"]], [2, 1]);

const approval = await say("call refund").catch((error) => error);
assert(approval instanceof ApprovalRequired, approval);
assert.match((await channel.ask(user, commands.approve("call refund", approval.requests[0].callId))).content, /own/);

const hanging = assert.rejects(say("hang"), { reason: "cancelled" });
await until(() => seen.hang);
await channel.send(user, commands.cancel("hang"));
await hanging;
await until(() => seen.stopped);

await assert.rejects(say("call handoff_to_human"), HandedOff);
await until(() => seen["desk handoff"]);
await desk.send(user, commands.humanTurn("call handoff_to_human", "Dewi", "Halo"));
await until(() => delivered.some((event) => event.human));
await desk.send(user, commands.handoff("call handoff_to_human", "bot"));

const first = turn("one", { sessionId: "edits" });
await channel.ask(user, first);
await channel.send(user, first);
assert.equal(await say("two", { sessionId: "edits", replaces: first.id }), "You said: two");
await channel.ask(user, commands.regenerate("edits"));
assert.deepEqual([seen.one, seen.two], [1, 2]);
await assert.rejects(say("x", { channel: "fax" }), { code: "unknown-channel" });

const { text, deltas } = await long;
assert.equal(text.trim(), Array.from({ length: 85 }, (_, n) => n).join(" "));
assert(deltas > 10 && seen.count === 1, `${deltas} deltas in ${seen.count} attempts`);
assert((await say("call find", { sessionId: "later" })).includes(user));
await until(() => delivered.some((event) => event.sessionId === "later"));
assert.equal(new Set(delivered.map((event) => event.id)).size, delivered.length);
assert.equal((await channel.ask(user, commands.forgetSession("edits"))).type, "forgotten");
await assert.rejects(expiring.send("ayu", "Hi"), { code: "unauthenticated" });

stop.abort();
await loops;
await Promise.all([channel, worker, runner, desk, expiring].map((client) => client.close()));
console.log("passed");
