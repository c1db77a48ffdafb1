// What users and models wrote. It is shown as plain text: no Markdown, no links, and no picture unless asked for.

import { h } from './dom.js';

const placeholder = /(\[[A-Z][A-Z0-9_]*_\d+\])/;

/** @param {string} text */
export const placeholdersIn = (text) => text.split(placeholder).filter((_, i) => i % 2 === 1);

/** @param {string} text */
export const marked = (text) => text.split(placeholder).map((piece, i) => (i % 2 ? h('mark', { title: 'A masked value' }, piece) : piece));

/** @param {Content | undefined} content @returns {Part[]} */
const partsOf = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content ?? []);

/** @param {Content | undefined} content */
export const textOf = (content) => partsOf(content).map((part) => part.text ?? '').join('\n');

/** @param {Content | undefined} content */
export const contentOf = (content) => partsOf(content).map((part) => {
  switch (part.type) {
    case 'text': return h('div', { class: 'text', dir: 'auto' }, marked(part.text ?? ''));
    case 'image_url': return picture(part.image_url?.url ?? '');
    case 'input_audio': return h('div', 'attachment', 'A recording');
    default: return h('div', 'attachment', 'A file', part.file?.filename && [': ', h('bdi', '', part.file.filename)]);
  }
});

/** Fetching a picture would tell its host who is reading, so that takes a click, and happens in another tab. @param {string} url */
function picture(url) {
  if (/^data:image\//i.test(url)) {
    const show = h('button', { type: 'button', class: 'link', onclick: () => show.replaceWith(h('img', { src: url, alt: 'The picture that was sent' })) }, 'Show picture');
    return h('div', 'attachment', show);
  }
  const address = /^https?:/i.test(url) && URL.canParse(url) && new URL(url);
  if (!address) return h('div', 'attachment', 'A picture');
  return h('div', 'attachment', h('a', { href: address.href, target: '_blank', rel: 'noopener noreferrer' }, `Open picture at ${address.host}`));
}
