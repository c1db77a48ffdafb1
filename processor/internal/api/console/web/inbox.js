// The list of sessions, beside the one that is open.

import { get, optional, pages } from './api.js';
import { marked } from './content.js';
import { conversationView } from './conversation.js';
import { every, fill, h, markCurrent, slot, sync } from './dom.js';
import { age, playgroundPrefix, timeOf } from './format.js';
import { on } from './live.js';
import { go, here, link, replace, route, sessionLink } from './router.js';
import { badge, button, empty, resource, searchBox, stateBadges } from './widgets.js';

const pageLength = 30;
/** No notice comes when the bot talks or another agent decides on a call, so the list is also read at this pace. */
const refreshSeconds = 5;

/** @type {Map<string, {label: string, none: [string, string]}>} */
const queues = new Map([
  ['waiting', { label: 'Waiting', none: ['Nobody is waiting', 'Sessions that need a person or an approval appear here, the longest wait first.'] }],
  ['human', { label: 'With people', none: ['No session is with a person', 'Sessions that an agent has taken over appear here.'] }],
  ['recent', { label: 'Recent', none: ['No recent conversations', 'Send a message, or search for a user by their whole id.'] }],
]);

/** @param {AbortSignal} signal @returns {View} */
export function inboxScreen(signal) {
  const search = searchBox('Find a user or session', (q) => (route().params.q ? replace : go)(here({ q })));
  const tabs = h('nav', { class: 'tabs', 'aria-label': 'Queues' });
  const list = h('div', 'scroll');
  const open = h('div', 'open');
  const element = h('div', 'inbox', h('section', { class: 'sessions', 'aria-label': 'Sessions' }, h('div', 'search', search), tabs, list), open);
  const showList = slot(list, signal);
  const showOpen = slot(open, signal);
  const waiting = h('span', 'count');
  const countWaiting = (/** @type {Page<InboxLine>} */ page) => {
    const count = page.data.length ? `${page.data.length}${page.next ? '+' : ''}` : '';
    fill(waiting, count);
    document.title = `${count && `(${count}) `}Inbox · Turnfold`;
  };
  return { element, update(params) {
    const { q = '', user, session } = params;
    const queue = params.queue && queues.has(params.queue) ? params.queue : 'waiting';
    if (document.activeElement !== search) search.value = q;
    fill(tabs, [...queues].map(([name, { label }]) =>
      h('a', { href: here({ queue: name, q: undefined }), 'data-focus': name }, label, name === 'waiting' && waiting)));
    markCurrent(tabs, q ? undefined : queue);
    element.classList.toggle('has-open', Boolean(user && session));
    showList([queue, q], (inner) => sessionList(queue, q, countWaiting, inner), params);
    showOpen([user, session], (inner) => (user && session ? conversationView({ user, session }, inner)
      : { element: empty('Choose a conversation', 'Press j and k to move through the list, or ? for all shortcuts.') }), params);
  } };
}

/** @typedef {Session & {userId: string, since: string, status?: Status}} Line */

/** @param {string} queue @param {string} search @param {(page: Page<InboxLine>) => void} countWaiting @param {AbortSignal} signal @returns {View} */
function sessionList(queue, search, countWaiting, signal) {
  const rows = h('ul', 'rows');
  const end = h('div', 'list-end');
  let pageCount = 1;
  /** @type {Line[]} */
  let lines = [];
  /** @type {Params} */
  let params = {};

  /** @param {string} name @param {number} count @returns {Promise<Page<InboxLine>>} */
  const readQueue = (name, count) => pages(count, (after) => get('inbox', { query: { queue: name, search, after, limit: pageLength }, signal }));

  /** @returns {Promise<Page<Line>>} */
  async function read() {
    if (search) return find();
    const [shown, waiting] = await Promise.all([readQueue(queue, pageCount), queue !== 'waiting' && readQueue('waiting', 1)]);
    countWaiting(waiting || shown);
    return shown;
  }

  /** A whole user id also finds that user's older sessions. */
  async function find() {
    /** @type {Promise<Page<Session> | undefined>} */
    const ofUser = optional(get('sessions', { user: search, query: { limit: pageLength }, signal }));
    const [own, ...found] = await Promise.all([ofUser, ...[...queues.keys()].map((name) => readQueue(name, pageCount))]);
    const older = own?.data.map((session) => ({ ...session, userId: search, since: session.updatedAt })) ?? [];
    return { data: [...found.flatMap((page) => page.data), ...older], next: found.find((page) => page.next)?.next ?? null };
  }

  function draw() {
    sync(rows, lines.map((line) => ({ line, age: age(line.since), href: sessionLink({ user: line.userId, session: line.id }) })), row);
    markCurrent(rows, JSON.stringify([params.user, params.session]));
  }

  const { notice, refresh } = resource(signal, read, (page) => {
    const seen = new Set();
    lines = page.data.filter((line) => !seen.has(keyOf(line)) && seen.add(keyOf(line)));
    draw();
    const [title, detail] = search ? ['Nothing found', 'Part of an id finds recent sessions. A whole user id finds all of that user’s.'] : queues.get(queue)?.none ?? [''];
    fill(end,
      lines.length === 0 && empty(title, detail),
      page.next && button(search ? 'Search further back' : 'Show more', () => { pageCount++; return refresh(); }),
      lines.some((line) => line.userId === search) && h('a', { href: link('user', { user: search }), 'data-focus': 'user' }, 'Open this user’s page'));
  });
  // A search reads many events, so it follows only the open user.
  on(search ? 'change' : 'inbox', signal, refresh);
  if (!search) every(refreshSeconds, signal, refresh, { alsoHidden: true }); // the tab's title has the count
  return { element: h('div', '', notice, rows, end), update(next) { params = next; draw(); } };
}

/** @param {Line} line */
const keyOf = (line) => JSON.stringify([line.userId, line.id]);

/** @param {{line: Line, age: string, href: string}} shown */
function row({ line, age, href }) {
  const playground = line.userId.startsWith(playgroundPrefix);
  return h('li', '', h('a', { class: 'row', href, 'data-focus': keyOf(line) },
    h('span', 'line', h('bdi', 'name', playground ? 'Playground' : line.userId), h('bdi', 'muted session', line.id), timeOf(line.since, age)),
    h('span', { class: 'title', dir: 'auto' }, line.title ? marked(line.title) : 'No text'),
    h('span', 'badges', stateBadges(line.state, line.status), line.status?.channel && !playground && badge(line.status.channel))));
}
