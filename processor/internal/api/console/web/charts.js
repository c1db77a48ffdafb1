import { fill, h, svg } from './dom.js';

const size = { width: 300, height: 80 };

/** The next round number up, for the top of an axis. @param {number} most */
function roundUp(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= most) ?? 10);
}

/**
 * A bar for each step, where later measures are drawn over earlier ones. The legend has the totals, or the step under the pointer.
 * @param {string} title @param {Activity} activity @param {(value: number) => string} format
 * @param {{measure: Measure, label: string, tone: string}[]} series
 */
export function chart(title, { points, total, stepSeconds }, format, series) {
  const top = roundUp(Math.max(...series.flatMap(({ measure }) => points.map((point) => point[measure]))));
  const step = size.width / points.length;
  const legend = h('ul', 'legend');
  const when = h('span', 'muted');
  const describe = (/** @type {Point} */ point) => {
    fill(legend, series.map(({ measure, label, tone }) => h('li', '', h('i', tone), h('strong', '', format(point[measure])), h('span', 'muted', label))));
    fill(when, point !== total && `${new Date(point.start).toLocaleTimeString()}, for ${stepSeconds} s`);
  };
  describe(total);
  const bars = points.map((point, i) => svg('g', { onpointerenter: () => describe(point) },
    svg('rect', { class: 'hover', x: i * step, width: step, height: size.height }),
    series.filter(({ measure }) => point[measure] > 0).sort((a, b) => point[b.measure] - point[a.measure]).map(({ measure, tone }) => {
      const height = Math.max(1, size.height * point[measure] / top);
      return svg('rect', { class: tone, x: i * step + 0.5, width: step - 1, y: size.height - height, height });
    })));
  return h('section', { class: 'card chart', 'aria-label': title },
    h('div', 'line', h('h2', '', title), when), legend,
    h('span', 'axis', format(top)),
    svg('svg', { viewBox: `0 0 ${size.width} ${size.height}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': `${title} over time`, onpointerleave: () => describe(total) }, bars),
    h('div', 'line axis', h('span', '', `${points.length * stepSeconds / 60} min ago`), h('span', '', 'now')));
}
