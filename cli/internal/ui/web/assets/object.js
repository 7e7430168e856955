// @ts-check
// The page of one object.
import { actionButtons } from './actions.js';
import { follow } from './api.js';
import { card, empty, h, show } from './dom.js';
import { badge, keyOf, linkTo, revision, shorten, status, toneOf } from './format.js';
import { drawGraph } from './graph.js';
import { withDependants } from './layout.js';
import { isApp } from './objects.js';
import { planCard } from './plan.js';
import { conditionsCard, eventsCard, historyCard, releasesCard } from './timeline.js';
import { treeCard } from './tree.js';

/** @typedef {import('./types.js').Summary} Summary */

/** @param {string} name @param {import('./dom.js').Child} value */
const fact = (name, value) => value && h('div', {}, h('dt', {}, name), h('dd', { id: name.toLowerCase() }, value));

/** @param {Summary} summary */
function facts(summary) {
  const message = summary.suspension ? `Suspended: ${summary.suspension}` : summary.message;
  return [
    h('dl', { class: 'card facts' },
      fact('Sync', isApp(summary) && status(summary.sync)), fact('Health', isApp(summary) && status(summary.health)),
      fact('Phase', summary.phase && status(summary.phase)), fact('Revision', revision(summary.revision)),
      fact('Source', summary.source && h('a', { href: linkTo(summary.source), 'data-key': 'source' }, `${summary.source.kind}/${summary.source.name}`)),
      ...(summary.otherSources ?? []).map((ref, i) => fact(`Source ${i + 2}`, h('a', { href: linkTo(ref), 'data-key': `source ${i}` }, `${ref.kind}/${ref.name}`))),
      fact('Path', summary.path && h('code', {}, summary.path))),
    message && summary.state !== 'Ready' && summary.state !== 'Waiting' && h('p', { class: `notice ${toneOf(summary.state)}`, id: 'message' }, shorten(message)),
  ];
}

/** @param {import('./types.js').Ref} ref @returns {import('./types.js').Page} */
export function objectPage(ref) {
  const part = () => h('div', { class: 'part' });
  const [state, problems, head, plan, tree, conditions, history, releases, events] = Array.from({ length: 9 }, part);
  const buttons = h('div', { class: 'buttons end' });
  const graph = h('div', { class: 'graph near' });
  const opened = new Map();
  const body = h('div', { class: 'stack', hidden: true }, head, card('Dependencies', graph),
    h('div', { class: 'columns' }, h('div', { class: 'stack' }, plan, tree, conditions), h('div', { class: 'stack' }, history, releases, events)));

  /** @param {import('./types.js').Detail} detail */
  function receive(detail) {
    const { summary } = detail;
    body.hidden = !summary;
    show(problems, detail.problems, () => (detail.problems ?? []).map((text) => h('p', { class: 'notice bad', role: 'alert' }, text)));
    show(state, summary?.state, () => [summary && badge(summary.state)]);
    show(buttons, [summary?.name, summary?.suspension, summary?.planObstacle, detail.plan], () => (summary ? actionButtons(summary, detail.plan) : []));
    if (!summary) return;
    show(head, summary, () => facts(summary));
    show(plan, detail.plan, () => [detail.plan && planCard(ref, detail.plan)]);
    show(tree, detail.resources, () => [isApp(ref) && treeCard(detail.resources ?? [], opened)]);
    show(conditions, detail.conditions, () => [conditionsCard(detail.conditions ?? [])]);
    show(history, detail.changes, () => [isApp(ref) && historyCard(detail.changes ?? [])]);
    show(releases, detail.releases, () => [detail.releases && releasesCard(detail.releases)]);
    show(events, detail.events, () => [eventsCard(detail.events ?? [])]);
  }

  problems.append(empty('Loading…'));
  const title = h('div', { class: 'title' },
    h('div', {}, h('small', {}, `${ref.kind} · ${ref.namespace}`), h('div', { class: 'line' }, h('h1', {}, ref.name), state)), buttons);
  return {
    title: ref.name, element: h('div', { class: 'stack' }, title, problems, body),
    refresh: () => drawGraph(graph, withDependants(ref), keyOf(ref)),
    close: follow(`objects/${keyOf(ref)}`, receive, () => receive({ problems: [`${ref.kind} ${ref.name} cannot be loaded.`] })),
  };
}
