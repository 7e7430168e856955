// @ts-check
// Shows a plan as a diff.
import { wholePlan } from './api.js';
import { toast } from './dialog.js';
import { h } from './dom.js';
import { badge, revision, toneOf } from './format.js';

/** @typedef {import('./types.js').Plan} Plan */

/** @param {Plan} plan */
export const countsOf = (plan) => h('span', { class: 'counts' }, ...['Create', 'Change', 'Recreate', 'Delete'].map((action) => {
  const count = plan.counts[action.toLowerCase()];
  return count > 0 && h('span', { class: toneOf(action) }, `${count} to ${action.toLowerCase()}`);
}));

/** @param {string} line is one line of a unified diff. */
function diffLine(line) {
  if (line.startsWith('@@')) return h('div', { class: 'path' }, line.replace(/^@@.*?@@ ?/, '') || '…');
  if (line.startsWith('-')) return h('del', { class: 'bad' }, line.slice(1));
  return line.startsWith('+') ? h('ins', { class: 'good' }, line.slice(1)) : h('div', {}, line.slice(1));
}

/** @param {string} text is a unified diff. */
function diff(text) {
  const element = h('div', { class: 'diff' });
  // The first heading says nothing if the change is at the top. Lines are appended one by one, as there can be too many for one call.
  for (const line of text.replace(/^@@.*@@\n/, '').split('\n')) if (line) element.append(diffLine(line));
  return element;
}

/** @param {import('./types.js').PlannedObject} object */
function planned(object) {
  return h('li', {},
    h('div', { class: 'line' }, badge(object.action), h('span', { class: 'muted' }, object.kind), h('strong', {}, object.name),
      h('span', { class: 'muted end' }, object.via ? `with ${object.via}` : object.namespace)),
    object.problem && h('p', { class: 'notice bad' }, object.problem),
    object.note && h('p', { class: 'line muted' }, object.note),
    object.unifiedDiff && diff(object.unifiedDiff),
    Boolean(object.omittedLines) && h('p', { class: 'empty' }, `${object.omittedLines} more lines.`));
}

/** @param {import('./types.js').Ref} ref @param {Plan} plan @returns {HTMLElement} */
export function planCard(ref, plan) {
  const listed = plan.objects ?? [];
  const unlisted = Object.values(plan.counts).reduce((sum, count) => sum + count, 0) - listed.length;
  const showAll = () => wholePlan(ref, plan.id).then((whole) => element.replaceWith(planCard(ref, whole)), (error) => toast('bad', error.message));
  const element = h('section', { class: 'card plan', id: 'plan' },
    h('h2', {}, plan.approved ? 'Approved plan' : 'Waiting plan', h('code', { id: 'plan-id' }, plan.id), countsOf(plan)),
    h('p', { class: 'line muted' }, h('span', {}, plan.reason,
      plan.scheduledAt && ` · goes without approval on ${new Date(plan.scheduledAt).toLocaleString()}`),
    plan.revision && h('span', { class: 'end' }, revision(plan.revision))),
    plan.truncated && h('p', { class: 'line notice warn' }, 'This is only a part of the plan.',
      h('button', { id: 'whole-plan', class: 'end', 'data-key': 'whole-plan', click: showAll }, 'Show the whole plan')),
    h('ul', {}, ...listed.map(planned)),
    unlisted > 0 && h('p', { class: 'notice warn' }, `${unlisted} more objects are part of the plan but not listed.`));
  return element;
}
