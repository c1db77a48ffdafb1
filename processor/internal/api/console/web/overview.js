// How the installation is doing.

import { get } from './api.js';
import { chart } from './charts.js';
import { every, fill, h, markCurrent, slot, sync } from './dom.js';
import { bytes, count, duration, number } from './format.js';
import { here } from './router.js';
import { badge, button, card, resource, table } from './widgets.js';

const spans = ['5', '15', '60'];
const refreshSeconds = { activity: 10, status: 30 };
const levels = ['problem', 'warning', 'note', 'ok'];

/** @param {AbortSignal} signal @returns {View} */
export function overviewScreen(signal) {
  const tabs = h('nav', { class: 'tabs', 'aria-label': 'Time span' });
  const workers = h('span', 'badges');
  const charts = h('div');
  const showCharts = slot(charts, signal);
  const element = h('div', 'scroll', h('div', 'page',
    h('div', 'page-title', h('div', 'heading', h('h1', '', 'Overview'), workers), tabs), charts,
    h('div', 'columns', h('div', 'stack', doctorCard(signal)), h('div', 'stack', statusCard(signal), settingsCard(signal)))));
  return { element, update(params) {
    const minutes = spans.find((span) => span === params.minutes) ?? '15';
    fill(tabs, spans.map((span) => h('a', { href: here({ minutes: span }), 'data-focus': span }, `${span} min`)));
    markCurrent(tabs, minutes);
    showCharts(minutes, (inner) => ({ element: activityCharts(minutes, workers, inner) }));
  } };
}

/** @param {string} minutes @param {HTMLElement} workers @param {AbortSignal} signal */
function activityCharts(minutes, workers, signal) {
  const body = h('div', 'stack');
  const { notice, refresh } = resource(signal, () => get('activity', { signal, query: { minutes } }), (/** @type {Activity} */ activity) => {
    fill(workers, activity.workerPresent ? badge('Workers are there', 'ok') : badge('No worker is running', 'problem'));
    fill(body,
      activity.missing.length > 0 && h('p', 'callout warning', `These instances did not answer, and are not counted: ${activity.missing.join(', ')}`),
      h('div', 'charts',
        chart('Traffic', activity, number, [{ measure: 'commands', label: 'commands', tone: 'pale' }, { measure: 'replies', label: 'replies', tone: 'strong' }]),
        chart('Processing latency', activity, duration, [{ measure: 'latencyP50', label: 'median', tone: 'strong' }, { measure: 'latencyP99', label: 'p99', tone: 'pale' }]),
        chart('Failures', activity, number, [{ measure: 'failed', label: 'failed', tone: 'bad' }, { measure: 'rejected', label: 'rejected', tone: 'poor' }]),
        chart('Lag', activity, number, [{ measure: 'lag', label: 'commands waiting, at most', tone: 'strong' }])));
  });
  every(refreshSeconds.activity, signal, refresh);
  return h('div', '', notice, body);
}

/** @param {AbortSignal} signal */
function doctorCard(signal) {
  const list = h('ul', 'entries');
  const { notice, refresh } = resource(signal, () => get('doctor', { signal }), (/** @type {Page<Finding>} */ { data }) => {
    const several = new Set(data.map((finding) => finding.instance).filter(Boolean)).size > 1;
    fill(list, data.sort((a, b) => levels.indexOf(a.level) - levels.indexOf(b.level)).map((finding) => h('li', 'finding',
      badge(finding.level, finding.level),
      h('div', '', h('strong', '', finding.check), several && finding.instance && h('span', 'muted', ` on ${finding.instance}`),
        h('div', '', finding.message), finding.advice && h('div', 'muted', finding.advice)))));
  }, { waiting: 'Checking…', once: true });
  return card('Doctor', notice, list, h('div', '', button('Check again', () => refresh())));
}

/** @param {Partition} p */
function partitionCell(p) {
  const trouble = [!p.owner && 'no owner', p.setAside && `${p.setAside} quarantined`, p.held && `${p.held} held`].filter(Boolean).join(', ');
  return h('li', { class: trouble ? 'problem' : p.lag ? 'warning' : 'ok', title: `${p.owner || 'No owner'}: ${count(p.users, 'user')}, lag ${p.lag}` },
    h('strong', '', p.partition), h('span', '', trouble || `lag ${number(p.lag)}`));
}

/** @param {AbortSignal} signal */
function statusCard(signal) {
  const body = h('div', 'stack');
  const { notice, refresh } = resource(signal, () => get('status', { signal }), (/** @type {Installation} */ { instances, partitions, streams }) => {
    const ofInstance = (/** @type {string} */ name) => {
      const own = partitions.filter((p) => p.owner === name);
      return [name, number(own.length), number(own.reduce((sum, p) => sum + p.users, 0)), number(own.reduce((sum, p) => sum + p.lag, 0))];
    };
    fill(body,
      h('ul', 'partitions', partitions.map(partitionCell)),
      table(['Instance', 'Partitions', 'Users', 'Lag'], instances.map(ofInstance)),
      table(['Stream', 'Messages', 'Size'], streams.map((s) => [s.name, number(s.messages), bytes(s.bytes)])));
  });
  every(refreshSeconds.status, signal, refresh);
  return card('Partitions', notice, body);
}

/** @param {AbortSignal} signal */
function settingsCard(signal) {
  const body = h('div');
  const { notice } = resource(signal, () => get('settings', { signal }), (/** @type {object} */ settings) => {
    sync(body, Object.entries(settings), ([name, value]) =>
      h('details', 'part', h('summary', '', h('code', '', name)), h('pre', { tabindex: 0 }, JSON.stringify(value, null, 2))));
  });
  return card('Settings in force', notice, body, h('p', 'muted', 'Issuers, MCP servers and URLs are left out, since they can hold credentials.'));
}
