import type { Msg } from "@nats-io/transport-node";
import { type Connection, type Fault, requestTimeout } from "./connection.js";
import { Permanent, Rejected, TurnfoldError } from "./errors.js";
import { pause, within } from "./queue.js";
import type { Command, Event } from "./wire.js";

const pullWait = 2000;
/** How long handlers may go on after the signal aborts. */
const grace = 10_000;
/** A delayed NAK puts the redelivery off, so the event moves on seven seconds after this process dies. */
const lease = '-NAK {"delay":7000000000}';

export interface ConsumeOptions {
  /** Stops taking events. Handlers under way get ten seconds more. */
  signal?: AbortSignal;
  /** How many events are handled at once. The default is 16. */
  concurrency?: number;
  /** How many deliveries of an event may end in an error before it is given up. The default is 5. */
  maxAttempts?: number;
  /** A narrower durable consumer that an operator made, in place of the standard one. */
  consumer?: string;
}

/** What differs between workers, tool runners and channels. A returned command is stored before the event is acknowledged. */
export interface Role<E extends Event> {
  consumer: string;
  handle(event: E, delivery: number, signal: AbortSignal): Promise<Command | undefined>;
  giveUp(event: E, reason: string): Command | undefined;
  leased?: boolean;
}

/** Takes events from a durable consumer, at least once each. */
export async function consume<E extends Event>(connection: Connection, role: Role<E>, options: ConsumeOptions): Promise<void> {
  const { signal, concurrency = 16, maxAttempts = 5, consumer = role.consumer } = options;
  if (!(concurrency >= 1 && maxAttempts >= 1)) throw new RangeError("concurrency and maxAttempts must be at least 1");
  const name = `${connection.namespace.toUpperCase()}_OUT.${consumer}`;
  // One event a request never takes more than can start, nor more than a consumer's max_batch.
  const request = JSON.stringify({ batch: 1, expires: Math.min(pullWait * 1e6, await longestPull(connection, name)) });
  const running = new Map<Promise<void>, AbortController>();
  let slotFreed = (): void => {};
  try {
    while (!signal?.aborted && !connection.closed) {
      if (running.size >= concurrency) {
        await within(pullWait, new Promise<void>((resolve) => (slotFreed = resolve)), signal);
        continue;
      }
      const msg = await pull(connection, name, request);
      if (!msg) continue;
      const interrupt = new AbortController();
      const task: Promise<void> = hold(connection, msg, role, () => settle(connection, msg, role, maxAttempts, interrupt.signal), interrupt.signal)
        .catch(connection.report)
        .finally(() => {
          running.delete(task);
          slotFreed();
        });
      running.set(task, interrupt);
    }
  } finally {
    await within(connection.closed ? 0 : grace, Promise.all(running.keys()));
    for (const interrupt of running.values()) interrupt.abort();
    await Promise.all(running.keys());
  }
}

async function longestPull(connection: Connection, name: string): Promise<number> {
  const info: { config?: { max_expires?: number }; error?: Fault } = await connection.nc
    .request(`${connection.api}.CONSUMER.INFO.${name}`, "", { timeout: 5000 })
    .then((reply) => reply.json<object>(), (error: unknown) => ({ error: { description: String(error) } }));
  if (!info.config) throw new TurnfoldError(`cannot read the consumer ${name}; check the token's scope and the namespace: ${info.error?.description}`);
  return info.config.max_expires || Infinity;
}

async function pull(connection: Connection, name: string, request: string): Promise<Msg | undefined> {
  if (connection.token.usable() && connection.connected) {
    let cause: unknown;
    try {
      const msg = await connection.nc.request(`${connection.api}.CONSUMER.MSG.NEXT.${name}`, request, { timeout: pullWait + requestTimeout, noMux: true });
      if (msg.reply) return msg;
      if (msg.headers?.code === 408) return undefined; // no event came
      cause = msg.headers?.description;
    } catch (error) {
      cause = error;
    }
    if (connection.closed) return undefined;
    connection.report(new TurnfoldError(`cannot pull from ${name}: ${cause}`));
  }
  await pause(250);
  return undefined;
}

/** Keeps an event from other clients until `work` gives its verdict or is interrupted. */
async function hold(connection: Connection, msg: Msg, role: { leased?: boolean }, work: () => Promise<string>, signal: AbortSignal): Promise<void> {
  const tell = (word: string): void => connection.publish(msg.reply ?? "", word);
  const renew = (): void => tell(role.leased ? lease : "+WPI");
  renew();
  const renewing = setInterval(renew, 2000);
  let verdict = "-NAK";
  try {
    verdict = await Promise.race([work(), new Promise<string>((resolve) => signal.addEventListener("abort", () => resolve("-NAK")))]);
  } finally {
    clearInterval(renewing);
    tell(verdict);
  }
}

/** Runs the handler, stores its answer, and returns what to tell the broker. */
async function settle<E extends Event>(connection: Connection, msg: Msg, role: Role<E>, maxAttempts: number, signal: AbortSignal): Promise<string> {
  const event = msg.json<E>();
  const ack = (msg.reply ?? "").split("."); // its longer form has a domain and an account before the stream
  const delivery = Number(ack[ack.length === 9 ? 4 : 6]);
  const answer = async (command: Command | undefined): Promise<string> => {
    // With an id made from the event's, the answer to a redelivery is ignored as a repeat.
    if (command) await connection.send(event.userId, { ...command, id: `re:${event.id}`, sessionId: event.sessionId }, msg.headers?.get("traceparent"));
    return "+ACK";
  };
  try {
    return await answer(await role.handle(event, delivery, signal)).catch((error: unknown) => {
      throw error instanceof Rejected ? new Permanent(`the answer cannot be accepted: ${error.message}`) : error;
    });
  } catch (cause) {
    if (signal.aborted) return "-NAK";
    connection.report(new TurnfoldError(`${event.type} ${event.id}, attempt ${delivery}`, { cause }));
    const retry = `-NAK {"delay":${Math.round(Math.min(2 ** (delivery - 1), 60) * (0.75 + Math.random() / 4) * 1e9)}}`;
    if (!(cause instanceof Permanent) && delivery < maxAttempts) return retry;
    // Another error's text may name hosts and accounts, so it is not passed on.
    const reason = cause instanceof Permanent ? cause.message.slice(0, 1000) : `gave up after ${delivery} failed attempts`;
    return await answer(role.giveUp(event, reason)).catch(() => retry);
  }
}
