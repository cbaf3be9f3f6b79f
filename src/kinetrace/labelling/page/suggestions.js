/** Which of the model's bouts are shown, and so can be accepted. */

/** @import {Bout, Item, Span, Stretch} from "./types.d.ts" */

import { mayOverlap, state, update } from "./state.js";

const SLIVER_SECONDS = 0.05;
const CELL_SECONDS = 0.25; // a little more than the usual cell
const CHECK_MARGIN_SECONDS = 1;

/**
 * In a check they would sway the user, so it has none. A suggestion is cut at the edges of the selected stretch.
 * @param {"suggestions" | "guesses"} kind
 * @returns {Bout[]}
 */
export function shown(kind) {
  const { lanes, stretch } = state;
  const bouts = lanes?.[kind] ?? [];
  if (stretch?.reason === "check") {
    return bouts.filter(
      ([, start, end]) => end <= stretch.start - CHECK_MARGIN_SECONDS || start >= stretch.end + CHECK_MARGIN_SECONDS,
    );
  }
  if (!stretch || kind === "guesses") return bouts;
  return [...without(bouts, [stretch.start, stretch.end]), ...suggestedInStretch()];
}

/** In a stretch that "Next" chose they stay as they were at first, so that the user accepts what was watched. */
export function suggestedInStretch() {
  const { lanes, stretch } = state;
  if (!lanes || !stretch || stretch.reason === "check") return [];
  let bouts = (stretch.suggested ?? lanes.suggestions).flatMap((bout) => within(bout, stretch));
  for (const span of lanes.scored) bouts = without(bouts, span);
  for (const [, start, end] of mayOverlap() ? [] : lanes.bouts) bouts = without(bouts, [start, end]);
  const answered = answeredSoFar().map(({ bout }) => bout);
  return bouts.filter((bout) => !meetsItsClass(bout, answered));
}

/**
 * Before an edit. The stretch's suggestions that some bouts stand for are gone, until that edit is undone.
 * @param {Bout[]} bouts
 */
export function answerSuggestions(bouts) {
  const { stretch, steps } = state;
  const met = suggestedInStretch().filter((bout) => meetsItsClass(bout, bouts));
  const answered = [...answeredSoFar(), ...met.map((bout) => ({ bout, step: steps + 1 }))];
  if (stretch) update({ stretch: { ...stretch, answered } });
}

function answeredSoFar() {
  return (state.stretch?.answered ?? []).filter(({ step }) => step <= state.steps);
}

/**
 * @param {Bout} bout
 * @param {Bout[]} others
 */
function meetsItsClass(bout, others) {
  return others.some(([label, start, end]) => label === bout[0] && overlaps(bout, { start, end }));
}

/**
 * An edge that lies a cell from the stretch's own goes there, or accepting would leave slivers and gaps between stretches.
 * @param {Bout} bout
 * @param {Stretch} stretch
 * @returns {Bout[]}
 */
function within([label, from, to], { start, end }) {
  /** @param {number} time */
  const placed = (time) => (time < start + CELL_SECONDS ? start : time > end - CELL_SECONDS ? end : time);
  return placed(from) < placed(to) ? [[label, placed(from), placed(to)]] : [];
}

/** @returns {Item[]} The user's bouts, and then the suggestions. */
export function items() {
  return [
    ...(state.lanes?.bouts ?? []).map((bout) => ({ kind: /** @type {const} */ ("bout"), bout })),
    ...shown("suggestions").map((bout) => ({ kind: /** @type {const} */ ("suggestion"), bout })),
  ];
}

/**
 * @param {Bout} bout
 * @param {{start: number, end: number}} span
 */
export function overlaps([, from, to], { start, end }) {
  return from < end - 0.001 && to > start + 0.001;
}

/**
 * @param {Bout[]} bouts
 * @param {Span} span
 * @returns {Bout[]}
 */
function without(bouts, [start, end]) {
  return bouts.flatMap((bout) => {
    if (!overlaps(bout, { start, end })) return [bout];
    /** @type {Bout[]} */
    const parts = [
      [bout[0], bout[1], start],
      [bout[0], end, bout[2]],
    ];
    return parts.filter(([, from, to]) => to - from > SLIVER_SECONDS);
  });
}
