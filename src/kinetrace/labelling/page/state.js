/** All that the page shows. Change it with `update`, and the page is drawn again. */

/** @import {Bout, Item, Lanes, Overview, Span, Stretch} from "./types.d.ts" */

export const SCORED = "(scored)";

export const state = {
  overview: /** @type {Overview | null} */ (null),
  recording: 0,
  lanes: /** @type {Lanes | null} */ (null),
  /** Why the recording shows no picture. */
  screenText: "",
  frame: { number: 0, start: 0, end: 0 },
  time: 0,
  playing: false,
  speed: 1,
  brightness: 1,
  /** The times that the timeline shows. */
  view: /** @type {Span} */ ([0, 1]),
  stretch: /** @type {Stretch | null} */ (null),
  /** The stretch of "Next" that the last edit has finished. */
  finished: /** @type {{recording: number, stretch: Stretch} | null} */ (null),
  picked: /** @type {Item | null} */ (null),
  /** The start of each bout that was begun by key, and has no end yet. */
  marking: /** @type {Map<string, number>} */ (new Map()),
  /** The bout that is being dragged out. */
  draft: /** @type {Bout | null} */ (null),
  /** How many edits can be undone. */
  steps: 0,
  /** Edits that the server has not confirmed. */
  unsaved: 0,
  /** Whether the last edit was refused. */
  refused: false,
  offline: false,
  message: "",
};

/** @type {(() => void)[]} */
const painters = [];
let isDue = false;
let messageTimer = 0;

/** @param {Partial<typeof state>} [changes] */
export function update(changes) {
  Object.assign(state, changes);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    for (const paint of painters) paint();
  });
}

/**
 * Paint whenever what it depends on has changed. That is compared by identity.
 * @param {() => unknown[]} sources
 * @param {() => void} paint
 */
export function whenChanged(sources, paint) {
  /** @type {unknown[]} */
  let last = [];
  painters.push(() => {
    const now = sources();
    if (now.length === last.length && now.every((each, index) => each === last[index])) return;
    last = now;
    paint();
  });
}

/** @param {string} text */
export function say(text) {
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => update({ message: "" }), 5000);
  update({ message: text.charAt(0).toUpperCase() + text.slice(1) });
}

export function classes() {
  return state.overview?.classes ?? [];
}

export function mayOverlap() {
  return Boolean(state.overview?.hasOverlaps || state.overview?.allowsOverlaps);
}
