// What each scope can do with a session. The server checks the same rights.

import { may } from './api.js';
import { marked } from './content.js';
import { ask, choice, field, toast } from './dialogs.js';
import { h } from './dom.js';
import { dayAndClock, indented } from './format.js';
import { button } from './widgets.js';

/** @typedef {import('./conversation.js').Actor} Actor */
/** @typedef {{label: string, tone?: string, act: () => unknown}} Action */

/** Says that a command is done, or only that it is stored. @param {boolean} confirmed @param {string} done */
export const report = (confirmed, done) => toast(confirmed ? done : 'The command is stored, and will take effect in its turn.');

/**
 * Asks, and then has something forgotten.
 * @param {(command: Command) => Promise<boolean>} send @param {string} what @param {string} effect @param {object} target
 */
export async function forget(send, what, effect, target) {
  if (await ask({ title: `Forget this ${what}?`, confirm: 'Forget', danger: true }, h('p', '', `${effect} This cannot be undone.`))) {
    report(await send({ type: 'forget', ...target }), `The ${what} is forgotten.`);
  }
}

/** @param {Actor} actor */
async function reset(actor) {
  const answer = await ask({ title: 'Reset this session?', confirm: 'Reset', danger: true },
    choice('mode', 'soft', 'Start a new topic', 'The current topic is parked, and nothing is lost.', true),
    choice('mode', 'hard', 'Clear the history', 'The bot’s history and the transcript since the session opened go for good.'));
  if (answer) await actor.send({ type: 'reset', mode: answer.mode });
}

/** @param {Actor} actor */
async function close(actor) {
  const effect = h('p', '', 'Calls that wait for approval are denied. The user’s next message opens the session again, with the bot.');
  if (await ask({ title: 'Close this session?', confirm: 'Close session' }, effect)) await actor.send({ type: 'close' });
}

/** @param {Actor} actor @param {SessionDetail | undefined} detail @returns {Action[]} */
export function sessionButtons(actor, detail) {
  if (!detail) return [];
  const { open, state, working, turnId } = detail.status;
  const agent = may('agent') && !actor.asUser;
  const operator = may('ops') && !actor.asUser;
  const sending = (/** @type {Command} */ command) => () => actor.send(command);
  return [
    agent && state !== 'human' && { label: 'Take over', tone: 'primary', act: sending({ type: 'handoff', to: 'human' }) },
    operator && !agent && state === 'bot' && { label: 'Ask for a person', act: sending({ type: 'handoff', to: 'human' }) },
    state !== 'bot' && { label: 'Hand back', act: () => actor.sendAsStaff({ type: 'handoff', to: 'bot' }) },
    // The turn is part of the value, so that the button is made anew for each.
    (agent || actor.asUser) && working && { label: 'Stop answer', turnId, act: sending({ type: 'cancel', turnId }) },
    actor.asUser && !working && state === 'bot' && turnId && { label: 'Regenerate', act: sending({ type: 'regenerate' }) },
    may('ops') && open && { label: 'Reset', act: () => reset(actor) },
    open && { label: 'Close', act: () => close(actor) },
    operator && { label: 'Forget', tone: 'danger', act: () => forget(actor.send, 'session', 'It leaves the history, the summaries and the user’s memory.', { all: true }) },
  ].filter((action) => typeof action === 'object');
}

/** @param {Approval} approval @param {Actor} actor */
export function approvalCard({ callId, name, arguments: text, approver, deadline }, actor) {
  const decides = approver === 'user' ? actor.asUser : may('agent');
  const decide = approver === 'user' ? actor.send : actor.sendAsStaff;
  const deny = async () => {
    const answer = await ask({ title: 'Deny this call?', confirm: 'Deny', danger: true },
      field('Reason, which the model is told (optional)', h('input', { name: 'reason', maxlength: 1000, autocomplete: 'off' })));
    if (answer) await decide({ type: 'approve', callId, approved: false, reason: answer.reason });
  };
  return h('section', { class: 'approval', 'aria-label': 'Approval' },
    h('div', '',
      h('strong', '', 'The bot wants to run ', h('code', '', name)),
      h('pre', { tabindex: 0 }, marked(indented(text))),
      h('span', 'muted', `${approver === 'user' ? 'The user' : 'An agent'} must decide by ${dayAndClock(deadline)}.`)),
    decides && h('div', 'buttons', button('Deny', deny), button('Approve', () => decide({ type: 'approve', callId, approved: true }), { class: 'primary' })));
}
