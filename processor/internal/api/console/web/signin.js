import { get, messageOf, storedToken, useToken } from './api.js';
import { field } from './dialogs.js';
import { fill, h } from './dom.js';

/** How long a new tab waits for another to share its token. */
const shareMs = 300;

const tabs = new BroadcastChannel('turnfold-console');
tabs.addEventListener('message', ({ data }) => data.wanted && storedToken() && tabs.postMessage({ token: storedToken() }));

/** Lets a link that opens in a new tab work without signing in again. @returns {Promise<string | undefined>} */
function tokenOfAnotherTab() {
  return new Promise((resolve) => {
    tabs.addEventListener('message', ({ data }) => data.token && resolve(data.token), { signal: AbortSignal.timeout(shareMs) });
    tabs.postMessage({ wanted: true });
    setTimeout(resolve, shareMs);
  });
}

/** Signs out the other tabs that have this tab's token. */
export const signOutOtherTabs = () => tabs.postMessage({ ended: storedToken() });

/** @param {() => void} signOut */
export const onSignOutElsewhere = (signOut) => tabs.addEventListener('message', ({ data }) => data.ended && data.ended === storedToken() && signOut());

/** @param {string} text */
export const codeIn = (text) => /#code=(\w+)$/.exec(text)?.[1];

/** @param {string} code */
export async function useCode(code) {
  /** @type {{token: string}} */
  const { token } = await get('sign-in', { body: { code }, token: '' });
  await useToken(token);
}

/** Signs in with a token that the browser has, and reports whether it had one. */
export async function resume() {
  const token = storedToken() ?? await tokenOfAnotherTab();
  if (token) await useToken(token);
  return Boolean(token);
}

/** @param {string} reason Why the person is not signed in, or "". @param {() => void} signedIn */
export function signInPage(reason, signedIn) {
  const problem = h('div', { role: 'alert' }, reason && h('p', 'callout problem', reason));
  const input = h('input', { type: 'password', required: true, autocomplete: 'off', autofocus: true });
  const submit = async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const given = input.value.trim().replace(/^Bearer\s+/i, '');
    const code = codeIn(given);
    try {
      if (!code && !/^[\w.-]+$/.test(given)) throw new Error('That is neither a token nor a sign-in link.');
      await (code ? useCode(code) : useToken(given));
      signedIn();
    } catch (error) {
      fill(problem, h('p', 'callout problem', messageOf(error)));
    }
  };
  return h('main', 'sign-in', h('form', { class: 'card', onsubmit: submit },
    h('h1', 'brand', h('img', { src: 'icon.svg', alt: '' }), 'Sign in to Turnfold'),
    problem,
    field('Token or sign-in link', input),
    h('button', 'primary', 'Sign in'),
    h('p', 'muted', 'For a link, run ', h('code', '', 'turnfold console'), ', or ', h('code', '', 'turnfold console --agent'), ' to answer customers.')));
}
