/** Commands that change the labels. Each takes its time from the frame that was on screen when it was given. */

/** @import {Bout, Edit, Item} from "./types.d.ts" */
/** @typedef {{start: number, end: number}} Moment */

import { askToWrite, Refusal } from "./connection.js";
import { next, open, select } from "./moving.js";
import { mayOverlap, SCORED, state, suggestedInStretch, update } from "./state.js";

/** @param {Edit} edit */
export function change(edit) {
  return askToWrite("Change", { recording: state.recording, edit });
}

/**
 * A bout ends where the frame begins, so that another can start there; but the last frame and its own first are in it.
 * @param {number} start
 * @param {Moment} moment
 */
function endAt(start, moment) {
  const isLast = moment.end >= Math.min(state.stretch?.end ?? Infinity, state.lanes?.duration ?? 0) - 0.001;
  const isBeyond =
    state.stretch && moment.start >= state.stretch.end - 0.001 && moment.end < (state.lanes?.duration ?? 0);
  return Math.abs(moment.start - start) < 0.002 || (isLast && !isBeyond) ? moment.end : moment.start;
}

/**
 * The open bouts of some classes, as they would be if they ended now.
 * @param {string[]} labels
 * @param {Moment} moment
 * @returns {Bout[]}
 */
function ended(labels, moment) {
  return [...state.marking]
    .filter(([label]) => labels.includes(label))
    .map(([label, start]) => [label, Math.min(start, endAt(start, moment)), Math.max(start, endAt(start, moment))]);
}

/** @param {Bout[]} bouts */
function forget(bouts) {
  update({ marking: new Map([...state.marking].filter(([label]) => !bouts.some((bout) => bout[0] === label))) });
}

/**
 * End the open bouts, as before leaving their recording.
 * @param {Moment} moment
 */
export async function endMarking(moment, labels = [...state.marking.keys()]) {
  const add = ended(labels, moment);
  if (!add.length) return;
  await change({ add });
  forget(add);
}

/**
 * A class's key: it gives its class to what is picked, or else starts a bout or ends it.
 * @param {string} label
 * @param {Moment} moment
 */
export async function mark(label, moment) {
  if (state.picked) return give(label);
  if (state.marking.has(label)) return endMarking(moment, [label]);
  if (!state.lanes) return;
  if (!mayOverlap()) {
    if ([...state.marking.values()].includes(moment.start)) update({ marking: new Map() }); // the wrong key, corrected
    await endMarking(moment);
  }
  update({ marking: new Map(state.marking).set(label, moment.start) });
}

/**
 * Give a class to what is picked, or to the whole of the selected stretch.
 * @param {string} label
 */
export async function give(label) {
  const { picked, stretch } = state;
  if (picked) {
    await replace(picked, [label, picked.bout[1], picked.bout[2]]);
    update({ picked: null });
  } else if (stretch) await change({ add: [[label, stretch.start, stretch.end]] });
  else throw new Refusal("select a stretch first, with N, or with I and O");
}

/**
 * A suggestion that is changed is thereby accepted.
 * @param {Item} item
 * @param {Bout} bout
 */
export async function replace(item, bout) {
  await change({ remove: item.kind === "bout" ? item.bout : undefined, add: [bout] });
  const middle = (bout[1] + bout[2]) / 2;
  const saved = state.lanes?.bouts.find(([label, start, end]) => label === bout[0] && start <= middle && middle <= end);
  update({ picked: saved && state.picked ? { kind: "bout", bout: saved } : null });
}

/**
 * Move an edge of what is picked to this frame, or else one of the selected stretch.
 * @param {"start" | "end"} edge
 * @param {Moment} moment
 */
export async function setEdge(edge, moment) {
  const { picked, stretch, lanes } = state;
  const [start, end] = picked ? [picked.bout[1], picked.bout[2]] : [stretch?.start ?? 0, stretch?.end ?? 0];
  const span = edge === "start" ? { start: moment.start, end } : { start, end: endAt(start, moment) };
  if (picked) return replace(picked, [picked.bout[0], span.start, span.end]);
  if (span.start < span.end)
    select({ ...span, reason: span.start < end && span.end > start ? stretch?.reason : undefined });
  else select(edge === "start" ? { ...span, end: lanes?.duration ?? 0 } : { ...span, start: 0 });
}

/**
 * Accept the suggestion that is picked, or all in the selected stretch.
 * @param {Moment} moment
 */
export async function accept(moment) {
  if (state.picked?.kind === "suggestion") return give(state.picked.bout[0]);
  if (!state.stretch) throw new Refusal("pick a suggestion first, with ↓; or go to the next stretch, with N");
  await finishStretch(suggestedInStretch(), moment);
}

/**
 * Mark the selected stretch as scored, with its bouts as they are.
 * @param {Moment} moment
 */
export async function score(moment) {
  if (!state.stretch) throw new Refusal("select a stretch first, with N, or with I and O");
  await finishStretch([], moment);
}

/**
 * A bout that is still open runs to the stretch's end.
 * @param {Bout[]} accepted
 * @param {Moment} moment
 */
async function finishStretch(accepted, moment) {
  if (!state.stretch) return;
  const { start, end, reason } = state.stretch;
  const running = ended([...state.marking.keys()], moment.start < end ? { start: end, end } : moment);
  await change({ add: [...accepted, ...running, [SCORED, start, end]] });
  forget(running);
  select(null);
  if (reason) await next();
}

/** Delete the bout that is picked; or reject the suggestion, which says that its stretch has no such bout. */
export async function remove() {
  const { picked } = state;
  if (!picked) throw new Refusal("pick a bout or a suggestion first, with ↓ or a click");
  await change(picked.kind === "bout" ? { remove: picked.bout } : { add: [[SCORED, picked.bout[1], picked.bout[2]]] });
  update({ picked: null });
}

export async function unscore() {
  if (!state.stretch) throw new Refusal("select a stretch first, with I and O");
  await change({ unscore: [state.stretch.start, state.stretch.end] });
}

/**
 * Go to where that was, unless it is in sight. A bout that has only been started is undone first.
 * @param {"Undo" | "Redo"} type
 */
export async function takeBack(type) {
  if (state.marking.size) return update({ marking: new Map() });
  const { recording, start = 0 } = await askToWrite(type);
  update({ picked: null });
  if (recording === undefined) return;
  if (recording !== state.recording || start < state.view[0] || start > state.view[1]) await open(recording, start);
}

export function cancel() {
  if (state.marking.size) update({ marking: new Map() });
  else if (state.picked) update({ picked: null });
  else select(null);
}
