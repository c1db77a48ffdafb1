import type { Connection } from "./connection.js";
import type { Role } from "./consume.js";
import { within } from "./queue.js";
import { type Answer, type Command, escape, type Event } from "./wire.js";

type Work = Event<"window" | "summary-requested">;

/** Returns text or a message, or writes its text to the stream. Pass `stream.signal` on to the model's API. */
export type Model = (event: Work, stream: Stream) => Promise<string | Answer | void>;

const chunkUnits = 4096;

function chunk(connection: Connection, window: Work, fields: object): [subject: string, body: string] {
  const body = { sessionId: window.sessionId, replyTo: window.causeId, ...fields };
  return [`${connection.namespace}.chunk.${escape(window.userId)}`, JSON.stringify(body)];
}

/** Takes an answer's text as the model writes it. A write never fails: lost text comes with the reply. */
export class Stream {
  /** All that was written since the last restart. */
  text = "";
  private unsent = "";
  private index = 0;
  private attempt: number;

  constructor(
    private readonly connection: Connection,
    private readonly window: Work,
    delivery: number,
    /** Aborts when the answer is no longer wanted. */
    readonly signal: AbortSignal,
  ) {
    // Above every attempt of an earlier delivery, whose worker may have restarted its text.
    this.attempt = 100 * (delivery - 1) + 1;
  }

  /** Adds text to the answer. It may end in the middle of a surrogate pair. */
  write(text: string): void {
    this.text += text;
    if (this.window.type !== "window" || this.signal.aborted) return;
    this.unsent += text;
    while (this.connection.connected) {
      const part = this.unsent.slice(0, chunkUnits).replace(/[\uD800-\uDBFF]$/, "");
      if (!part) return;
      this.unsent = this.unsent.slice(part.length);
      this.connection.publish(...chunk(this.connection, this.window, { attempt: this.attempt, index: this.index++, text: part }), this.connection.headers());
    }
  }

  /** Withdraws the text so far, as when a second model takes over from one that failed. */
  restart(): void {
    [this.text, this.unsent, this.index] = ["", "", 0];
    this.attempt++;
  }
}

/** Asks whether an answer is still wanted. When the processor does not say, it is. */
async function awaited(connection: Connection, window: Work): Promise<boolean> {
  try {
    const status = await connection.nc.request(...chunk(connection, window, { attempt: 0 }), { timeout: 1000, headers: connection.headers() });
    return status.json<{ awaited?: boolean }>().awaited !== false;
  } catch {
    return true;
  }
}

export function workerRole(connection: Connection, model: Model): Role<Work> {
  async function askModel(event: Work, stream: Stream): Promise<Command> {
    const said = await model(event, stream);
    const answer: Answer = typeof said === "string" ? { content: said } : said || {};
    const content = answer.content || stream.text;
    if (event.type !== "window") return { type: "summary", replyTo: event.causeId, text: typeof content === "string" ? content : "" };
    const blank = (typeof content === "string" ? content.trim() : content).length === 0;
    if (blank && !answer.tool_calls?.length && !answer.refusal) throw new Error("the model's answer is empty");
    return { ...answer, type: "turn", role: "assistant", replyTo: event.causeId, content };
  }

  return {
    consumer: "workers",
    leased: true,
    async handle(event, delivery, signal) {
      const wanted = async (): Promise<boolean> => event.type !== "window" || (await awaited(connection, event));
      if (!(await wanted())) return undefined;
      const ended = new AbortController();
      const call = askModel(event, new Stream(connection, event, delivery, ended.signal));
      try {
        while (!(await within(500, call, signal))) {
          signal.throwIfAborted();
          if (!(await wanted())) return undefined;
        }
        return await call;
      } finally {
        ended.abort();
      }
    },
    giveUp: (event, reason) => (event.type === "window" ? { type: "fail", replyTo: event.causeId, reason } : undefined),
  };
}
