/** Commands that change the labels. Each takes its time from the frame that was on screen when it was given. */

/** @import {Bout, Edit, Item, Moment, Span, Stretch} from "./types.d.ts" */

import { askToWrite, Refusal } from "./connection.js";
import { next, open, present, select } from "./moving.js";
import { stoppingAt } from "./player.js";
import { mayOverlap, SCORED, say, state, update } from "./state.js";
import { overlaps, shown, suggestedInStretch } from "./suggestions.js";

const GLANCE_MS = 500;

/** @type {{recording: number, stretch: Stretch} | null} The one that the last edit has finished. */
let finished = null;

/** @param {Edit} edit */
export async function change(edit) {
  const before = (state.lanes?.bouts ?? []).filter((bout) => String(bout) !== String(edit.remove));
  await askToWrite("EditLabels", { recording: state.recording, edit });
  finished = null;
  const covered = before.filter(([, start, end]) => edit.add?.some(([, from, to]) => from <= start && end <= to));
  const gone = covered.filter(
    ([label, start, end]) => !state.lanes?.bouts.some((bout) => bout[0] === label && overlaps(bout, { start, end })),
  );
  if (gone.length) say(`that replaced ${gone.length === 1 ? "a bout" : `${gone.length} bouts`} of yours; Z undoes it`);
}

/**
 * @param {Bout} bout
 * @returns {Span}
 */
function spanOf([, start, end]) {
  return [start, end];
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
 * A class's key: it gives its class to what is picked, if the user is looking at that; or starts a bout, or ends it.
 * @param {string} label
 * @param {Moment} moment
 */
export async function mark(label, moment) {
  const { picked, playing } = state;
  if (picked && (playing ? stoppingAt() === picked.bout[2] : overlaps(picked.bout, moment)))
    return relabel(picked, label);
  update({ picked: null });
  if (state.marking.has(label)) return endMarking(moment, [label]);
  if (!state.lanes) return;
  if (!mayOverlap()) {
    if ([...state.marking.values()].includes(moment.start)) update({ marking: new Map() }); // the wrong key, corrected
    await endMarking(moment);
  }
  update({ marking: new Map(state.marking).set(label, moment.start) });
}

/**
 * Give a class to what is picked, or to the whole of the selected stretch. If nothing else can happen in a stretch
 * that "Next" chose, that finishes it.
 * @param {string} label
 * @param {Moment} moment
 */
export async function give(label, moment) {
  if (state.picked) return relabel(state.picked, label);
  const { start, end, reason } = seenStretch(moment);
  if (!mayOverlap()) update({ marking: new Map() });
  if (reason && !mayOverlap()) await finishStretch({ add: [[label, start, end]] }, moment);
  else await change({ add: [[label, start, end]] });
}

/**
 * @param {Item} item
 * @param {string} label
 */
export async function relabel(item, label) {
  await replace(item, [label, ...spanOf(item.bout)]);
  update({ picked: null });
}

/**
 * A suggestion that is changed is thereby accepted.
 * @param {Item} item
 * @param {Bout} bout
 */
export async function replace(item, bout) {
  await change(
    item.kind === "bout" ? { remove: item.bout, add: [bout] } : { add: [bout], suggested: [spanOf(item.bout)] },
  );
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
  const isTheSame = span.start < end && span.end > start;
  if (span.start < span.end) select(isTheSame ? { ...stretch, ...span } : span);
  else select(edge === "start" ? { ...span, end: lanes?.duration ?? 0 } : { ...span, start: 0 });
}

/**
 * The selected stretch. A key that was pressed twice must not finish one that has only just come up.
 * @param {Moment} moment
 */
function seenStretch({ givenAt }) {
  const { stretch } = state;
  if (!stretch) throw new Refusal("select a stretch first, with N, or with I and O");
  if (givenAt < (stretch.shownAt ?? -Infinity) + GLANCE_MS)
    throw new Refusal("this is a new stretch; look at it first");
  return stretch;
}

/**
 * Accept the suggestion that is picked, or all in the selected stretch.
 * @param {Moment} moment
 */
export async function accept(moment) {
  if (state.picked?.kind === "suggestion") return relabel(state.picked, state.picked.bout[0]);
  if (!state.stretch) throw new Refusal("pick a suggestion first, with ↓; or go to the next stretch, with N");
  const stretch = seenStretch(moment);
  const hasLabels = state.marking.size || state.lanes?.bouts.some((bout) => overlaps(bout, stretch));
  if (!hasLabels && (stretch.reason === "check" || !state.lanes?.judged)) {
    throw new Refusal("there is nothing to accept here; label it, or press S if nothing happens in it");
  }
  const isSwayed = stretch.reason !== "check" && state.lanes?.judged;
  await finishStretch({ add: suggestedInStretch(), suggested: isSwayed ? [[stretch.start, stretch.end]] : [] }, moment);
}

/**
 * Mark the selected stretch as scored, with its bouts as they are.
 * @param {Moment} moment
 */
export function score(moment) {
  return finishStretch({}, moment);
}

/**
 * A bout that is still open runs to the stretch's end.
 * @param {Edit} edit
 * @param {Moment} moment
 */
async function finishStretch({ add = [], suggested }, moment) {
  const stretch = seenStretch(moment);
  const { start, end, reason } = stretch;
  const running = ended([...state.marking.keys()], moment.start < end ? { ...moment, start: end, end } : moment);
  await change({ add: [...add, ...running, [SCORED, start, end]], suggested });
  finished = reason ? { recording: state.recording, stretch } : null;
  forget(running);
  select(null);
  if (reason) await next();
}

/** Delete the bout that is picked; or reject the suggestion, which says that nothing unlabelled happens in its time. */
export async function remove() {
  const { picked } = state;
  if (!picked) throw new Refusal("pick a bout or a suggestion first, with ↓ or a click");
  const [label, start, end] = picked.bout;
  const other =
    mayOverlap() && shown("suggestions").find((bout) => bout[0] !== label && overlaps(bout, { start, end }));
  if (picked.kind === "bout") await change({ remove: picked.bout });
  else if (other)
    throw new Refusal(`that would reject ${other[0]} too; accept that first, or score the stretch with I, O and S`);
  else await change({ add: [[SCORED, start, end]], suggested: [[start, end]] });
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
  const again = finished;
  finished = null;
  update({ picked: null });
  if (again) return present(again.recording, again.stretch);
  if (recording === undefined) return;
  if (recording !== state.recording || start < state.view[0] || start > state.view[1]) await open(recording, start);
}

export function cancel() {
  if (state.marking.size) update({ marking: new Map() });
  else if (state.picked) update({ picked: null });
  else select(null);
}
