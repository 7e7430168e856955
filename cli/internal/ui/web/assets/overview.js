// @ts-check
// The list of all objects, trouble first.
import { empty, h } from './dom.js';
import { filterBar, whyNothing } from './filters.js';
import { ago, badge, keyOf, linkTo, revision, shorten, status } from './format.js';

/** @typedef {import('./types.js').Summary} Summary */

/** @param {Summary} summary */
function row(summary) {
  const message = summary.suspension ?? (summary.state === 'Waiting' ? `Plan ${summary.planID} waits for approval` : summary.message ?? '');
  const unfinished = summary.phase && summary.phase !== 'Succeeded' && summary.phase !== 'AwaitingApproval';
  return h('a', { class: 'row', href: linkTo(summary), 'data-key': keyOf(summary), 'data-step': true },
    h('span', {}, badge(summary.state)),
    h('span', {}, h('strong', {}, summary.name), h('small', {}, `${summary.kind} · ${summary.namespace}`)),
    h('span', {}, status(summary.sync)), h('span', {}, status(summary.health)), h('span', {}, revision(summary.revision)),
    h('span', { class: 'message', title: message }, unfinished && `[${summary.phase}] `, shorten(message)), ago(summary.since ?? summary.created));
}

/** Puts rows into a list while touching as few as it can. @param {HTMLElement} list @param {HTMLElement[]} rows */
function arrange(list, rows) {
  const focused = list.contains(document.activeElement) && document.activeElement?.getAttribute('data-key');
  const wanted = new Set(/** @type {Element[]} */ (rows));
  for (const child of [...list.children]) if (!wanted.has(child)) child.remove();
  let next = list.firstElementChild;
  for (const element of rows) {
    if (element === next) next = element.nextElementSibling;
    else list.insertBefore(element, next);
  }
  if (focused) rows.find((element) => element.dataset.key === focused)?.focus({ preventScroll: true });
}

/** @returns {import('./types.js').Page} */
export function overviewPage() {
  /** @type {WeakMap<Summary, HTMLElement>} */
  const drawn = new WeakMap();
  /** @param {Summary} summary */
  const rowFor = (summary) => {
    const element = drawn.get(summary) ?? row(summary);
    drawn.set(summary, element);
    return element;
  };
  const filters = filterBar(refresh);
  const list = h('div', { id: 'rows' });
  function refresh() {
    const shown = filters.apply();
    arrange(list, shown.length ? shown.map(rowFor) : [empty(whyNothing())]);
  }
  const headings = ['State', 'Name', 'Sync', 'Health', 'Revision', 'Status', 'Since'].map((text) => h('span', {}, text));
  const table = h('section', { class: 'card' }, h('div', { class: 'row headings', 'aria-hidden': 'true' }, ...headings), list);
  return { title: 'Overview', element: h('div', { class: 'stack' }, filters.element, table), refresh };
}
