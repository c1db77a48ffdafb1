import * as nats from "@nats-io/transport-node";
import { Refused, Rejected, TurnfoldError, Unconfirmed } from "./errors.js";
import { pause, UserQueues, within } from "./queue.js";
import { Token, type TokenSource } from "./token.js";
import { type Command, escape, type Event } from "./wire.js";

export const requestTimeout = 3000;
const maxCommandBytes = 800 << 10;
const maxIdBytes = 256;
/** How long a replaced connection stays open, for the requests under way on it. */
const overlap = 5000;
/** JetStream's codes for a full account, a full server and a stream that is at a limit. */
const full = [10002, 10023, 10077];

export interface ConnectionOptions {
  /** A JWT, or a function that is called for a fresh one before the last expires. */
  token: TokenSource;
  /** The default is nats://127.0.0.1:4222. */
  url?: string;
  namespace?: string;
  /** A JetStream domain. */
  domain?: string;
  /** How many milliseconds a command is retried. The default is 30,000. */
  sendTimeout?: number;
  /** Passed to the NATS client, such as the credentials of an outside server. */
  nats?: nats.NodeConnectionOptions;
  /** Hears of faults that the client works around. The default is console.warn. */
  onError?: (error: unknown) => void;
}

export interface Fault {
  code?: number;
  err_code?: number;
  description?: string;
}

class Listener {
  readonly subscriptions = new Map<nats.NatsConnection, nats.Subscription[]>();
  denied = false;
  private readonly seen = new Set<string>();

  constructor(private readonly subjects: string[], private readonly hear: (event: Event) => void) {}

  attach(nc: nats.NatsConnection): void {
    const subscribe = (subject: string): nats.Subscription =>
      nc.subscribe(subject, {
        callback: (error, msg) => {
          if (error) this.denied ||= subject === this.subjects.at(-1);
          else this.receive(msg);
        },
      });
    this.subscriptions.set(nc, this.subjects.map(subscribe));
  }

  private receive(msg: nats.Msg): void {
    // While two connections overlap, each event comes twice.
    const event = msg.json<Event>();
    const key = msg.subject + " " + (event.type === "delta" ? [event.causeId, event.attempt, event.index].join() : event.id);
    if (this.seen.has(key)) return;
    this.seen.add(key);
    if (this.seen.size > 4096) this.seen.delete(this.seen.values().next().value ?? "");
    this.hear(event);
  }
}

/**
 * The embedded broker drops a connection when its token expires. So each new token gets a new
 * connection, which takes over the subscriptions before the old one closes, and no reply is missed.
 */
export class Connection {
  nc!: nats.NatsConnection;
  readonly token: Token;
  readonly namespace: string;
  readonly api: string;
  readonly report: (error: unknown) => void;
  private readonly closing = new AbortController();
  private readonly down = new WeakSet<nats.NatsConnection>();
  private readonly listeners = new Set<Listener>();
  private readonly sending = new UserQueues();
  private readonly offersToken: boolean;
  private renewing?: Promise<void>;

  constructor(private readonly options: ConnectionOptions) {
    this.token = new Token(options.token);
    this.namespace = options.namespace ?? "turnfold";
    this.api = options.domain ? `$JS.${options.domain}.API` : "$JS.API";
    this.report = options.onError ?? ((error) => console.warn("turnfold:", error));
    this.offersToken = !(options.nats?.user ?? options.nats?.token ?? options.nats?.authenticator);
  }

  get closed(): boolean {
    return this.closing.signal.aborted;
  }

  get connected(): boolean {
    return !this.nc.isClosed() && !this.down.has(this.nc);
  }

  async open(): Promise<void> {
    await this.token.renew();
    this.token.usable();
    this.nc = await this.dial();
    this.renewing = this.keepRenewing(this.token.value);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.renewing;
    await this.flush(this.nc);
    await this.nc.close();
  }

  private async dial(): Promise<nats.NatsConnection> {
    const nc = await nats
      .connect({
        servers: this.options.url ?? "nats://127.0.0.1:4222",
        maxReconnectAttempts: -1,
        reconnectTimeWait: 250,
        ignoreAuthErrorAbort: true,
        ...(this.offersToken && { authenticator: nats.tokenAuthenticator(() => this.token.value) }),
        ...this.options.nats,
      })
      .catch((cause: unknown) => {
        throw new TurnfoldError(`cannot connect; check that turnfold serve runs, and the token: ${cause}`, { cause });
      });
    void (async () => {
      for await (const status of nc.status()) {
        if (status.type === "disconnect") this.down.add(nc);
        if (status.type === "reconnect") this.down.delete(nc);
      }
    })();
    return nc;
  }

