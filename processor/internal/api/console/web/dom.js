// All elements are made here. Strings only ever become text nodes or attribute values.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes A function listens for the event of its name, less "on".
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Child} child @returns {(Node | string)[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === null || child === undefined || child === false || child === '') return [];
  return [typeof child === 'number' ? String(child) : child];
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes A string is the class.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), typeof attributes === 'string' ? { class: attributes || undefined } : attributes, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * Runs a change to a parent. If it replaces the control that has the focus, the new one with the same data-focus gets it.
 * @param {Element} parent @param {() => void} change
 */
function keepingFocus(parent, change) {
  const focused = document.activeElement;
  const name = parent.contains(focused) && focused?.getAttribute('data-focus');
  change();
  if (name && !focused?.isConnected) {
    /** @type {HTMLElement | null} */ (parent.querySelector(`[data-focus="${CSS.escape(name)}"]`))?.focus({ preventScroll: true });
  }
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  keepingFocus(parent, () => parent.replaceChildren(...nodes(children)));
}

/** @type {WeakMap<Element, string>} */
const madeFrom = new WeakMap();

/**
 * Gives a parent one child for each value. A child whose value is unchanged stays, with its selection and open details.
 * @template T
 * @param {Element} parent @param {T[]} values @param {(value: T) => Element} make
 */
export function sync(parent, values, make) {
  const old = new Map([...parent.children].map((child) => [madeFrom.get(child), child]));
  const wanted = values.map((value) => {
    const key = JSON.stringify(value);
    const child = old.get(key) ?? make(value);
    old.delete(key);
    madeFrom.set(child, key);
    return child;
  });
  keepingFocus(parent, () => {
    const kept = new Set(wanted);
    for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
    let next = parent.firstElementChild;
    for (const child of wanted) {
      if (child === next) next = child.nextElementSibling;
      else parent.insertBefore(child, next);
    }
  });
}

/**
 * Shows one view at a time in a parent, and makes a new one only when the key changes.
 * @param {Element} parent @param {AbortSignal} outer
 */
export function slot(parent, outer) {
  /** @type {{key: string, view: View, stop: AbortController} | undefined} */
  let current;
  outer.addEventListener('abort', () => current?.stop.abort());
  return (/** @type {unknown} */ identity, /** @type {(signal: AbortSignal) => View} */ make, /** @type {Params} */ params = {}) => {
    const key = JSON.stringify(identity);
    if (current?.key !== key) {
      current?.stop.abort();
      const stop = new AbortController();
      current = { key, stop, view: make(stop.signal) };
      fill(parent, current.view.element);
    }
    current.view.update?.(params);
  };
}

/** Marks the link or button that has a data-focus as the current one. @param {Element} parent @param {string | undefined} name */
export function markCurrent(parent, name) {
  for (const control of parent.querySelectorAll('[data-focus]')) {
    if (control.getAttribute('data-focus') === name) control.setAttribute('aria-current', 'true');
    else control.removeAttribute('aria-current');
  }
}

/** Calls work now and then, by default only while the page is visible. @param {number} seconds @param {AbortSignal} signal @param {() => unknown} work */
export function every(seconds, signal, work, { alsoHidden = false } = {}) {
  const timer = setInterval(() => (alsoHidden || !document.hidden) && work(), seconds * 1000);
  signal.addEventListener('abort', () => clearInterval(timer));
}
