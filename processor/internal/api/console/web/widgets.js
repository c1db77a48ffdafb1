// Small parts that several screens share.

import { ApiError, messageOf } from './api.js';
import { toast } from './dialogs.js';
import { fill, h } from './dom.js';
import { on } from './live.js';

/** @param {string} text @param {string} tone */
export const badge = (text, tone = '') => h('span', `badge ${tone}`, text);

/** @param {State} state @param {Status} [status] */
export function stateBadges(state, status) {
  const approvers = status?.approvals?.map((a) => a.approver) ?? [];
  return [
    approvers.length > 0 && (approvers.includes('agent') ? badge('Needs approval', 'warning') : badge('Awaits the user’s approval')),
    state === 'waiting' && badge('Wants a person', 'warning'),
    state === 'human' && badge('With a person', 'note'),
    state === 'bot' && status && approvers.length === 0 && (status.open ? badge('Bot', 'ok') : badge('Closed')),
  ];
}

/** @param {string} title @param {Child} [detail] */
export const empty = (title, detail) => h('div', 'empty', h('strong', '', title), detail && h('p', '', detail));

/** @param {[string, Child][]} rows A row without a value is left out. */
export const facts = (rows) => h('dl', 'facts', rows.map(([name, value]) => (value || value === 0) && [h('dt', '', name), h('dd', '', value)]));

/** @param {string[]} heads @param {Child[][]} rows */
export const table = (heads, rows) => h('div', 'scroll-x', h('table', '',
  h('thead', '', h('tr', '', heads.map((head) => h('th', { scope: 'col' }, head)))),
  h('tbody', '', rows.map((row) => h('tr', '', row.map((cell) => h('td', '', cell)))))));

/** @param {string} title @param {Child[]} body */
export const card = (title, ...body) => h('section', { class: 'card', 'aria-label': title }, h('h2', '', title), body);

/**
 * A button that ignores clicks while its work goes on, and shows the work's error.
 * @param {string} label @param {() => unknown} work @param {import('./dom.js').Attributes} attributes
 */
export function button(label, work, attributes = {}) {
  const element = h('button', { type: 'button', 'data-focus': label, ...attributes, onclick: async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = 'true';
    try {
      await work();
    } catch (error) {
      toast(messageOf(error), 'problem');
    }
    element.ariaBusy = null;
  } }, label);
  return element;
}

/** A search box that reports its text after a pause in the typing. @param {string} label @param {(text: string) => void} search */
export function searchBox(label, search) {
  let pause = 0;
  const input = h('input', { type: 'search', placeholder: label, 'aria-label': label, maxlength: 256, oninput: () => {
    clearTimeout(pause);
    pause = setTimeout(() => input.isConnected && search(input.value.trim()), 250);
  } });
  return input;
}

/** @param {Blob} blob @param {string} name */
export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The least time between two reads of one thing, however fast it changes. */
const paceMs = 200;

/**
 * Reads something now, and again after each lost connection. The notice is for the caller to place: it shows
 * the wait and any error. What was shown stays through an error. Reads never overlap.
 * @template T
 * @param {AbortSignal} signal @param {() => Promise<T>} read @param {(value: T) => void} show
 * @param {{waiting?: string, once?: boolean}} options With once, a read that succeeded is not repeated after a lost connection.
 */
export function resource(signal, read, show, { waiting = 'Loading…', once = false } = {}) {
  const notice = h('div', 'notice', h('p', 'loading', waiting));
  let reading = false;
  let stale = false;
  let failed = false;
  async function refresh() {
    stale = true;
    if (reading) return;
    reading = true;
    while (stale && !signal.aborted) {
      stale = false;
      try {
        const value = await read();
        if (signal.aborted) break;
        fill(notice);
        failed = false;
        show(value);
      } catch (error) {
        if (!(error instanceof ApiError) && !signal.aborted) console.error(error);
        failed = true;
        fill(notice, h('div', { class: 'callout problem', role: 'alert' }, h('span', '', messageOf(error)), button('Try again', refresh)));
      }
      if (stale) await new Promise((resume) => setTimeout(resume, paceMs));
    }
    reading = false;
  }
  on('ready', signal, () => (failed || !once) && refresh());
  queueMicrotask(refresh); // once the caller has made what read and show use
  return { notice, refresh };
}
