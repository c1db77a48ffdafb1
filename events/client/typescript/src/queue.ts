/** Runs each user's jobs one at a time, in the order of the calls. */
export class UserQueues {
  private readonly last = new Map<string, Promise<unknown>>();

  async run<T>(user: string, job: () => T | Promise<T>): Promise<T> {
    const mine = (this.last.get(user) ?? Promise.resolve()).then(job, job);
    this.last.set(user, mine);
    try {
      return await mine;
    } finally {
      if (this.last.get(user) === mine) this.last.delete(user);
    }
  }
}

/** Waits until a promise settles, the time is up or the signal aborts, and says whether it settled. */
export function within(milliseconds: number, promise: Promise<unknown>, signal?: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const end = (settled: boolean): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
      resolve(settled);
    };
    const giveUp = (): void => end(false);
    const timer = setTimeout(giveUp, signal?.aborted ? 0 : Math.min(milliseconds, 2 ** 31 - 1));
    signal?.addEventListener("abort", giveUp);
    promise.then(() => end(true), () => end(true));
  });
}

/** Waits until the time is up or the signal aborts. */
export async function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await within(milliseconds, new Promise(() => {}), signal);
}
