// @ts-check
// The state tiles, search box and menus that the overview and the graph share.
import { h, show } from './dom.js';
import { labelOf, states, toneOf } from './format.js';
import { objects, troubleFirst } from './objects.js';

/** It outlives a page, so that going back finds the list as it was left. */
const chosen = { search: '', state: '', kind: '', namespace: '' };

/** @param {import('./types.js').Summary} summary @param {string[]} words */
function matches(summary, words) {
  if ((chosen.kind && summary.kind !== chosen.kind) || (chosen.namespace && summary.namespace !== chosen.namespace)) return false;
  const text = [summary.kind, `${summary.namespace}/${summary.name}`, summary.state, summary.sync, summary.health, summary.phase,
    summary.revision, summary.message, summary.suspension].join(' ').toLowerCase();
  return words.every((word) => text.includes(word));
}

/** @param {'kind' | 'namespace'} field @param {() => void} changed */
function menu(field, changed) {
  const element = h('select', { 'aria-label': `Filter by ${field}`, change: () => { chosen[field] = element.value; changed(); } });
  const refresh = () => {
    const values = [...new Set([chosen[field], ...[...objects.values()].map((summary) => summary[field])])].filter(Boolean).sort();
    show(element, values, () => [h('option', { value: '' }, `All ${field}s`), ...values.map((value) => h('option', { value }, value))]);
    element.value = chosen[field];
  };
  return { element, refresh };
}

/** @param {import('./types.js').State} state @param {number} count @param {() => void} changed */
function tile(state, count, changed) {
  return h('button', {
    class: `tile ${count ? toneOf(state) : 'idle none'}`, 'data-key': state, 'aria-pressed': String(chosen.state === state),
    click: () => { chosen.state = chosen.state === state ? '' : state; changed(); },
  }, h('span', { class: 'status' }, labelOf(state)), h('strong', {}, String(count)));
}

/** @param {() => void} changed is called when the person has changed a filter. */
export function filterBar(changed) {
  const tiles = h('div', { class: 'tiles', role: 'group', 'aria-label': 'Filter by state' });
  const search = h('input', {
    type: 'search', id: 'search', value: chosen.search, placeholder: 'Search names, revisions and messages  ( / )', 'aria-label': 'Search',
    input: () => { chosen.search = search.value; changed(); },
  });
  const menus = [menu('kind', changed), menu('namespace', changed)];
  const total = h('span', { class: 'muted', id: 'total' });
  return {
    element: h('div', { class: 'stack' }, tiles, h('div', { class: 'filters' }, search, ...menus.map((m) => m.element), total)),
    /** Brings the controls up to date, and returns what they let through, trouble first. */
    apply() {
      const words = chosen.search.toLowerCase().split(/\s+/);
      const found = [...objects.values()].filter((summary) => matches(summary, words));
      const counts = states.map((state) => found.filter((summary) => summary.state === state).length);
      show(tiles, [counts, chosen.state], () => states.map((state, i) => tile(state, counts[i], changed)));
      menus.forEach((m) => m.refresh());
      const shown = found.filter((summary) => !chosen.state || summary.state === chosen.state);
      total.textContent = `${shown.length} of ${objects.size}`;
      return shown.sort(troubleFirst);
    },
  };
}

/** Says why nothing is shown. */
export const whyNothing = () => (objects.size ? 'Nothing matches these filters.' : 'There are no Fairlead objects yet. They appear here as they are created.');
