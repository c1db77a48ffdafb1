import type { Event } from "./wire.js";

/** Follows the unfinished answer of one session, whose deltas can be lost, repeated or missing altogether. */
export class Draft {
  private window = "";
  private attempt = 0;
  private next = 0;
  private text = "";

  /**
   * Takes each of the session's events in order, and returns the delta to show before it, if any.
   * A delta with the index 0 replaces any unfinished text. The deltas always join to the reply's content.
   */
  add(event: Event): Event<"delta"> | undefined {
    if (event.type === "delta") return this.follow(event);
    if (event.type !== "reply" && event.type !== "failed") return undefined;
    const [shown, index] = [this.text, this.next];
    [this.text, this.next] = ["", -1]; // late deltas of this attempt fit nowhere
    if (event.type === "failed") return undefined;
    const continues = shown !== "" && event.content.startsWith(shown);
    const text = event.content.slice(continues ? shown.length : 0);
    return text ? { ...event, type: "delta", text, attempt: this.attempt, index: continues ? index : 0 } : undefined;
  }

  private follow(delta: Event<"delta">): Event<"delta"> | undefined {
    if (delta.index === 0 && (delta.causeId !== this.window || delta.attempt > this.attempt)) {
      [this.window, this.attempt, this.next, this.text] = [delta.causeId, delta.attempt, 0, ""];
    }
    if (delta.causeId !== this.window || delta.attempt !== this.attempt || delta.index !== this.next) return undefined;
    this.next++;
    this.text += delta.text;
    return delta;
  }
}
