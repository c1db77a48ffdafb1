// Functions that make commands. Each has a fresh id, so sending the same value twice takes effect once.
import { randomUUID } from "node:crypto";
import type { Command, TurnOptions } from "./wire.js";

/** Copies a command, and gives it an id unless it has one. */
export function withId(command: Command): Command {
  return { ...command, id: command.id || randomUUID() };
}

/** A user's turn. With `replaces`, it withdraws that earlier turn and all that followed it. */
export function turn(content: string | object[], options: TurnOptions = {}): Command {
  return withId({ ...options, type: "turn", role: "user", content });
}

/** Stops the answer to a turn, or to whichever is being served. */
export function cancel(sessionId?: string, turnId?: string): Command {
  return withId({ type: "cancel", sessionId, turnId });
}

/** Withdraws the last answer, and asks the model for another. */
export function regenerate(sessionId?: string): Command {
  return withId({ type: "regenerate", sessionId });
}

/** Changes who answers. */
export function handoff(sessionId: string, to: "human" | "bot", reason?: string): Command {
  return withId({ type: "handoff", sessionId, to, reason });
}

/** A reply that a person wrote, who thereby takes the session over. It needs the agent scope. */
export function humanTurn(sessionId: string, name: string, content: string): Command {
  return withId({ type: "turn", sessionId, role: "assistant", human: true, name, content });
}

/** A message from the assistant that no turn asked for. It needs the worker scope. */
export function unprompted(sessionId: string, channel: string, content: string): Command {
  return withId({ type: "turn", sessionId, role: "assistant", channel, content });
}

/** Lets the call of an approval-requested event run. */
export function approve(sessionId: string, callId: string): Command {
  return withId({ type: "approve", sessionId, callId, approved: true });
}

/** Refuses the call of an approval-requested event. The model is told the reason. */
export function deny(sessionId: string, callId: string, reason?: string): Command {
  return withId({ type: "approve", sessionId, callId, approved: false, reason });
}

/** Removes a turn from history, summaries and memory. */
export function forgetTurn(sessionId: string, turnId: string): Command {
  return withId({ type: "forget", sessionId, turnId });
}

/** Removes a whole session from history, summaries and memory. */
export function forgetSession(sessionId: string): Command {
  return withId({ type: "forget", sessionId, all: true });
}

/** Removes a memory that a window or a recalled event listed. */
export function forgetMemory(memoryId: string): Command {
  return withId({ type: "forget", memoryId });
}

/** Removes one preference from the user's profile. */
export function forgetProfileKey(profileKey: string): Command {
  return withId({ type: "forget", profileKey });
}
