// Signs in, and shows the screen that the address names.

import { auth, dropToken, hasStatus, may, me, messageOf, storedToken } from './api.js';
import { closeDialogs } from './dialogs.js';
import { fill, h, markCurrent, slot } from './dom.js';
import { inboxScreen } from './inbox.js';
import { listenToKeys, showShortcuts } from './keys.js';
import { watch } from './live.js';
import { overviewScreen } from './overview.js';
import { playgroundScreen } from './playground.js';
import { link, route } from './router.js';
import { codeIn, onSignOutElsewhere, resume, signInPage, signOutOtherTabs, useCode } from './signin.js';
import { userScreen } from './user.js';
import { button, empty } from './widgets.js';

/** @type {Map<string, {title: string, make: (signal: AbortSignal) => View, ops?: boolean}>} */
const screens = new Map([
  ['inbox', { title: 'Inbox', make: inboxScreen }],
  ['user', { title: 'Users', make: userScreen }],
  ['playground', { title: 'Playground', make: playgroundScreen, ops: true }],
  ['overview', { title: 'Overview', make: overviewScreen, ops: true }],
]);

const app = /** @type {HTMLElement} */ (document.getElementById('app'));
const expired = 'Your sign-in has expired. Sign in again to go on where you were.';
let signedIn = new AbortController();

/** @param {string} reason */
function signOut(reason = '') {
  signedIn.abort();
  dropToken();
  closeDialogs();
  document.title = 'Sign in · Turnfold';
  fill(app, signInPage(reason, showConsole));
  app.querySelector('input')?.focus();
}

const themes = ['auto', 'light', 'dark'];

/** @param {string} theme */
function useTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem('turnfold-theme', theme);
}

function account() {
  const theme = h('select', { 'aria-label': 'Theme', onchange: () => useTheme(theme.value) },
    themes.map((name) => h('option', { value: name, selected: name === document.documentElement.dataset.theme }, `Theme: ${name}`)));
  return h('div', 'account',
    h('span', 'who', h('bdi', '', me.subject), h('span', 'muted', [may('agent') && 'agent', may('ops') && 'operator'].filter(Boolean).join(' and '))),
    theme,
    button('Shortcuts', showShortcuts, { class: 'quiet wide-only' }),
    button('Sign out', () => { signOutOtherTabs(); signOut(); }, { class: 'quiet' }));
}

function showConsole() {
  signedIn.abort();
  signedIn = new AbortController();
  const { signal } = signedIn;
  const tabs = h('nav', { 'aria-label': 'Screens' },
    [...screens].map(([name, { title, ops }]) => (!ops || may('ops')) && h('a', { href: link(name), 'data-focus': name }, title)));
  const connection = h('div', { class: 'connection', role: 'status' });
  const main = h('main');
  fill(app, h('header', 'top', h('span', 'brand', h('img', { src: 'icon.svg', alt: '' }), h('span', 'wide-only', 'Turnfold')), tabs, account()), connection, main);

  const showScreen = slot(main, signal);
  const keepWatching = slot(connection, signal);
  const follow = () => {
    const { screen, params } = route();
    const found = screens.get(screen);
    markCurrent(tabs, screen);
    showScreen(screen, (inner) => {
      document.title = `${found?.title ?? 'Not found'} · Turnfold`;
      if (!found) return { element: empty('There is no such page') };
      return found.ops && !may('ops') ? { element: empty('This page is for operators', 'It takes the scope turnfold:ops.') } : found.make(inner);
    }, params);
    // A browser allows only a few connections to one host, so a hidden tab gives its stream up.
    keepWatching([params.user, document.hidden], (inner) => {
      const element = h('p', { hidden: true }, 'Connection lost. Trying again…');
      if (!document.hidden) watch(params.user, inner, (connected) => { element.hidden = connected; });
      return { element };
    });
  };
  addEventListener('hashchange', () => { closeDialogs(); follow(); }, { signal });
  document.addEventListener('visibilitychange', follow, { signal });
  listenToKeys(signal);
  follow();
}

async function start() {
  const code = codeIn(location.hash);
  try {
    if (code) {
      history.replaceState(null, '', link('inbox'));
      await useCode(code).catch(async (error) => {
        if (!storedToken()) throw error;
        await resume(); // the link was opened twice in this tab
      });
    } else if (!await resume()) {
      return signOut();
    }
    showConsole();
  } catch (error) {
    if (hasStatus(error, 401) || !storedToken()) return signOut(hasStatus(error, 401) && !code ? expired : messageOf(error));
    fill(app, h('main', 'sign-in', empty(messageOf(error), 'Trying again…')));
    setTimeout(start, 2000);
  }
}

useTheme(localStorage.getItem('turnfold-theme') ?? 'auto');
auth.addEventListener('refused', () => signOut(expired));
onSignOutElsewhere(signOut);
addEventListener('hashchange', () => codeIn(location.hash) && start());
start();
