import type { Event } from "./wire.js";

/** The base of this package's errors. */
export class TurnfoldError extends Error {
  override readonly name: string = this.constructor.name;
}

/** The command changed nothing. `code` is one of the protocol's, such as "rate-limited". */
export class Rejected extends TurnfoldError {
  constructor(readonly code: string, message: string) {
    super(`${code}: ${message}`);
  }
}

/** The command was not stored, because the inbox or the user's share of it is full. */
export class Refused extends TurnfoldError {}

/** The command may or may not be stored. Sending the same one again is safe. */
export class Unconfirmed extends TurnfoldError {}

/** Nothing came in time. */
export class TimedOut extends TurnfoldError {}

/** The turn will get no reply. */
export class Failed extends TurnfoldError {
  constructor(readonly reason: string) {
    super(`no reply will come: ${reason}`);
  }
}

/** The session now waits for a person, whose reply comes to `deliver` and `listen`. */
export class HandedOff extends TurnfoldError {}

/** The user must decide on `requests`. Send each decision but the last, and `ask` that one. */
export class ApprovalRequired extends TurnfoldError {
  constructor(readonly requests: Event<"approval-requested">[]) {
    super(`a call of ${requests[0]?.name} waits for the user's approval`);
  }
}

/** Throw this in a handler to give up at once. Its text goes to the channel, or to the model as a tool's error. */
export class Permanent extends Error {}
