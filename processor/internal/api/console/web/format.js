import { h } from './dom.js';

export const playgroundPrefix = 'turnfold-playground:';

/** @param {number} n */
export const number = (n) => n.toLocaleString('en', { maximumFractionDigits: 1 });

/** @param {number} n @param {string} one @param {string} many */
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${number(ms < 10 ? ms : Math.round(ms))} ms`;
  return ms < 120_000 ? `${number(ms / 1000)} s` : `${number(Math.round(ms / 60_000))} min`;
}

/** @param {number} n */
export const bytes = (n) => (n < 1 << 20 ? `${number(n / 1024)} KiB` : `${number(n / (1 << 20))} MiB`);

/** @param {string} time */
export const clock = (time) => new Date(time).toLocaleTimeString(undefined, { hour: '2-digit', minute: '2-digit' });

/** @param {string} time */
export const day = (time) => new Date(time).toLocaleDateString(undefined, { day: 'numeric', month: 'short', year: 'numeric' });

/** @param {string} time */
export const dayAndClock = (time) => `${day(time)}, ${clock(time)}`;

/** How long ago, in a few letters. @param {string} time */
export function age(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return 'now';
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} d`;
}

/** @param {string} time @param {string} text */
export const timeOf = (time, text = clock(time)) => h('time', { datetime: time, title: new Date(time).toLocaleString() }, text);

/**
 * Indents JSON without reading it into values, which would round a long number and drop a repeated name.
 * Other text is returned as it is.
 * @param {string} text
 */
export function indented(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const newLine = () => `\n${'  '.repeat(Math.min(depth, 16))}`;
  return text.replace(/"(?:[^"\\]+|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (token === '{' || token === '[' || token === ',') return token + newLine();
    if (token === '}' || token === ']') return newLine() + token;
    return token === ':' ? ': ' : token.trim();
  });
}
