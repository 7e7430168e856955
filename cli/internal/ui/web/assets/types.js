// @ts-check
// The shapes of the server's messages.

/** @typedef {{kind: string, namespace?: string, name: string}} Ref */
/** @typedef {'Failing' | 'Waiting' | 'Progressing' | 'Suspended' | 'Ready'} State */
/**
 * @typedef {Ref & {state: State, message?: string, sync?: string, health?: string, revision?: string, suspension?: string,
 *   planID?: string, planObstacle?: string, source?: Ref, otherSources?: Ref[],
 *   phase?: string, path?: string, dependsOn?: Ref[], created: string, since?: string}} Summary
 */
/**
 * @typedef {{reset?: boolean, changed?: Summary[], removed?: Ref[], cluster: string, namespace?: string,
 *   hidden?: string[], problem?: string}} Update
 */
/** @typedef {Ref & {group?: string, health: string, message?: string, suspension?: string, children?: Resource[]}} Resource */
/**
 * @typedef {Ref & {action: string, via?: string, note?: string, unifiedDiff?: string, omittedLines?: number,
 *   problem?: string}} PlannedObject
 */
/**
 * @typedef {{id: string, revision?: string, reason: string, scheduledAt?: string, approved?: boolean,
 *   counts: Record<string, number>, objects?: PlannedObject[], truncated?: boolean}} Plan
 */
/** @typedef {{type: string, status: string, reason: string, message: string, lastTransitionTime: string}} Condition */
/** @typedef {{revision: string, time: string, outcome: string, duration?: string, plan?: string}} Change */
/** @typedef {{version: number, status: string, chartName: string, chartVersion: string, lastDeployed: string}} Release */
/** @typedef {{time: string, type: string, reason: string, message: string, count: number}} ClusterEvent */
/**
 * @typedef {{summary?: Summary, conditions?: Condition[], plan?: Plan, changes?: Change[], releases?: Release[],
 *   resources?: Resource[], events?: ClusterEvent[], problems?: string[]}} Detail
 */
/**
 * One view. `refresh` is called when any object has changed.
 * @typedef {{title: string, element: HTMLElement, refresh: () => void, close?: () => void}} Page
 */
export {};
