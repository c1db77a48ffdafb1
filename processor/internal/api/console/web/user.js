// All that is held for one user.

import { forget, report } from './actions.js';
import { get, may, optional, pages, request } from './api.js';
import { marked } from './content.js';
import { profileEntry, sessionEntry } from './details.js';
import { ask, choice, field } from './dialogs.js';
import { fill, h, slot, sync } from './dom.js';
import { count, day, number } from './format.js';
import { on, send } from './live.js';
import { go, here, link, replace } from './router.js';
import { button, card, download, empty, facts, resource, searchBox, table } from './widgets.js';

const pageLength = 20;

/** @param {AbortSignal} signal @returns {View} */
export function userScreen(signal) {
  const id = h('input', { type: 'search', placeholder: 'User id', 'aria-label': 'User id', required: true, maxlength: 256 });
  const lookUp = h('form', { class: 'buttons', onsubmit: (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    go(link('user', { user: id.value.trim() }));
  } }, id, h('button', '', 'Look up'));
  const body = h('div');
  const show = slot(body, signal);
  return { element: h('div', 'scroll', h('div', 'page', lookUp, body)), update(params) {
    const { user = '' } = params;
    show(user, (inner) => {
      id.value = user;
      return user ? userPage(user, inner) : { element: empty('Look up a user', 'Give their whole id to see their sessions, profile, memories and usage.') };
    }, params);
  } };
}

/** @param {string} user @param {AbortSignal} signal @returns {View} */
function userPage(user, signal) {
  const profile = h('div');
  const usage = h('div');
  const memories = h('div');
  const showMemories = slot(memories, signal);
  const search = searchBox('Search memories', (q) => replace(here({ q })));
  const tools = h('div', 'buttons');
  const nothing = h('div');
  const cards = h('div', { class: 'columns', hidden: true },
    h('div', 'stack', card('Sessions', sessionList(user, signal)), card('Profile', profile), card('Usage', usage)),
    card('Memories', search, memories));

  /** @returns {Promise<User | undefined>} */
  const read = () => optional(get('user', { user, signal, query: { limit: 1 } }));
  const { notice, refresh } = resource(signal, read, (held) => {
    cards.hidden = !held;
    fill(nothing, !held && empty('Nothing is held for this user', 'The id must be exact, letter case included.'));
    fill(tools, held && may('ops') && [button('Export', () => exportUser(user)), button('Erase', () => erase(user), { class: 'danger' })]);
    if (!held) return;
    fill(profile, profileOf(held));
    const rows = Object.entries(held.usage).map(([persona, u]) => [persona, number(u.prompt_tokens), number(u.completion_tokens), number(u.total_tokens)]);
    fill(usage, rows.length ? [table(['Persona', 'Tokens in', 'Out', 'Total'], rows), h('p', 'muted', `${count(held.tokensToday, 'token')} today`)]
      : h('p', 'muted', 'No worker has reported any usage.'));
  });
  on('change', signal, refresh);
  return {
    element: h('div', 'stack', h('div', 'page-title', h('h1', '', h('bdi', '', user)), tools), notice, nothing, cards),
    update({ q = '' }) {
      if (document.activeElement !== search) search.value = q;
      showMemories(q, (inner) => ({ element: memoryList(user, q, inner) }));
    },
  };
}

/** @param {User} held */
function profileOf(held) {
  const entries = Object.entries(held.profile);
  const forgetKey = (/** @type {string} */ profileKey) => button('Forget',
    () => forget((command) => send(held.id, command), 'preference', 'It leaves the profile and every later prompt.', { profileKey }),
    { class: 'link', 'aria-label': `Forget ${profileKey}` });
  return [
    h('ul', 'entries', entries.map(([key, value]) => profileEntry(key, value, may('ops') && forgetKey(key)))),
    entries.length === 0 && h('p', 'muted', 'Nothing is kept in the profile.'),
    facts([['Time zone', held.timezone], ['Frequent topics', held.frequentTopics.join(', ')]]),
  ];
}

/**
 * A list that grows a page at a time, and follows the user's changes.
 * @template T
 * @param {AbortSignal} signal @param {(after: string | null) => Promise<Page<T>>} read @param {(value: T) => Element} make @param {string} none
 */
function pagedList(signal, read, make, none) {
  const list = h('ul', 'entries');
  const end = h('div');
  let pageCount = 1;
  const { notice, refresh } = resource(signal, () => pages(pageCount, read), ({ data, next }) => {
    sync(list, data, make);
    fill(end, data.length === 0 && h('p', 'muted', none), next && button('Show more', () => { pageCount++; return refresh(); }));
  });
  on('change', signal, refresh);
  return h('div', '', notice, list, end);
}

/** @param {string} user @param {AbortSignal} signal */
const sessionList = (user, signal) => pagedList(signal, (after) => get('sessions', { user, signal, query: { after, limit: pageLength } }),
  (/** @type {Session} */ session) => sessionEntry(user, session), 'No session has any history.');

/** @param {string} user @param {string} search @param {AbortSignal} signal */
function memoryList(user, search, signal) {
  async function read(/** @type {string | null} */ after) {
    /** @type {User | undefined} */
    const held = await optional(get('user', { user, signal, query: { search, after, limit: pageLength } }));
    return { data: held?.memories ?? [], next: held?.next || null };
  }
  const effect = 'It leaves the memory, and the turns that it came from leave the history.';
  return pagedList(signal, read, (memory) => h('li', 'entry',
    h('span', { class: 'text', dir: 'auto' }, marked(memory.text)),
    h('span', 'line', h('span', 'muted', day(memory.time)),
      may('ops') && button('Forget', () => forget((command) => send(user, command), 'memory', effect, { memoryId: memory.id }), { class: 'link' }))),
  search ? 'No memory holds those words.' : 'No memories yet. They form as turns leave the window.');
}

/** @param {string} user */
async function exportUser(user) {
  const answer = await ask({ title: 'Export this user', confirm: 'Download' },
    choice('values', 'redacted', 'With placeholders', 'For looking into a problem.', true),
    choice('values', 'real', 'With real values', 'For the user’s own request. The export is logged.'));
  if (answer) download(await (await request('user/export', { user, query: answer })).blob(), `turnfold-${user.replace(/[^\w-]+/g, '_')}.json`);
}

/** @param {string} user */
async function erase(user) {
  const check = () => typed.setCustomValidity(typed.value === user ? '' : 'Type the user’s id exactly.');
  const typed = h('input', { required: true, autocomplete: 'off', oninput: check });
  const confirmed = await ask({ title: 'Erase this user?', confirm: 'Erase for good', danger: true },
    h('p', '', 'Their key is destroyed, with every session, memory and real value. This cannot be undone.'),
    field(['Type ', h('bdi', 'name', user), ' to confirm'], typed));
  if (confirmed) report(await send(user, { type: 'erase' }), 'The user is erased.');
}
