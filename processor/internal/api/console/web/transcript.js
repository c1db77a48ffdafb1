// Turns a session's items into what is drawn.

import { forget } from './actions.js';
import { may } from './api.js';
import { contentOf, marked, textOf } from './content.js';
import { h } from './dom.js';
import { day, indented, timeOf } from './format.js';
import { go, here, noWindow } from './router.js';
import { badge, button } from './widgets.js';

/** @typedef {import('./conversation.js').Actor} Actor */
/** @typedef {{day?: string, item?: Item, decision?: Item, result?: Item}} Block A day's heading, or an item. A call has its outcome with it. */
/** @typedef {{cause?: string, turn?: string, until: string}} WindowName */

/** @param {Item[]} items Oldest first. */
export function blocksOf(items) {
  /** @type {Block[]} */
  const blocks = [];
  /** @type {Map<string | undefined, Block>} */
  const calls = new Map();
  let today = '';
  for (const item of items) {
    const call = calls.get(item.callId);
    if (call && item.kind === 'result') call.result = item;
    else if (call && item.kind === 'approval') call.decision = item;
    else {
      if (day(item.time) !== today) {
        today = day(item.time);
        blocks.push({ day: today });
      }
      const block = { item };
      blocks.push(block);
      if (item.kind === 'call' && item.callId) calls.set(item.callId, block);
    }
  }
  return blocks;
}

/** Names the window that an item answered, if a model got one. @param {Item} item @returns {WindowName | undefined} */
export function windowOf(item) {
  const answers = item.kind === 'call' || item.kind === 'assistant' && !item.human || item.kind === 'failed' && item.reason !== 'over-budget';
  return answers && item.turnId ? { cause: item.replyTo, turn: item.replyTo ? undefined : item.turnId, until: item.time } : undefined;
}

/** @param {WindowName} name */
export const windowKey = (name) => `${name.until} ${name.cause ?? ''}`;

/** @param {Item} item */
function inspectButton(item) {
  const name = may('ops') && windowOf(item);
  return name && button('Inspect', () => go(here({ ...noWindow, ...name })), { class: 'link inspect', 'data-focus': windowKey(name), title: 'See what the model was given' });
}

/** @param {Block} block @param {Actor} actor */
export function blockElement({ day, item, decision, result }, actor) {
  if (!item) return h('li', 'day', day);
  if (item.kind === 'user' || item.kind === 'assistant') return message(item, actor);
  if (item.kind === 'call') return call(item, decision, result);
  if (item.kind === 'result') return call(item, undefined, item);
  return h('li', `happening ${item.kind}`, h('span', '', describe(item)), timeOf(item.time), inspectButton(item));
}

/** @type {Record<string, string>} */
const endings = { length: 'Cut off at the length limit', content_filter: 'Filtered', cancelled: 'Stopped' };

/** @param {Item} item @param {Actor} actor */
function message(item, actor) {
  const [side, speaker] = item.kind === 'user' ? ['user', 'User'] : item.human ? ['human', 'A person'] : ['bot', 'Bot'];
  const forgetTurn = () => forget(actor.send, 'turn', 'The message, its answers and its tool calls leave the history and the user’s memory.', { turnId: item.id });
  return h('li', `message ${side}`,
    h('div', 'meta',
      // Whatever a speaker is called, the kind stays in sight, so that a user cannot pass for an agent.
      h('span', 'name', item.name ? h('bdi', '', item.name) : speaker), item.name && badge(item.human ? 'Agent' : speaker, item.human ? 'note' : ''),
      timeOf(item.time),
      Object.hasOwn(endings, item.finishReason ?? '') && badge(endings[item.finishReason ?? ''], 'warning'),
      inspectButton(item),
      item.kind === 'user' && may('ops') && button('Forget turn', forgetTurn, { class: 'link on-hover', 'data-focus': item.cursor })),
    h('div', 'bubble', contentOf(item.content)));
}

/** @param {Item} item @param {Item | undefined} decision @param {Item | undefined} result */
function call(item, decision, result) {
  const denied = decision ? !decision.approved : Boolean(item.reason);
  const reason = decision?.reason || item.reason;
  return h('li', 'call',
    h('details', '',
      h('summary', '', h('span', 'muted', 'Tool'), h('code', '', item.name),
        denied ? badge('Denied', 'problem') : [decision && badge('Approved', 'ok'), result ? badge('Done') : item.approver && !decision && badge('Waits for approval', 'warning')]),
      item.arguments && [h('h3', '', 'Arguments'), h('pre', { tabindex: 0 }, marked(indented(item.arguments)))],
      reason && [h('h3', '', 'Reason'), h('p', 'text', marked(reason))],
      result && [h('h3', '', 'Result'), h('pre', { tabindex: 0 }, marked(indented(textOf(result.content))))]),
    inspectButton(item));
}

const reasons = new Map([
  ['idle', 'the user went quiet'], ['max-turns', 'it reached its most turns'], ['max-sessions', 'the user opened too many sessions'],
  ['requested', 'on request'], ['unanswered', 'no worker answered'], ['too-many-steps', 'the model took too many steps'],
  ['over-budget', 'the user is past the daily token limit'], ['timeout', 'no agent acted in time'], ['closed', 'the session closed'],
]);

/** @param {Item} item @returns {Child} */
function describe({ kind, reason = '', state, name, approved }) {
  const why = reason && [': ', h('bdi', '', marked(reasons.get(reason) ?? reason))];
  switch (kind) {
    case 'topic': return reason === 'resumed' ? 'An earlier topic resumed' : 'The topic changed';
    case 'handoff': return [{ waiting: 'A person was asked for', human: 'A person took over', bot: 'The bot is back' }[state ?? 'bot'], why];
    case 'failed': return reason === 'cancelled' ? 'The answer was stopped' : ['No answer', why];
    case 'reset': return reason === 'soft' ? 'Reset: a new topic' : 'Reset: the history was cleared';
    case 'closed': return ['Closed', why];
    case 'approval': return [h('code', '', name), approved ? ' was approved' : ' was denied', why];
    default: return kind;
  }
}
