/** Commands for the selected stretch. */

/** @import {Edit, Moment} from "./types.d.ts" */

import { Refusal } from "./connection.js";
import { change, relabel } from "./editing.js";
import { ended } from "./marking.js";
import { next, select } from "./moving.js";
import { mayOverlap, SCORED, state, update } from "./state.js";
import { overlaps, suggestedInStretch } from "./suggestions.js";

const GLANCE_MS = 500;

/**
 * Accept the suggestion that is picked, or all in the selected stretch.
 * @param {Moment} moment
 */
export async function accept(moment) {
  if (state.picked?.kind === "suggestion") return relabel(state.picked, state.picked.bout[0]);
  if (!state.stretch) throw new Refusal("pick a suggestion first, with ↓; or go to the next stretch, with N");
  const stretch = seenStretch(moment);
  const hasLabels = state.marking.size || state.lanes?.bouts.some((bout) => overlaps(bout, stretch));
  const add = suggestedInStretch();
  const isSwayed = stretch.reason !== "check" && (state.lanes?.judged || add.length > 0);
  if (!hasLabels && !isSwayed) {
    throw new Refusal("there is nothing to accept here; label it, or press S if nothing happens in it");
  }
  await finishStretch({ add, suggested: isSwayed ? [[stretch.start, stretch.end]] : [] }, moment);
}

/**
 * Mark the selected stretch as scored, with its bouts as they are.
 * @param {Moment} moment
 */
export function score(moment) {
  return finishStretch({}, moment);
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

export async function unscore() {
  if (!state.stretch) throw new Refusal("select a stretch first, with I and O");
  await change({ unscore: [state.stretch.start, state.stretch.end] });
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
  update({ finished: reason ? { recording: state.recording, stretch } : null });
  update({ marking: new Map() });
  select(null);
  if (reason) await next();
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
