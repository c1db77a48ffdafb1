import { ask } from './dialogs.js';
import { h } from './dom.js';
import { facts } from './widgets.js';

/** @param {string} selector */
const visible = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]).filter((element) => element.offsetParent);

/** @param {number} step */
function openNeighbour(step) {
  const rows = visible('a.row');
  const next = rows[rows.findIndex((row) => row.ariaCurrent) + step];
  next?.focus();
  next?.click();
}

/** @type {Map<string, [string, () => unknown]>} */
const shortcuts = new Map([
  ['/', ['Search', () => visible('input[type=search]')[0]?.focus()]],
  ['j', ['Open the next session', () => openNeighbour(1)]],
  ['k', ['Open the previous session', () => openNeighbour(-1)]],
  ['r', ['Write a reply', () => visible('textarea')[0]?.focus()]],
  ['i', ['Inspect the latest answer', () => visible('.inspect').at(-1)?.click()]],
  ['Escape', ['Leave a field, or close the side panel', () => visible('.close-panel')[0]?.click()]],
  ['?', ['Show this list', showShortcuts]],
]);

export function showShortcuts() {
  ask({ title: 'Keyboard shortcuts' },
    facts([...shortcuts].map(([key, [what]]) => [key, what])),
    h('p', 'muted', 'In a message, Enter sends and Shift+Enter starts a new line.'));
}

/** @param {AbortSignal} signal */
export function listenToKeys(signal) {
  addEventListener('keydown', (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog')) return;
    if (target.matches('input, textarea, select')) {
      if (event.key === 'Escape') target.blur();
      return;
    }
    const shortcut = shortcuts.get(event.key);
    if (!shortcut) return;
    event.preventDefault();
    shortcut[1]();
  }, { signal });
}
