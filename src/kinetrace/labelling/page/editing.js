/** Changing the labels: one edit, what is picked, and undoing. */

/** @import {Bout, Edit, Item, Span} from "./types.d.ts" */

import { askToWrite, Refusal } from "./connection.js";
import { open, present, select } from "./moving.js";
import { mayOverlap, SCORED, say, state, update } from "./state.js";
import { answerSuggestions, overlaps, shown } from "./suggestions.js";

/**
 * @param {Edit} edit
 * @param {Bout} [corrected] The suggestion that it takes the place of.
 */
export async function change(edit, corrected) {
  const before = (state.lanes?.bouts ?? []).filter((bout) => String(bout) !== String(edit.remove));
  answerSuggestions([...(edit.add ?? []), ...(corrected ? [corrected] : [])]);
  await askToWrite("EditLabels", { recording: state.recording, edit });
  update({ finished: null });
  const covered = before.filter(([, start, end]) => edit.add?.some(([, from, to]) => from <= start && end <= to));
  const gone = covered.filter(
    ([label, start, end]) => !state.lanes?.bouts.some((bout) => bout[0] === label && overlaps(bout, { start, end })),
  );
  if (gone.length) say(`that replaced ${gone.length === 1 ? "a bout" : `${gone.length} bouts`} of yours; Z undoes it`);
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
  if (item.kind === "bout") await change({ remove: item.bout, add: [bout] });
  else await change({ add: [bout], suggested: [spanOf(item.bout)] }, item.bout);
  const middle = (bout[1] + bout[2]) / 2;
  const saved = state.lanes?.bouts.find(([label, start, end]) => label === bout[0] && start <= middle && middle <= end);
  update({ picked: saved && state.picked ? { kind: "bout", bout: saved } : null });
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

/**
 * Go to where that was, unless it is in sight. A bout that has only been started is undone first.
 * @param {"Undo" | "Redo"} type
 */
export async function takeBack(type) {
  if (state.marking.size) return update({ marking: new Map() });
  const { recording, start = 0 } = await askToWrite(type);
  const again = state.finished;
  update({ picked: null, finished: null });
  if (again) return present(again.recording, again.stretch);
  if (recording === undefined) return;
  if (recording !== state.recording || start < state.view[0] || start > state.view[1]) await open(recording, start);
}

export function cancel() {
  if (state.marking.size) update({ marking: new Map() });
  else if (state.picked) update({ picked: null });
  else select(null);
}

/**
 * @param {Bout} bout
 * @returns {Span}
 */
function spanOf([, start, end]) {
  return [start, end];
}
