// One session: its transcript, what can be done with it, and the side panel.

import { approvalCard, sessionButtons } from './actions.js';
import { get, may, optional, pages, sessionPath } from './api.js';
import { composer } from './composer.js';
import { marked } from './content.js';
import { detailsPanel } from './details.js';
import { every, fill, h, markCurrent, slot, sync } from './dom.js';
import { inspectorPanel } from './inspector.js';
import { on, send } from './live.js';
import { go, here, link, noWindow } from './router.js';
import { blockElement, blocksOf, windowKey, windowOf } from './transcript.js';
import { button, empty, resource, stateBadges } from './widgets.js';

const pageLength = 100;
/** Some commands change a session without an event, such as a message of a burst. */
const refreshSeconds = 15;
/** A reader this close to the end is following it. */
const followPixels = 80;

/**
 * @typedef {object} Actor Who acts on a session, and how.
 * @property {Place} place
 * @property {(command: Command) => Promise<boolean>} send
 * @property {(command: Command) => Promise<boolean>} sendAsStaff With the person's own token, even in the playground.
 * @property {boolean} asUser In the playground the operator is the session's user.
 */

/**
 * @param {Place} place @param {AbortSignal} signal
 * @param {(command: Command) => Promise<boolean>} [sendAsUser] Given in the playground.
 * @returns {View}
 */
