import { hasStatus, me, messageOf } from './api.js';
import { fill, h } from './dom.js';
import { freshId } from './live.js';

/**
 * Unsent text, by writer and session. It outlasts a visit to another session and a new sign-in, and is stored nowhere.
 * Its id stays the same until the text changes, so a message that is sent again after a lost answer arrives once.
 * @type {Map<string, {id: string, text: string}>}
 */
const drafts = new Map();

/** @param {import('./conversation.js').Actor} actor @param {() => void} sending */
export function composer(actor, sending) {
  const key = JSON.stringify([me.subject, actor.place, actor.asUser]);
  const nameKey = `turnfold-name ${me.subject}`;
  const label = actor.asUser ? 'Message as the user' : 'Reply to the user';
  const problem = h('div', { role: 'alert' });
  const keep = () => drafts.set(key, { id: `console-${freshId()}`, text: text.value });
  const text = h('textarea', { rows: 2, 'aria-label': label, placeholder: `${label}…`, dir: 'auto', oninput: () => { keep(); },
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      form.requestSubmit();
    } }, drafts.get(key)?.text);
  const name = h('input', {
    value: localStorage.getItem(nameKey) ?? me.subject.replace(/@.*/, ''), required: true, maxlength: 60, size: 12,
    oninput: () => localStorage.setItem(nameKey, name.value),
  });

  async function submit(/** @type {SubmitEvent} */ event) {
    event.preventDefault();
    const draft = drafts.get(key);
    if (!draft?.text.trim()) return;
    drafts.delete(key);
    text.value = '';
    fill(problem);
    sending();
    const speaker = actor.asUser ? { role: 'user' } : { role: 'assistant', human: true, name: name.value.trim() };
    try {
      await actor.send({ type: 'turn', id: draft.id, content: draft.text, ...speaker });
    } catch (error) {
      const typedSince = text.value;
      text.value = [draft.text, typedSince].filter(Boolean).join('\n');
      // A rejected command has used its id up.
      if (typedSince || hasStatus(error, 409)) keep();
      else drafts.set(key, draft);
      fill(problem, h('p', 'callout problem', `Not sent. ${messageOf(error)}`));
    }
  }

  const form = h('form', { class: 'composer', onsubmit: submit }, problem, text,
    h('div', 'buttons', !actor.asUser && h('label', 'muted', 'Signed as ', name), h('button', 'primary', 'Send')));
  return form;
}
