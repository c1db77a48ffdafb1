// Requests to the HTTP API, and the token that they carry.

const tokenKey = 'turnfold-token';

/** Fires "refused" when the API no longer takes the token. */
export const auth = new EventTarget();

export class ApiError extends Error {
  /** @param {number} status 0 if no answer came. @param {string} message */
  constructor(status, message) {
    super(message.charAt(0).toUpperCase() + message.slice(1).replace(/\.?$/, '.'));
    this.status = status;
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error @param {number} status */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;

/** The token lasts for the tab, so that two tabs can be two people. */
export const storedToken = () => sessionStorage.getItem(tokenKey);

/** @type {Holder} */
export let me = { subject: '', scopes: [], expiresAt: '' };

/** @param {'agent' | 'ops'} scope */
export const may = (scope) => me.scopes.includes(scope);

/** Keeps a token if it is an agent's or an operator's. @param {string} token */
export async function useToken(token) {
  /** @type {Holder} */
  const holder = await (await request('me', { token })).json();
  if (!holder.scopes.includes('agent') && !holder.scopes.includes('ops')) {
    throw new ApiError(403, 'the console takes a token with the scope turnfold:agent or turnfold:ops');
  }
  me = holder;
  sessionStorage.setItem(tokenKey, token);
}

export const dropToken = () => sessionStorage.removeItem(tokenKey);

/** A header carries bytes, and loses spaces at its ends, which would name another user. @param {string} user */
function userHeader(user) {
  if (/^[ \t]|[ \t]$|[\0-\x08\n-\x1f\x7f]/.test(user)) {
    throw new ApiError(400, 'this user id has a control character, or a space at an end, which HTTP cannot carry; use the command line');
  }
  return String.fromCharCode(...new TextEncoder().encode(user));
}

/** @param {string} session @param {string} rest */
export function sessionPath(session, rest = '') {
  if (/^\.\.?$/.test(session)) throw new ApiError(400, 'a browser cannot ask for a session that is named with dots alone; use the command line');
  return `sessions/${encodeURIComponent(session)}${rest}`;
}

/** @param {Record<string, string | number | null | undefined>} values */
export function queryOf(values) {
  const given = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length ? `?${new URLSearchParams(given)}` : '';
}

/** @typedef {{user?: string, query?: Parameters<typeof queryOf>[0], body?: object, signal?: AbortSignal, token?: string}} Options */

/** Returns a successful answer, or throws. A request with a body is a POST. @param {string} path @param {Options} options */
export async function request(path, { user, query = {}, body, signal, token } = {}) {
  const sent = token ?? storedToken();
  const headers = new Headers();
  if (sent) headers.set('Authorization', `Bearer ${sent}`);
  if (user) headers.set('X-Turnfold-User', userHeader(user));
  if (body) headers.set('Content-Type', 'application/json');
  // The address is relative, so a proxy may serve the API under a prefix.
  const response = await fetch(`../api/${path}${queryOf(query)}`, { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body), signal })
    .catch(() => { throw new ApiError(0, 'Turnfold cannot be reached'); });
  if (response.ok) return response;
  const answer = await response.json().catch(() => null);
  if (response.status === 401 && token === undefined && sent === storedToken()) auth.dispatchEvent(new Event('refused'));
  throw new ApiError(response.status, answer?.error?.message ?? `the server answered with the status ${response.status}`);
}

/** @template T @param {string} path @param {Options} [options] @returns {Promise<T>} */
export const get = async (path, options) => (await request(path, options)).json();

/**
 * Reads a list's first pages anew, since any line of them may have changed or gone.
 * @template T
 * @param {number} count @param {(after: string | null) => Promise<Page<T>>} read
 * @returns {Promise<Page<T>>}
 */
export async function pages(count, read) {
  const all = await read(null);
  for (let i = 1; i < count && all.next; i++) {
    const { data, next } = await read(all.next);
    all.data.push(...data);
    all.next = next;
  }
  return all;
}

/** Gives undefined in place of a 404. @template T @param {Promise<T>} answer */
export const optional = (answer) => answer.catch((error) => {
  if (!hasStatus(error, 404)) throw error;
  return undefined;
});
