import { Rejected } from "./errors.js";

export type TokenSource = string | (() => string | Promise<string>);

/** A JWT, and when to ask for the next one. */
export class Token {
  value = "";
  renewAt = 0;
  private expires = Infinity;

  constructor(private readonly source: TokenSource) {}

  /** Takes a token from the source. The next is due when half of its remaining life has passed. */
  async renew(): Promise<void> {
    this.renewAt = Date.now() + 1000; // should the source fail
    const value = (typeof this.source === "string" ? this.source : await this.source()).trim();
    this.expires = expiry(value);
    this.value = value;
    const left = this.expires - Date.now();
    this.renewAt = Date.now() + (left > 0 ? Math.min(Math.max(left / 2, 100), 3_600_000) : 1000);
  }

  /** Whether it has expired, and no other can come. */
  get spent(): boolean {
    return typeof this.source === "string" && Date.now() >= this.expires;
  }

  /** Says whether the token is still good, and throws if it is spent. */
  usable(): boolean {
    if (this.spent) throw new Rejected("unauthenticated", "the token has expired; give connect a function that returns a fresh one");
    return Date.now() < this.expires;
  }
}

function expiry(token: string): number {
  try {
    const claims = JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()) as { exp?: number };
    return (claims.exp ?? Infinity) * 1000;
  } catch {
    throw new Rejected("unauthenticated", 'the token is not a JWT; "turnfold token" prints one');
  }
}
