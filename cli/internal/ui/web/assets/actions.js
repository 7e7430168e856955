// @ts-check
// The buttons that approve, suspend, resume and reconcile.
import { act } from './api.js';
import { openDialog, toast } from './dialog.js';
import { h } from './dom.js';
import { countsOf } from './plan.js';

/** @typedef {import('./types.js').Summary} Summary */

/** @param {Summary} summary @param {string} action @param {object} input @param {string} done */
function send(summary, action, input, done) {
  act(summary, action, input).then(() => toast('good', done), (error) => toast('bad', error.message));
}

/**
 * The dialog holds on to the plan that was on the page, so one that arrives meanwhile is not approved unseen.
 * @param {Summary} summary @param {import('./types.js').Plan} plan
 */
function approve(summary, plan) {
  openDialog(`Approve the plan for ${summary.name}?`, [
    h('p', {}, 'Exactly plan ', h('code', {}, plan.id), ' is carried out, once.'), countsOf(plan),
    summary.planObstacle && h('p', { class: 'notice warn', id: 'obstacle' },
      `It cannot go yet, and then goes only if it is still the same plan: ${summary.planObstacle}`),
  ], { label: 'Approve', run: () => send(summary, 'approve', { planID: plan.id }, `Approved plan ${plan.id}.`) });
}

/** @param {Summary} summary */
function suspend(summary) {
  const reason = h('input', { id: 'reason', maxlength: 500, placeholder: 'What others should know' });
  const length = h('select', {}, ...Object.entries({ 'Until resumed': 0, 'For 30 minutes': 30, 'For 2 hours': 120, 'For a day': 1440 })
    .map(([label, value]) => h('option', { value }, label)));
  openDialog(`Suspend ${summary.name}?`, [h('label', {}, 'Reason', reason), h('label', {}, 'How long', length)], {
    label: 'Suspend', run: () => send(summary, 'suspend', { reason: reason.value, minutes: Number(length.value) }, `Suspended ${summary.name}.`),
  });
}

/** @param {Summary} summary @param {import('./types.js').Plan | undefined} plan is the one that the page shows. */
export function actionButtons(summary, plan) {
  return [
    h('button', {
      id: 'reconcile', 'data-key': 'reconcile', 'aria-keyshortcuts': 'r', disabled: Boolean(summary.suspension),
      click: () => send(summary, 'reconcile', {}, `Asked ${summary.name} to reconcile.`),
    }, 'Reconcile'),
    summary.suspension
      ? h('button', { id: 'resume', 'data-key': 'pause', 'aria-keyshortcuts': 'u', click: () => send(summary, 'resume', {}, `Resumed ${summary.name}.`) }, 'Resume')
      : h('button', { id: 'suspend', 'data-key': 'pause', 'aria-keyshortcuts': 's', click: () => suspend(summary) }, 'Suspend'),
    plan && !plan.approved &&
      h('button', { id: 'approve', class: 'primary', 'data-key': 'approve', 'aria-keyshortcuts': 'a', click: () => approve(summary, plan) }, 'Approve plan'),
  ];
}
