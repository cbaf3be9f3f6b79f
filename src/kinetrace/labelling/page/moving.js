/** Commands that move about: in a recording, among its bouts, and to other recordings. */

/** @import {Item, Stretch} from "./types.d.ts" */

import { ask, Refusal } from "./connection.js";
import { blank, pause, play, seek } from "./player.js";
import { report } from "./queue.js";
import { state, update } from "./state.js";
import { items, overlaps } from "./suggestions.js";
import { showTimes, viewSeconds } from "./view.js";

const FIRST_VIEW_SECONDS = 60;
const STRETCH_VIEW_SECONDS = 20;
const LEAD_IN_SECONDS = 1;

/** @type {Map<number, number>} Where each recording was left. */
const places = new Map();

/** @param {number} recording */
export async function open(
  recording,
  seconds = recording === state.recording ? state.time : (places.get(recording) ?? 0),
) {
  if (!state.overview?.recordings[recording]) return;
  if (recording !== state.recording || !state.lanes) {
    const width = state.lanes && viewSeconds() < state.lanes.duration ? viewSeconds() : FIRST_VIEW_SECONDS;
    if (state.lanes) places.set(state.recording, state.time);
    blank();
    update({ recording, lanes: null, stretch: null, picked: null, screenText: "Opening…" });
    history.replaceState(null, "", `#${recording + 1}`);
    try {
      await ask("Open", { recording });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      update({ screenText: error.message });
      return;
    }
    update({ screenText: "" });
    showTimes(seconds - width / 2, width);
  }
  await seek(seconds);
}

/** @param {number} seconds */
export async function jump(seconds) {
  const wasPlaying = state.playing;
  await seek(seconds);
  if (wasPlaying) startPlaying();
}

/** From within the selected stretch it plays to that one's end. */
export async function togglePlaying() {
  if (state.playing) return pause();
  if (state.lanes && state.frame.end >= state.lanes.duration) await seek(0);
  startPlaying();
}

function startPlaying() {
  const { stretch, time, frame } = state;
  const isInside = stretch && time > stretch.start - LEAD_IN_SECONDS - 0.1 && frame.end < stretch.end - 0.001;
  play(isInside ? stretch.end : Infinity).catch(report);
}

/** Play what is picked or selected, and go back to its start, from where it can be labelled. */
export async function replay() {
  const span = state.picked ? { start: state.picked.bout[1], end: state.picked.bout[2] } : state.stretch;
  if (!span) return jump(state.time - 4 * LEAD_IN_SECONDS);
  await seek(span.start - LEAD_IN_SECONDS);
  play(span.end)
    .then((hasEnded) => (hasEnded && !state.marking.size ? seek(span.start) : undefined))
    .catch(report);
}

export async function next() {
  const { recording = 0, start = 0, end = 0, reason } = await ask("Next");
  await present(recording, { start, end, reason });
}

/**
 * Select a stretch, and play it.
 * @param {number} recording
 * @param {Stretch} stretch
 */
export async function present(recording, stretch) {
  const { start, end } = stretch;
  select(null);
  await open(recording, start);
  const width = Math.min(Math.max(viewSeconds(), 2 * (end - start)), STRETCH_VIEW_SECONDS);
  select({ suggested: state.lanes?.suggestions, ...stretch, shownAt: performance.now() });
  showTimes((start + end - width) / 2, width);
  await replay();
}

/**
 * Pick the bout or the suggestion that follows, or that goes before. It stays within a stretch that "Next" chose.
 * @param {1 | -1} step
 */
export async function pickNeighbour(step) {
  const { stretch } = state;
  const near = items().filter(({ bout }) => !stretch?.reason || overlaps(bout, stretch));
  const all = near.sort(
    (one, other) => step * (one.bout[1] - other.bout[1] || one.bout[0].localeCompare(other.bout[0])),
  );
  const own = all.findIndex((item) => isPicked(item));
  const isAhead = (/** @type {Item} */ { bout }) => (step > 0 ? bout[2] > state.frame.end : bout[1] < state.time);
  const picked = own >= 0 ? all[own + 1] : (all.find(isAhead) ?? (stretch?.reason && all[0]));
  if (!picked)
    throw new Refusal(
      `there is no ${step > 0 ? "later" : "earlier"} bout in this ${stretch?.reason ? "stretch" : "recording"}`,
    );
  update({ picked });
  await seek(Math.max(picked.bout[1], stretch?.reason ? stretch.start : 0));
}

/** @param {Item} item */
export function isPicked({ kind, bout }) {
  return state.picked?.kind === kind && state.picked.bout.every((value, index) => value === bout[index]);
}

/** @param {Stretch | null} stretch */
export function select(stretch) {
  update({ stretch, picked: null });
}
