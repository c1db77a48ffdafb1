// The tab's one stream of changes, and commands, whose outcome it brings.

import { ApiError, hasStatus, request } from './api.js';
import { toast } from './dialogs.js';

/** The server writes at least every 15 seconds, so a longer silence is a dead connection. */
const silenceMs = 40_000;
const retryMs = { first: 500, most: 5000 };
/** Some commands cause no event, so a command counts as done after this. */
const outcomeMs = 4000;

const signals = new EventTarget();

/**
 * @template {keyof Signals} Name
 * @param {Name} name @param {AbortSignal} signal @param {(data: Signals[Name]) => void} hear
 */
export function on(name, signal, hear) {
  signals.addEventListener(name, (event) => hear(/** @type {CustomEvent} */ (event).detail), { signal });
}

/** @param {string} name @param {object} detail */
export const announce = (name, detail = {}) => signals.dispatchEvent(new CustomEvent(name, { detail }));

/**
 * Listens to the inbox, and to a user if one is given, until the signal aborts. Each "ready" means that something may have been missed.
 * @param {string | undefined} user @param {AbortSignal} signal @param {(connected: boolean) => void} report
 */
export async function watch(user, signal, report) {
  for (let pause = retryMs.first; !signal.aborted; pause = Math.min(2 * pause, retryMs.most)) {
    const attempt = new AbortController();
    const cut = () => attempt.abort();
    let silence = setTimeout(cut, silenceMs);
    addEventListener('offline', cut, { signal: attempt.signal });
    signal.addEventListener('abort', cut, { signal: attempt.signal });
    try {
      await readEvents(await request('watch', { user, signal: attempt.signal }), () => {
        clearTimeout(silence);
        silence = setTimeout(cut, silenceMs);
        pause = retryMs.first;
        report(true);
      });
    } catch (error) {
      if (hasStatus(error, 400)) user = undefined; // the screen says what is wrong with the id
    }
    clearTimeout(silence);
    cut();
    if (signal.aborted) return;
    report(false);
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

/** EventSource cannot send a token. @param {Response} response @param {() => void} alive */
async function readEvents(response, alive) {
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = '', part = await reader.read(); !part.done; part = await reader.read()) {
    alive();
    const blocks = (rest + part.value).split('\n\n');
    rest = blocks.pop() ?? '';
    for (const block of blocks) {
      const event = /^event: ([\w-]+)\ndata: (.*)$/s.exec(block);
      if (event && event[1] !== 'error') announce(['ready', 'inbox', 'delta'].includes(event[1]) ? event[1] : 'change', JSON.parse(event[2]));
    }
  }
}

export const freshId = (bytes = 12) => [...crypto.getRandomValues(new Uint8Array(bytes))].map((b) => b.toString(16).padStart(2, '0')).join('');

/** @type {Map<string, (change: Change) => void>} */
const awaited = new Map();
on('change', new AbortController().signal, (change) => awaited.get(change.causeId)?.(change));

/**
 * Sends a command about the watched user, and waits for its first event. It throws if the command is refused or rejected.
 * It returns false if no event came in time; a later rejection is then shown by itself.
 * @param {string} user @param {Command} command @param {{path: string, query: Params}} [route]
 */
export async function send(user, command, route = { path: 'commands', query: {} }) {
  const id = command.id ?? `console-${freshId()}`;
  /** @type {Promise<Change>} */
  const answered = new Promise((resolve) => awaited.set(id, resolve));
  answered.then(() => awaited.delete(id));
  await request(route.path, { user, query: route.query, body: { ...command, id } });
  /** @type {Change | undefined} */
  const outcome = await Promise.race([answered, new Promise((resolve) => setTimeout(resolve, outcomeMs))]);
  if (outcome?.type === 'rejected') throw new ApiError(409, outcome.message ?? '');
  if (!outcome) answered.then((late) => late.type === 'rejected' && toast(`A command was rejected: ${late.message}`, 'problem'));
  announce('inbox');
  return outcome !== undefined;
}
