// The side panel's first view: who the user is, and what else they have talked about.

import { get, optional } from './api.js';
import { marked } from './content.js';
import { fill, h } from './dom.js';
import { day, dayAndClock, timeOf } from './format.js';
import { on } from './live.js';
import { go, here, link, noWindow, sessionLink } from './router.js';
import { button, facts, resource, stateBadges } from './widgets.js';

/** @param {string} title @param {Child[]} body */
export const panel = (title, ...body) => h('div', '',
  h('header', '', h('h2', '', title), button('Close panel', () => go(here(noWindow)), { class: 'quiet close-panel' })),
  h('div', { class: 'scroll', tabindex: 0 }, body));

/** @param {string} user @param {Session} session */
export const sessionEntry = (user, session) => h('li', '', h('a', { class: 'entry', href: sessionLink({ user, session: session.id }), 'data-focus': session.id },
  h('span', 'line', h('bdi', 'name', session.id), stateBadges(session.state), timeOf(session.updatedAt, day(session.updatedAt))),
  h('span', { class: 'title', dir: 'auto' }, marked(session.title))));

/** @param {string} key @param {string} value @param {Child} [action] */
export const profileEntry = (key, value, action) => h('li', 'entry',
  h('span', 'line', h('bdi', 'muted', key), action), h('span', { class: 'text', dir: 'auto' }, marked(value)));

/** @param {Place} place @param {SessionDetail | undefined} detail @param {AbortSignal} signal @returns {View} */
export function detailsPanel({ user, session }, detail, signal) {
  const body = h('div');
  const read = () => Promise.all([
    optional(/** @type {Promise<User>} */ (get('user', { user, signal, query: { limit: 1 } }))),
    /** @type {Promise<Page<Session>>} */ (get('sessions', { user, signal, query: { limit: 8 } })),
  ]);
  const { notice, refresh } = resource(signal, read, ([held, sessions]) => {
    const others = sessions.data.filter((other) => other.id !== session);
    const profile = Object.entries(held?.profile ?? {});
    fill(body,
      h('h3', '', 'Profile'),
      profile.length ? h('ul', 'entries', profile.map(([key, value]) => profileEntry(key, value))) : h('p', 'muted', 'Nothing is kept in the profile.'),
      h('h3', '', 'Other sessions'),
      others.length ? h('ul', 'entries', others.map((other) => sessionEntry(user, other))) : h('p', 'muted', 'There are none.'),
      h('p', '', h('a', { href: link('user', { user }), 'data-focus': 'user' }, 'Memories, usage and more')));
  });
  on('change', signal, ({ type }) => ['forgotten', 'erased', 'closed', 'handoff'].includes(type) && refresh());
  return { element: panel('Details',
    facts([
      ['User', h('bdi', '', user)], ['Session', h('bdi', '', session)], ['Channel', detail?.status.channel], ['Persona', detail?.status.persona],
      ['Started', detail && Date.parse(detail.createdAt) > 0 && dayAndClock(detail.createdAt)],
    ]), notice, body) };
}
