// The window behind an answer, as the model got it.

import { get, hasStatus, messageOf, sessionPath } from './api.js';
import { contentOf, marked, placeholdersIn, textOf } from './content.js';
import { panel } from './details.js';
import { fill, h } from './dom.js';
import { count, day, duration, indented, number } from './format.js';
import { on } from './live.js';
import { badge, button, download, empty, facts, resource } from './widgets.js';

/** @type {[Section, string][]} */
const sections = [
  ['system', 'System prompt'], ['tools', 'Tools'], ['task', 'Task'], ['summary', 'Record'],
  ['memories', 'Memories'], ['history', 'History'], ['toolResults', 'Tool results'],
];

/** A message with more characters starts folded. */
const foldedFrom = 1200;

/** @param {Place} place @param {import('./transcript.js').WindowName} name @param {AbortSignal} signal @returns {View} */
export function inspectorPanel({ user, session }, { cause, turn, until }, signal) {
  const body = h('div', 'inspector');
  /** @returns {Promise<Child>} */
  async function read() {
    try {
      return describe(await get(sessionPath(session, '/window'), { user, signal, query: { causeId: cause, turnId: turn, until } }));
    } catch (error) {
      if (hasStatus(error, 404) || hasStatus(error, 410)) return empty('This window cannot be shown', messageOf(error));
      throw error;
    }
  }
  const { notice, refresh } = resource(signal, read, (shown) => fill(body, shown), { waiting: 'Finding the window…', once: true });
  on('change', signal, ({ type }) => {
    if (type !== 'forgotten' && type !== 'erased') return;
    fill(body);
    refresh();
  });
  return { element: panel('What the model was given', notice, body) };
}

/** @param {Inspected} inspected */
function describe(inspected) {
  const { event, rebuilt, exact } = inspected;
  const { messages, tools = [] } = event.request;
  const save = () => download(new Blob([JSON.stringify(event.request, null, 2)], { type: 'application/json' }), 'window.json');
  return [
    !exact && h('p', 'callout warning', 'This window was rebuilt by a later release, or without the start of its session. It may differ from what the model got.'),
    budget(event.tokens),
    decisions(inspected),
    h('h3', '', `Request: ${count(messages.length, 'message')}`),
    h('ol', 'request', messages.map((m, i) => requestMessage(m, i < (event.stablePrefix ?? 0)))),
    tools.length > 0 && h('details', 'part', h('summary', '', `${count(tools.length, 'tool')} offered`),
      h('pre', { tabindex: 0 }, JSON.stringify(tools.map((tool) => tool.function), null, 2))),
    event.memories?.length ? [h('h3', '', 'Recalled memories'), h('ul', 'entries', event.memories.map((memory) =>
      h('li', 'entry', h('span', { class: 'text', dir: 'auto' }, marked(memory.text)), h('span', 'muted', `${day(memory.time)} · score ${memory.score.toFixed(2)}`))))] : null,
    h('p', 'buttons', button('Download the request', save), h('span', 'muted', rebuilt ? 'Rebuilt from the journal' : 'As it was published')),
  ];
}

/** @param {string} kind @param {number} share */
function segment(kind, share) {
  const element = h('span', kind);
  element.style.width = `${100 * share}%`;
  return element;
}

/** The first bar is the budget. The second spreads the same sections out, since most windows fill little of it. @param {WindowEvent['tokens']} tokens */
function budget(tokens) {
  const used = sections.filter(([name]) => tokens[name] > 0);
  const summary = `${number(tokens.total)} of ${number(tokens.budget)} tokens`;
  const bar = (/** @type {string} */ kind, /** @type {number} */ whole) => h('div', `bar ${kind}`, used.map(([name]) => segment(`section-${name}`, tokens[name] / whole)));
  return h('figure', 'budget',
    h('figcaption', '', h('strong', '', summary), h('span', 'muted', `${Math.max(1, Math.round(100 * tokens.total / tokens.budget))}% of the budget`)),
    h('div', { role: 'img', 'aria-label': summary }, bar('whole', tokens.budget), bar('spread', tokens.total)),
    h('ul', 'legend', used.map(([name, label]) => h('li', '', h('i', `section-${name}`), label, h('span', 'muted', number(tokens[name]))))));
}

/** @param {Inspected} inspected */
function decisions({ event, askedAt, answer }) {
  const { request, topic, tokens, stablePrefix = 0, memories = [] } = event;
  const usage = answer?.usage;
  const cached = usage?.prompt_tokens_details?.cached_tokens;
  const masked = [...new Set(placeholdersIn(JSON.stringify(request.messages)))];
  const between = (/** @type {string} */ from, /** @type {string} */ to) => duration(Math.max(0, Date.parse(to) - Date.parse(from)));
  const change = topic?.change === 'switched' ? 'Switched to' : topic?.change === 'resumed' ? 'Resumed' : 'Stayed on';
  return facts([
    ['Model', [h('bdi', '', answer?.model ?? request.model ?? 'Not reported'), h('span', 'muted', ` as ${event.persona}`)]],
    ['Usage', usage && [`${number(usage.prompt_tokens)} in, ${number(usage.completion_tokens)} out`, answer?.finishReason && h('span', 'muted', ` · ${answer.finishReason}`)]],
    ['Timing', [answer ? `Answered in ${between(event.time, answer.time)}` : 'No answer is in the history',
      askedAt && askedAt !== event.time && h('span', 'muted', ` · sent ${between(askedAt, event.time)} after the user’s turn`)]],
    ['Topic', topic && [`${change} topic ${topic.id}`, topic.score > 0 && h('span', 'muted', ` · score ${topic.score.toFixed(2)}`)]],
    ['Cached', [stablePrefix ? `${count(stablePrefix, 'message')} unchanged since the last window` : 'Nothing in common with an earlier window',
      cached ? h('span', 'muted', ` · the provider reused ${count(cached, 'token')}`) : null]],
    ['Summarized', tokens.summary ? `${count(tokens.summary, 'token')} of earlier turns, in the record` : 'Nothing'],
    ['Recalled', [memories.length ? `${count(memories.length, 'memory', 'memories')} for this turn` : 'Nothing for this turn',
      tokens.memories > 0 && h('span', 'muted', ` · ${count(tokens.memories, 'token')} of memories and passages in all`)]],
    ['Masked', masked.length ? marked(masked.join(' ')) : 'Nothing'],
  ]);
}

/** @param {ChatMessage} message @param {boolean} stable */
function requestMessage({ role, name, content, tool_calls: calls = [] }, stable) {
  const text = textOf(content);
  return h('li', '', h('details', { class: 'part', open: text.length < foldedFrom },
    h('summary', '', h('span', 'role', role), name && h('bdi', 'muted', name),
      role === 'user' && text.includes('<conversation_record>') && badge('Has the record', 'note'), stable && badge('Unchanged', 'ok'),
      text.length >= foldedFrom && h('span', 'muted', count(text.length, 'character'))),
    contentOf(content),
    calls.map((call) => h('pre', '', h('strong', '', call.function.name), ' ', marked(indented(call.function.arguments))))));
}
