import { h } from './dom.js';

/** @param {string} message @param {'ok' | 'problem'} level */
export function toast(message, level = 'ok') {
  const element = h('p', `toast ${level}`, message);
  document.getElementById('toasts')?.append(element);
  setTimeout(() => element.remove(), level === 'ok' ? 4000 : 10_000);
}

/**
 * Asks in a modal dialog. It gives the form's fields, or undefined if the person declines.
 * @param {{title: string, confirm?: string, danger?: boolean}} question Without confirm, the dialog only informs.
 * @param {Child[]} body
 * @returns {Promise<Params | undefined>}
 */
export function ask({ title, confirm, danger }, ...body) {
  return new Promise((resolve) => {
    const form = h('form', {
      onsubmit: (/** @type {SubmitEvent} */ event) => {
        event.preventDefault();
        resolve(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)])));
        dialog.close();
      },
    }, h('h2', { id: 'dialog-title' }, title), body, h('div', 'buttons',
      h('button', { type: 'button', onclick: () => dialog.close() }, confirm ? 'Cancel' : 'Close'),
      confirm && h('button', danger ? 'danger solid' : 'primary', confirm)));
    const dialog = h('dialog', { 'aria-labelledby': 'dialog-title', onclose: () => { dialog.remove(); resolve(undefined); } }, form);
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** A dialog is about the screen on which it opened. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close();
}

/** @param {string} name @param {string} value @param {string} label @param {string} detail @param {boolean} checked */
export const choice = (name, value, label, detail, checked = false) =>
  h('label', 'choice', h('input', { type: 'radio', name, value, checked }), h('span', '', h('strong', '', label), h('span', 'muted', detail)));

/** @param {Child} label @param {HTMLElement} control */
export const field = (label, control) => h('label', 'field', h('span', '', label), control);
