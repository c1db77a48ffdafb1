// All that a screen shows is named in the address's fragment, which no server or proxy sees.

import { queryOf } from './api.js';

/** @returns {{screen: string, params: Params}} */
export function route() {
  const [, screen = '', query = ''] = /^#\/(\w*)\??(.*)$/.exec(location.hash) ?? [];
  return { screen: screen || 'inbox', params: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} screen @param {Params} params */
export const link = (screen, params = {}) => `#/${screen}${queryOf(params)}`;

/** The present address with some parameters changed. @param {Params} changes */
export function here(changes) {
  const { screen, params } = route();
  return link(screen, { ...params, ...changes });
}

/** The parameters that open the inspector, unset. */
export const noWindow = { cause: undefined, turn: undefined, until: undefined, panel: undefined };

/** A session in the inbox, whose list stays as it is. @param {Place} place */
export const sessionLink = (place) => (route().screen === 'inbox' ? here({ ...place, ...noWindow }) : link('inbox', { queue: 'recent', ...place }));

/** @param {string} address */
export const go = (address) => location.assign(address);

/** Goes to an address that the back button will skip. @param {string} address */
export const replace = (address) => location.replace(address);