export function conversationView(place, signal, sendAsUser) {
  const { user, session } = place;
  /** @param {Actor['send']} deliver @returns {Actor['send']} */
  const inSession = (deliver) => (command) => deliver({ ...command, sessionId: session }).finally(refresh);
  const sendAsStaff = inSession((command) => send(user, command));
  /** @type {Actor} */
  const actor = { place, asUser: Boolean(sendAsUser), send: sendAsUser ? inSession(sendAsUser) : sendAsStaff, sendAsStaff };
  const badges = h('span', 'badges');
  const buttons = h('div', 'buttons');
  const start = h('div', 'list-end');
  const log = h('ol', { class: 'transcript', 'aria-label': 'Transcript' });
  const writing = h('div', 'writing');
  const approvals = h('div', 'approvals');
  const hint = h('p', { class: 'hint', role: 'status' });
  const aside = h('aside', { class: 'panel', 'aria-label': 'Side panel' });
  const showPanel = slot(aside, signal);
  const reply = (actor.asUser || may('agent')) && composer(actor, () => { following = true; });

  let pageCount = 1;
  let following = true;
  /** @type {Params} */
  let params = {};
  /** @type {SessionDetail | undefined} */
  let detail;
  /** @type {Item[]} */
  let items = [];
  /** The answer that is being written. @type {{key: string, causeId: string, next: number, text: string} | undefined} */
  let draft;

  /** A read also gives the draft as of its start, since it knows nothing of a later one. */
  const read = () => Promise.all([
    draft,
    optional(/** @type {Promise<SessionDetail>} */ (get(sessionPath(session), { user, signal }))),
    optional(/** @type {Promise<Page<Item>>} */ (pages(pageCount, (after) =>
      get(sessionPath(session, '/messages'), { user, signal, query: { order: 'desc', show: 'everything', limit: pageLength, after } })))),
  ]);
  const { notice, refresh } = resource(signal, read, ([earlierDraft, found, page]) => {
    detail = found;
    items = page?.data.reverse() ?? [];
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    const first = log.children[1];
    fill(start, items.length === 0 && nothingYet(actor),
      page?.next && button('Show earlier messages', () => { pageCount++; following = false; return refresh(); }));
    sync(log, blocksOf(items), (block) => blockElement(block, actor));
    if (first?.isConnected && first !== log.children[1]) scroller.scrollTop = scroller.scrollHeight - fromEnd;
    fill(badges, detail && stateBadges(detail.state, detail.status));
    sync(buttons, sessionButtons(actor, detail), ({ label, tone, act }) => button(label, act, { class: tone }));
    sync(approvals, detail?.status.approvals ?? [], (approval) => approvalCard(approval, actor));
    fill(hint, detail && hintFor(actor, detail, items));
    if (reply) reply.hidden = !detail && !actor.asUser;
    // The stored answer takes the draft's place in the same frame, so text is never missing or doubled.
    if (draft === earlierDraft && !detail?.status.working || draft && isAnswered(draft.causeId)) draft = undefined;
    showDraft();
    drawPanel();
  });

  const isAnswered = (/** @type {string} */ causeId) => items.some((item) => item.replyTo === causeId);

  function showDraft() {
    fill(writing, (draft || detail?.status.working) && h('div', 'message bot',
      h('div', 'meta', h('span', 'name', 'Bot'), draft ? 'is writing' : 'is working'),
      h('div', 'bubble', h('div', { class: 'text typing', dir: 'auto' }, marked(draft?.text ?? '')))));
    if (following) scroller.scrollTop = scroller.scrollHeight;
  }

  function drawPanel() {
    const chosen = params.until ? { cause: params.cause, turn: params.turn, until: params.until } : undefined;
    const latest = actor.asUser ? items.map(windowOf).findLast(Boolean) : undefined;
    const inspected = may('ops') ? chosen ?? latest : undefined;
    element.classList.toggle('has-panel', Boolean(chosen || params.panel));
    element.classList.toggle('inspecting', Boolean(inspected) || actor.asUser);
    markCurrent(log, inspected && windowKey(inspected));
    showPanel(inspected ?? (actor.asUser || detail?.status.persona) ?? '', (inner) => {
      if (inspected) return inspectorPanel(place, inspected, inner);
      return actor.asUser ? { element: empty('Inspector', 'The window behind each answer appears here.') } : detailsPanel(place, detail, inner);
    });
  }

  on('change', signal, (change) => (!change.sessionId || change.sessionId === session || change.type === 'forgotten') && refresh());
  on('delta', signal, ({ sessionId, causeId, attempt, index = 0, text = '' }) => {
    if (sessionId !== session || isAnswered(causeId)) return;
    const key = `${attempt} ${causeId}`;
    if (draft?.key !== key) draft = { key, causeId, next: 0, text: '' };
    draft.text += (index === draft.next ? '' : '… ') + text;
    draft.next = index + 1;
    showDraft();
  });
  every(refreshSeconds, signal, refresh);

  const scroller = h('div', { class: 'scroll', tabindex: 0, role: 'log', 'aria-label': 'Messages', onscroll: () => {
    following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < followPixels;
  } }, start, log, writing);
  const resizes = new ResizeObserver(() => { if (following) scroller.scrollTop = scroller.scrollHeight; });
  resizes.observe(scroller);
  signal.addEventListener('abort', () => resizes.disconnect());

  const heading = actor.asUser ? h('h1', '', 'Chat') : [
    button('← Inbox', () => go(here({ user: undefined, session: undefined, ...noWindow })), { class: 'quiet back' }),
    h('h1', '', h('a', { href: link('user', { user }) }, h('bdi', '', user)), h('bdi', 'muted', session)),
  ];
  const more = !actor.asUser && button('Details', () => go(here({ ...noWindow, panel: 'details' })), { class: 'quiet open-panel' });
  const element = h('div', 'conversation',
    h('section', { class: 'chat', 'aria-label': 'Conversation' },
      h('header', '', h('div', 'heading', heading, badges, more), buttons), notice, scroller, h('footer', '', approvals, hint, reply)),
    aside);
  return { element, update(next) {
    params = next;
    if (detail || params.until) drawPanel();
  } };
}

/** @param {Actor} actor */
const nothingYet = (actor) => (actor.asUser
  ? empty('Try your bot', 'You chat as a made-up user, and no channel gets the replies. Tools run for real.')
  : empty('No messages', 'This session does not exist, or its history was forgotten or has expired.'));

/** @param {Actor} actor @param {SessionDetail} detail @param {Item[]} items */
function hintFor(actor, detail, items) {
  if (actor.asUser) return detail.state !== 'bot' && 'The bot is silent until an agent answers or you hand the chat back.';
  if (!may('agent')) return 'Operators see placeholders in place of personal data. Answering takes the agent’s scope.';
  if (detail.redacted) return 'Personal data is masked. Taking over shows it, and is logged.';
  const last = items.findLast((item) => item.human || item.kind === 'handoff' && item.state !== 'human');
  return [detail.state === 'human' && last?.human && [h('bdi', '', last.name || 'A person'), ' answered last. '], 'You see real personal data, which is logged.'];
}
