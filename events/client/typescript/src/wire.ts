// The JSON that goes over NATS, under the protocol's own names.

export type Json = Record<string, unknown>;

/** What a model said. A Chat Completions message is one. */
export interface Answer {
  content?: string | object[] | null;
  tool_calls?: object[];
  refusal?: string | null;
  providerData?: object;
  model?: string;
  finishReason?: string;
  usage?: object;
}

/** What a user's turn may have beside its content. Use the chat platform's message id as `id`. */
export interface TurnOptions {
  id?: string;
  sessionId?: string;
  name?: string;
  channel?: string;
  claims?: { role?: string; locale?: string };
  metadata?: Json;
  requestType?: string;
  profile?: Record<string, string>;
  replaces?: string;
  context?: { title?: string; text: string }[];
  timezone?: string;
}

/** Any command. Its type decides which fields count. */
export interface Command extends Answer, TurnOptions {
  type: "turn" | "task" | "reset" | "close" | "recall" | "summary" | "fail" | "erase" | "cancel" | "regenerate" | "handoff" | "approve" | "forget";
  role?: "user" | "assistant" | "tool";
  human?: boolean;
  replyTo?: string;
  tool_call_id?: string;
  instructions?: string;
  plan?: string;
  mode?: "hard" | "soft";
  query?: string;
  limit?: number;
  minScore?: number;
  text?: string;
  reason?: string;
  to?: "human" | "bot";
  callId?: string;
  approved?: boolean;
  turnId?: string;
  memoryId?: string;
  profileKey?: string;
  all?: boolean;
}

export interface Memory {
  id: string;
  text: string;
  score: number;
  time: string;
  sourceIds: string[];
}

/** A Chat Completions body, ready to post. */
export interface ChatRequest extends Json {
  messages: ({ role: string; content?: string | Json[] | null } & Json)[];
}

interface Call {
  sessionId: string;
  callId: string;
  name: string;
}

/** The fields that are particular to each type of event. */
interface Fields {
  window: { sessionId: string; request: ChatRequest; persona: string; tokens: Record<string, number>; topic: Json; stablePrefix: number; memories?: Memory[] };
  "summary-requested": { sessionId: string; request: ChatRequest };
  delta: { sessionId: string; attempt: number; index: number; text: string };
  reply: { sessionId: string; content: string; interim?: boolean; name?: string; human?: boolean; model?: string; finishReason?: string; usage?: Json };
  failed: { sessionId: string; reason: string };
  "tool-authorized": Call & { arguments: Json; role: string; dataScope: "own" | "all" };
  "tool-denied": Call & { reason: string };
  "approval-requested": Call & { arguments: Json; approver: "agent" | "user" };
  handoff: { sessionId: string; state: "waiting" | "human" | "bot"; reason?: string; summary?: string };
  message: { sessionId: string; content: string };
  reset: { sessionId: string; mode: "hard" | "soft"; reason: string };
  closed: { sessionId: string; reason: string; summary?: string };
  recalled: { memories: Memory[] };
  forgotten: object;
  erased: object;
  rejected: { code: string; message: string };
}

export type EventType = keyof Fields;

interface Common {
  /** Unique, and the same on a redelivery: use it as an idempotency key. */
  id: string;
  userId: string;
  time: string;
  causeId: string;
  seq?: number;
  sessionId?: string;
  turnId?: string;
  earlierTurnIds?: string[];
  channel?: string;
  metadata?: Json;
}

/** An event of the given types, or of any. Test `type` to narrow it. */
export type Event<T extends EventType = EventType> = T extends EventType ? { type: T } & Common & Fields[T] : never;

/** Makes any text one subject token: each byte outside A-Za-z0-9_- becomes =XX. */
export function escape(text: string): string {
  return text.replace(/[^A-Za-z0-9_-]+/g, (other) => Buffer.from(other).toString("hex").toUpperCase().replace(/../g, "=$&"));
}
