// A chat as a made-up user, beside the inspector.

import { get } from './api.js';
import { conversationView } from './conversation.js';
import { field } from './dialogs.js';
import { fill, h, slot } from './dom.js';
import { playgroundPrefix } from './format.js';
import { freshId, send } from './live.js';
import { go, here, noWindow, replace, route } from './router.js';
import { button, resource } from './widgets.js';

const newUser = () => ({ user: playgroundPrefix + freshId(6), session: 'chat-1', ...noWindow });

/** @param {AbortSignal} signal @returns {View} */
export function playgroundScreen(signal) {
  const controls = h('div', 'controls');
  const body = h('div', 'open');
  const show = slot(body, signal);
  /** @type {Settings | undefined} */
  let settings;
  const { notice } = resource(signal, () => get('settings', { signal }), (/** @type {Settings} */ found) => {
    settings = found;
    fill(controls, controlsOf(settings, route().params));
  });
  return { element: h('div', 'playground', controls, notice, body), update(params) {
    const { user, session } = params;
    if (!user?.startsWith(playgroundPrefix) || !session) return replace(here(newUser()));
    if (settings) fill(controls, controlsOf(settings, params));
    show([user, session], (inner) => conversationView({ user, session }, inner, (command) => {
      const { role, locale, requestType } = route().params;
      return send(user, { ...command, requestType }, { path: 'playground/commands', query: { role, locale } });
    }), params);
  } };
}

/** @param {Settings} settings @param {Params} params */
function controlsOf({ auth, roles = {}, personas = {} }, { role = auth.defaultRole, locale = auth.defaultLocale, requestType = '' }) {
  /** @param {string} label @param {string[]} values @param {string} chosen @param {(value: string) => Params} change */
  function select(label, values, chosen, change) {
    const element = h('select', { 'data-focus': label, onchange: () => replace(here(change(element.value))) },
      [...new Set([...values, chosen])].map((value) => h('option', { value, selected: value === chosen }, value || 'default')));
    return field(label, element);
  }
  const requestTypes = Object.keys(roles[role]?.requestTypes ?? {});
  // A role that is not configured gets the persona of its own name.
  const names = [auth.defaultRole, ...Object.keys(roles), ...Object.keys(personas)];
  return [
    select('Role', names, role, (value) => ({ role: value, requestType: undefined })),
    requestTypes.length > 0 && select('Request type', ['', ...requestTypes], requestType, (value) => ({ requestType: value })),
    select('Locale', [auth.defaultLocale, 'id', 'en'], locale, (value) => ({ locale: value })),
    h('div', 'buttons',
      button('New session', () => go(here({ session: `chat-${freshId(2)}`, ...noWindow })), { title: 'The same user, with their memories' }),
      button('New user', () => go(here(newUser())))),
  ];
}
