import type { Connection } from "./connection.js";
import { Draft } from "./draft.js";
import { ApprovalRequired, Failed, HandedOff, Rejected, TimedOut } from "./errors.js";
import { within } from "./queue.js";
import { type Command, escape, type Event, type EventType } from "./wire.js";

const directAnswers: Partial<Record<Command["type"], EventType>> = { recall: "recalled", forget: "forgotten", erase: "erased" };
const turnEvents: EventType[] = ["handoff", "approval-requested", "failed", "reply"];
/** How long to wait for the other events of one answer: more approval requests, or the reply beside a handoff. */
const togetherWithin = 100;

export interface AskOptions {
  /** How many milliseconds of silence to wait. The default is 120,000. */
  timeout?: number;
  /** Ends the wait, and cancels nothing: send `cancel` for that. */
  signal?: AbortSignal;
}

/** An empty route or user matches all. */
export function subjects(namespace: string, types: readonly EventType[], route: string, user: string): string[] {
  const end = `${escape(route) || "*"}.${escape(user) || "*"}`;
  return types.map((type) => (type === "delta" ? `${namespace}.live.${end}` : `${namespace}.out.${type}.${end}`));
}

function concerns(event: Event, command: Command): boolean {
  if (event.type !== "delta" && !turnEvents.includes(event.type)) return event.causeId === command.id;
  if (command.type === "turn") return [event.turnId, ...(event.earlierTurnIds ?? [])].includes(command.id);
  // A regeneration or an approval does not know the id of the turn that it continues.
  return event.sessionId === (command.sessionId || "default");
}

function answerTypes(command: Command, streaming: boolean): EventType[] {
  const direct = directAnswers[command.type];
  if (direct) return ["rejected", direct];
  if (command.type !== "regenerate" && command.type !== "approve" && command.role !== "user") {
    throw new Rejected("invalid", "this command has no answer to wait for; use send");
  }
  return streaming ? ["delta", "rejected", ...turnEvents] : ["rejected", ...turnEvents];
}

/** Sends a command and yields its answer, after its deltas, interim replies and approval requests if `streaming`. */
export async function* follow(
  connection: Connection,
  user: string,
  command: Command,
  { timeout = 120_000, signal, route, streaming }: AskOptions & { route: string; streaming: boolean },
): AsyncGenerator<Event, void> {
  signal?.throwIfAborted();
  const heard: Event[] = [];
  let wake = (): void => {};
  const stopListening = await connection.listen(subjects(connection.namespace, answerTypes(command, streaming), route, user), (event) => {
    if (!concerns(event, command)) return;
    heard.push(event);
    wake();
  });
  try {
    await connection.send(user, command);
    const draft = new Draft();
    const approvals: Event<"approval-requested">[] = [];
    let stop: Error | undefined;
    for (;;) {
      if (heard.length === 0) await within(stop ? togetherWithin : timeout, new Promise<void>((resolve) => (wake = resolve)), signal);
      signal?.throwIfAborted();
      const event = heard.shift();
      if (!event) throw stop ?? new TimedOut(`nothing came for ${timeout} ms; is a worker running?`);
      const delta = draft.add(event);
      if (streaming && delta) yield delta;
      switch (event.type) {
        case "rejected":
          throw new Rejected(event.code, event.message);
        case "failed":
          throw new Failed(event.reason);
        case "delta":
          break;
        case "handoff":
          if (event.state === "waiting") stop = new HandedOff("the session waits for a person");
          break;
        case "approval-requested":
          if (event.approver !== "user") break;
          approvals.push(event);
          if (streaming) yield event;
          else stop = new ApprovalRequired(approvals);
          break;
        default:
          const interim = event.type === "reply" && event.interim;
          if (streaming || !interim) yield event;
          if (!interim) return;
      }
    }
  } finally {
    stopListening();
  }
}
