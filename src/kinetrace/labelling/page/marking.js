/** Marking bouts and moving edges by key. Each time is that of the frame that was on screen at the key's press. */

/** @import {Bout, Moment} from "./types.d.ts" */

import { Refusal } from "./connection.js";
import { change, relabel, replace } from "./editing.js";
import { select } from "./moving.js";
import { stoppingAt } from "./player.js";
import { mayOverlap, state, update } from "./state.js";
import { overlaps } from "./suggestions.js";

/**
 * A class's key: it gives its class to what is picked, if the user is looking at that; or starts a bout, or ends it.
 * @param {string} label
 * @param {Moment} moment
 */
export async function mark(label, moment) {
  const { picked, playing, stretch } = state;
  if (picked && (playing ? stoppingAt() === picked.bout[2] : overlaps(picked.bout, moment)))
    return relabel(picked, label);
  update({ picked: null });
  if (state.marking.has(label)) return endMarking(moment, [label]);
  if (!state.lanes) return;
  const isLeadIn = playing && stretch?.reason && stoppingAt() === stretch.end && moment.start < stretch.start;
  const start = isLeadIn ? stretch.start : moment.start;
  if (!mayOverlap()) {
    if ([...state.marking.values()].includes(start)) update({ marking: new Map() }); // the wrong key, corrected
    await endMarking(moment);
  }
  update({ marking: new Map(state.marking).set(label, start) });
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
 * The open bouts of some classes, as they would be if they ended now.
 * @param {string[]} labels
 * @param {Moment} moment
 * @returns {Bout[]}
 */
export function ended(labels, moment) {
  return [...state.marking]
    .filter(([label]) => labels.includes(label))
    .map(([label, start]) => [label, Math.min(start, endAt(start, moment)), Math.max(start, endAt(start, moment))]);
}

/**
 * End some open bouts, by default all.
 * @param {Moment} moment
 */
async function endMarking(moment, labels = [...state.marking.keys()]) {
  const add = ended(labels, moment);
  if (!add.length) return;
  await change({ add });
  update({ marking: new Map([...state.marking].filter(([label]) => !labels.includes(label))) });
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

/** Before going elsewhere. To drop an open bout would lose it, and to end it would be a guess. */
export function requireNoneOpen() {
  const [label] = state.marking.keys();
  if (label !== undefined) throw new Refusal(`first end the bout of ${label} with its key, or drop it with Esc`);
}