  /** Gives up on a connection that is down, whose subscriptions return with it. */
  private async flush(nc: nats.NatsConnection): Promise<void> {
    if (!nc.isClosed() && !this.down.has(nc)) await within(requestTimeout, nc.flush());
  }

  private async keepRenewing(connectedWith: string): Promise<void> {
    for (;;) {
      // Short pauses follow the wall clock, which also runs while a machine is suspended.
      await pause(Math.min(Math.max(this.token.renewAt - Date.now(), 0), 1000), this.closing.signal);
      if (this.closed) return;
      if (this.token.spent) return this.nc.close();
      try {
        if (Date.now() >= this.token.renewAt) await this.token.renew();
        if ((this.offersToken && this.token.value !== connectedWith) || this.nc.isClosed()) {
          await this.replace();
          connectedWith = this.token.value;
        }
      } catch (cause) {
        this.report(new TurnfoldError("cannot renew the token or its connection, and will try again", { cause }));
      }
    }
  }

  private async replace(): Promise<void> {
    const [old, fresh] = [this.nc, await this.dial()];
    for (const listener of this.listeners) listener.attach(fresh);
    this.nc = fresh;
    void pause(overlap, this.closing.signal).then(async () => {
      for (const listener of this.listeners) listener.subscriptions.delete(old);
      await old.close();
    });
  }

  /** Passes events to `hear` until the returned function is called. The last subject is the one that the broker must allow. */
  async listen(subjects: string[], hear: (event: Event) => void): Promise<() => void> {
    this.token.usable();
    const listener = new Listener(subjects, hear);
    const stop = (): void => {
      this.listeners.delete(listener);
      for (const subscription of [...listener.subscriptions.values()].flat()) subscription.unsubscribe();
    };
    listener.attach(this.nc);
    this.listeners.add(listener);
    await this.flush(this.nc);
    if (!listener.denied) return stop;
    stop();
    throw new Rejected("forbidden", "this token may not hear those events; use that user's, or a channel's");
  }

  headers(trace?: string): nats.MsgHdrs {
    const headers = nats.headers();
    headers.set("Authorization", `Bearer ${this.token.value}`);
    if (trace) headers.set("traceparent", trace);
    return headers;
  }

  /** Sends what may be lost. */
  publish(subject: string, body: string, headers?: nats.MsgHdrs): void {
    if (!this.nc.isClosed()) this.nc.publish(subject, body, { headers });
  }

  async send(user: string, command: Command, trace?: string): Promise<void> {
    if (!user || Buffer.byteLength(user) > maxIdBytes) throw new Rejected("invalid", `a user id must have 1 to ${maxIdBytes} bytes`);
    const body = new TextEncoder().encode(JSON.stringify(command));
    if (body.length > maxCommandBytes) throw new Rejected("too-large", `the command has ${body.length} bytes and the limit is ${maxCommandBytes}`);
    const deadline = Date.now() + (this.options.sendTimeout ?? 30_000);
    await this.sending.run(user, async () => {
      for (let wait = 50; ; wait = Math.min(2 * wait, 1000)) {
        const cause = await this.store(`${this.namespace}.in.${escape(user)}`, body, trace);
        if (!cause) return;
        if (Date.now() + wait > deadline) throw new Unconfirmed(`the broker did not confirm the command: ${cause}`);
        await pause(wait);
      }
    });
  }

  /** Makes one attempt, and returns why another is needed, if it is. */
  private async store(subject: string, body: Uint8Array, trace?: string): Promise<string> {
    if (this.closed) throw new TurnfoldError("the client is closed");
    if (!this.token.usable()) return "the token has expired, and its source gives no fresh one";
    if (!this.connected) return "the connection is down";
    let ack: { seq?: number; error?: Fault };
    try {
      ack = (await this.nc.request(subject, body, { timeout: requestTimeout, headers: this.headers(trace) })).json();
    } catch (error) {
      const cause = error instanceof Error ? (error.cause ?? error) : error;
      if (cause instanceof nats.PermissionViolationError) throw new Rejected("forbidden", "this token may not send for that user");
      if (cause instanceof nats.NoRespondersError) return "no inbox is listening; check that turnfold serve runs, in this namespace";
      return String(error);
    }
    if (ack.error?.code === 400 || full.includes(ack.error?.err_code ?? 0)) {
      throw new Refused(`the inbox refused the command: ${ack.error?.description}`);
    }
    return ack.seq ? "" : (ack.error?.description ?? "the answer is no acknowledgement");
  }
}
