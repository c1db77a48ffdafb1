// The HTTP API's answers, as /api/openapi.json describes them.

type Child = Node | string | number | null | undefined | false | Child[];
type Params = Record<string, string | undefined>;
/** A screen. It stops working when the signal that it was made with aborts. */
interface View { element: HTMLElement; update?(params: Params): void }
/** A session of a user. */
interface Place { user: string; session: string }
type Command = { type: string; id?: string; sessionId?: string } & Record<string, unknown>;

interface Holder { subject: string; scopes: string[]; expiresAt: string }
interface Page<T> { data: T[]; next: string | null }
interface Usage {
  prompt_tokens: number; completion_tokens: number; total_tokens: number;
  prompt_tokens_details?: { cached_tokens?: number };
}
interface Part { type: string; text?: string; image_url?: { url: string }; file?: { filename?: string } }
type Content = string | Part[] | null;
type State = 'bot' | 'waiting' | 'human';
interface Approval { callId: string; name: string; arguments: string; approver: string; deadline: string }
interface Status { open: boolean; state: State; persona?: string; channel?: string; turnId?: string; working: boolean; approvals?: Approval[] }
interface Session { id: string; title: string; state: State; createdAt: string; updatedAt: string }
interface SessionDetail extends Session { status: Status; redacted: boolean }
interface InboxLine extends SessionDetail { userId: string; since: string }
interface Item {
  id: string; cursor: string; kind: string; content: Content; name: string; time: string;
  commandId?: string; turnId?: string; replyTo?: string; channel?: string; human?: boolean; model?: string; finishReason?: string;
  callId?: string; arguments?: string; approver?: string; approved?: boolean; state?: State; reason?: string;
}
interface Memory { id: string; text: string; score: number; time: string }
interface User {
  id: string; profile: Record<string, string>; frequentTopics: string[]; timezone?: string;
  usage: Record<string, Usage>; tokensToday: number; memories: Memory[]; memoryCount: number; next: string;
}

interface Change { type: string; sessionId?: string; causeId: string; code?: string; message?: string }
interface Delta { sessionId: string; turnId: string; causeId: string; attempt?: number; index?: number; text?: string }
interface Signals { ready: object; inbox: object; change: Change; delta: Delta }

interface ChatMessage { role: string; name?: string; content?: Content; tool_calls?: { function: { name: string; arguments: string } }[] }
type Section = 'system' | 'tools' | 'task' | 'summary' | 'memories' | 'history' | 'toolResults';
interface WindowEvent {
  time: string; persona: string; stablePrefix?: number; memories?: Memory[];
  request: { model?: string; messages: ChatMessage[]; tools?: { function: { name: string; description?: string } }[] };
  tokens: Record<Section | 'total' | 'budget', number>;
  topic?: { id: number; change: string; score: number };
}
interface Inspected {
  event: WindowEvent; rebuilt: boolean; exact: boolean; askedAt?: string;
  answer?: { time: string; model?: string; finishReason?: string; usage?: Usage };
}

type Measure = 'commands' | 'replies' | 'failed' | 'rejected' | 'lag' | 'latencyP50' | 'latencyP99';
type Point = Record<Measure, number> & { start: string };
interface Activity { stepSeconds: number; points: Point[]; total: Point; missing: string[]; workerPresent: boolean }
interface Partition { partition: number; owner: string; lag: number; users: number; held: number; setAside: number | null }
interface Installation { namespace: string; instances: string[]; partitions: Partition[]; streams: { name: string; messages: number; bytes: number }[] }
interface Finding { check: string; level: 'ok' | 'note' | 'warning' | 'problem'; instance?: string; message: string; advice?: string }
interface Settings {
  auth: { defaultRole: string; defaultLocale: string };
  personas?: Record<string, object>;
  roles?: Record<string, { persona?: string; requestTypes?: Record<string, string> }>;
}
