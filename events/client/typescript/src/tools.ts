import type { Role } from "./consume.js";
import { Permanent } from "./errors.js";
import type { Command, Event } from "./wire.js";

type Call = Event<"tool-authorized">;

/** What it returns goes to the model, as JSON unless it is a string. */
export type Tool = (call: Call, signal: AbortSignal) => unknown;

const unknownOutcome = "The call may or may not have taken effect: check before you repeat anything that changes data.";

function result(call: Call, value: unknown): Command {
  return { type: "turn", role: "tool", tool_call_id: call.callId, content: typeof value === "string" ? value : JSON.stringify(value ?? null) };
}

export function toolRole(tool: Tool, idempotent: readonly string[]): Role<Call> {
  return {
    consumer: "tools",
    async handle(call, delivery, signal) {
      const repeatable = idempotent.includes(call.name);
      if (delivery > 1 && !repeatable) throw new Permanent(`the tool runner stopped during the call. ${unknownOutcome}`);
      try {
        return result(call, await tool(call, signal));
      } catch (cause) {
        throw repeatable || cause instanceof Permanent ? cause : new Permanent(`the tool failed. ${unknownOutcome}`, { cause });
      }
    },
    giveUp: (call, reason) => result(call, { error: reason }),
  };
}
