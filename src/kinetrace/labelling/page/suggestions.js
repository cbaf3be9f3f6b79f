/** Which of the model's bouts are shown, and so can be accepted. */

/** @import {Bout, Item, Span} from "./types.d.ts" */

import { mayOverlap, state } from "./state.js";

const SLIVER_SECONDS = 0.05;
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
  let bouts = without(without(stretch.suggested ?? lanes.suggestions, [-Infinity, stretch.start]), [
    stretch.end,
    Infinity,
  ]);
  for (const span of lanes.scored) bouts = without(bouts, span);
  for (const [label, start, end] of lanes.bouts) {
    bouts = bouts.filter((bout) => bout[0] !== label || !overlaps(bout, { start, end })); // the user has corrected it
    if (!mayOverlap()) bouts = without(bouts, [start, end]);
  }
  return bouts;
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
