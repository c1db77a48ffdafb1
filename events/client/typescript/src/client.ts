import { type AskOptions, follow, subjects } from "./ask.js";
import { turn, withId } from "./commands.js";
import { Connection, type ConnectionOptions } from "./connection.js";
import { consume, type ConsumeOptions } from "./consume.js";
import { UserQueues } from "./queue.js";
import { type Tool, toolRole } from "./tools.js";
import { type Command, escape, type Event, type EventType } from "./wire.js";
import { type Model, workerRole } from "./worker.js";

export type { AskOptions };

export interface ConnectOptions extends ConnectionOptions {
  /** Narrows `ask` and `listen` to one channel, or to "_worker", "_tool" or "_agent", which is all that those scopes may hear. */
  route?: string;
}

/** Connects, and reconnects as needed until `close`. */
export async function connect(options: ConnectOptions): Promise<Client> {
  const connection = new Connection(options);
  await connection.open();
  return new Client(connection, options.route ?? "");
}

function asCommand(command: string | Command): Command {
  return typeof command === "string" ? turn(command) : withId(command);
}

/**
 * Talks to one installation. Wherever a command is expected, a string stands for a user's turn.
 *
 * `work`, `runTools`, `deliver` and `deliverToAgents` run until their signal aborts, and share their events
 * with every other client that does the same. An error in a handler is retried with a doubling pause,
 * up to `maxAttempts` deliveries, unless it is `Permanent`.
 */
export class Client {
  constructor(private readonly connection: Connection, private readonly route: string) {}

  /** Resolves once the broker has stored a command. It retries with the same id, and keeps each user's order. */
  async send(user: string, command: string | Command): Promise<void> {
    await this.connection.send(user, asCommand(command));
  }

  /**
   * Sends a command and returns its answer: the final reply, or recalled, forgotten or erased. Nothing comes for
   * a repeated id, or for a turn that a newer one overtakes. Where no reply may be lost, use `send` and `deliver`.
   */
  ask(user: string, command: string, options?: AskOptions): Promise<Event<"reply">>;
  ask(user: string, command: string | Command, options?: AskOptions): Promise<Event>;
  async ask(user: string, command: string | Command, options?: AskOptions): Promise<Event> {
    for await (const answer of follow(this.connection, user, asCommand(command), { ...options, route: this.route, streaming: false })) return answer;
    throw new Error("unreachable: follow yields or throws");
  }

  /**
   * Like `ask`, but yields the deltas, interim replies and the user's approval requests, and the answer last.
   * A delta with the index 0 replaces any unfinished text. Leaving the loop cancels nothing: send `cancel`.
   */
  stream(user: string, command: string | Command, options?: AskOptions): AsyncGenerator<Event, void> {
    return follow(this.connection, user, asCommand(command), { ...options, route: this.route, streaming: true });
  }

  /** Hears events as they happen, of one user or of all, until the returned function is called. Nothing is kept while it is away. */
  listen<T extends EventType>(types: readonly T[], hear: (event: Event<T>) => void, user = ""): Promise<() => void> {
    return this.connection.listen(subjects(this.connection.namespace, types, this.route, user), (event) => {
      Promise.resolve(event as Event<T>).then(hear).catch(this.connection.report);
    });
  }

  /** Answers windows and summary requests. A window that can no longer be answered is skipped. */
  work(model: Model, options: ConsumeOptions = {}): Promise<void> {
    return consume(this.connection, workerRole(this.connection, model), options);
  }

  /** Runs authorized calls. Only the tools named in `idempotent` are run again after an error or a redelivery. */
  runTools(tool: Tool, options: ConsumeOptions & { idempotent?: readonly string[] } = {}): Promise<void> {
    return consume(this.connection, toolRole(tool, options.idempotent ?? []), options);
  }

  /** Passes on a channel's stored events, also those from while it was away, one at a time for each user. */
  deliver(handler: (event: Event) => unknown, options: ConsumeOptions & { channel?: string } = {}): Promise<void> {
    return this.deliverFrom(`channel-${escape(options.channel ?? "default")}`, handler, options);
  }

  /** Like `deliver`, for the desk where people answer: handoff, message and approval-requested events. */
  deliverToAgents(handler: (event: Event) => unknown, options: ConsumeOptions = {}): Promise<void> {
    return this.deliverFrom("agents", handler, options);
  }

  private deliverFrom(consumer: string, handler: (event: Event) => unknown, options: ConsumeOptions): Promise<void> {
    const delivering = new UserQueues();
    const handle = async (event: Event): Promise<undefined> => void (await delivering.run(event.userId, () => handler(event)));
    return consume(this.connection, { consumer, handle, giveUp: () => undefined }, options);
  }

  /** Closes at once. To let handlers finish, first abort their signal and await their call. */
  close(): Promise<void> {
    return this.connection.close();
  }
}
