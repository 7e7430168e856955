// @ts-check
// How names, states, revisions and times are shown.
import { h } from './dom.js';

/** @typedef {import('./types.js').Ref} Ref */

/** The states, trouble first. @type {import('./types.js').State[]} */
export const states = ['Failing', 'Waiting', 'Progressing', 'Suspended', 'Ready'];

const tones = new Map(Object.entries({
  bad: ['Failing', 'Degraded', 'Missing', 'Failed', 'failed', 'Delete'],
  warn: ['Waiting', 'OutOfSync', 'Warning', 'AwaitingApproval', 'RollingBack', 'RolledBack', 'Change', 'Recreate'],
  busy: ['Progressing', 'PreSync', 'Applying', 'Verifying', 'Pruning'],
  good: ['Ready', 'Synced', 'Healthy', 'Succeeded', 'deployed', 'Create'],
}).flatMap(([tone, words]) => words.map((word) => /** @type {[string, string]} */ ([word, tone]))));

/** The CSS class that colours a word. @param {string} word */
export const toneOf = (word) => tones.get(word) ?? 'idle';

/** @param {string} word */
export const labelOf = (word) => (word === 'Waiting' ? 'Plan waiting' : word);

/** @param {string} word */
export const badge = (word) => h('span', { class: `badge ${toneOf(word)}` }, labelOf(word));

/** @param {string | undefined} word */
export const status = (word) => (word ? h('span', { class: `status ${toneOf(word)}` }, word) : h('span', { class: 'muted' }, '–'));

/** @param {Ref} ref */
export const keyOf = (ref) => [ref.kind, ref.namespace ?? '', ref.name].map(encodeURIComponent).join('/');

/** @param {Ref} ref */
export const linkTo = (ref) => `#/${keyOf(ref)}`;

/** Cuts the hashes in a text to seven digits. @param {string} text */
export const shorten = (text) => text.replace(/sha(?:1|256):([0-9a-f]{7})[0-9a-f]{33,57}/g, '$1');

/** @param {string | undefined} text */
export const revision = (text) => (text ? h('code', { title: text }, shorten(text)) : status(undefined));

/** @param {string} time */
function since(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}

/** @param {string} time */
export const ago = (time) => h('time', { datetime: time, title: time }, since(time));

/** Brings every time on the page up to date. */
export function refreshTimes() {
  for (const element of document.querySelectorAll('time')) element.textContent = since(element.dateTime);
}
