/** What the mouse does on the timeline. */

/** @import {Bout, Item} from "./types.d.ts" */

import { change, relabel, replace } from "./editing.js";
import { isPicked, select } from "./moving.js";
import { scrub } from "./player.js";
import { report, run } from "./queue.js";
import { SCORED, state, update } from "./state.js";
import { items } from "./suggestions.js";
import { laneHeight, laneLabels, lanesCanvas, ruler, STRIP_HEIGHT } from "./timeline.js";
import { showTimes, viewSeconds, zoom } from "./view.js";

const REACH_PIXELS = 5;
const LEAST_DRAG_PIXELS = 4;

/** @param {MouseEvent} event */
function shareAt(event) {
  const { left, width } = lanesCanvas.getBoundingClientRect();
  return Math.min(Math.max((event.clientX - left) / width, 0), 1);
}

/** @param {MouseEvent} event */
function timeAt(event) {
  return state.view[0] + shareAt(event) * viewSeconds();
}

function reach() {
  return (REACH_PIXELS / lanesCanvas.clientWidth) * viewSeconds();
}

/**
 * The time under the pointer, or an edge that lies next to it.
 * @param {MouseEvent} event
 * @param {Item} [moved] Its own edges do not count.
 */
function snapped(event, moved) {
  const [time, { lanes, stretch }] = [timeAt(event), state];
  const spans = (lanes?.bouts ?? []).filter((bout) => bout !== moved?.bout).map(([, start, end]) => [start, end]);
  const edges = [
    0,
    lanes?.duration ?? 0,
    stretch?.start ?? 0,
    stretch?.end ?? 0,
    ...spans.flat(),
    ...(lanes?.scored.flat() ?? []),
  ];
  const nearest = edges.reduce((best, edge) => (Math.abs(edge - time) < Math.abs(best - time) ? edge : best));
  return Math.abs(nearest - time) <= Math.min(reach(), 0.5) ? nearest : time;
}

/**
 * The lane under the pointer; any item there; and if the pointer is on an edge of that, its other edge.
 * @param {MouseEvent} event
 * @returns {{label?: string, item?: Item, anchor?: number}}
 */
function targetAt(event) {
  const label = laneLabels()[Math.floor((event.clientY - lanesCanvas.getBoundingClientRect().top) / laneHeight())];
  const time = timeAt(event);
  const near = items().filter(
    ({ bout }) => bout[0] === label && bout[1] - reach() <= time && time <= bout[2] + reach(),
  );
  const item =
    near.find(isPicked) ??
    near.find(({ kind }) => kind === "bout") ??
    near.find(({ bout }) => time <= bout[2]) ??
    near[0];
  if (!item) return { label };
  const [, start, end] = item.bout;
  const inward = Math.min(reach(), (end - start) / 3);
  return { label, item, anchor: time < start + inward ? end : time > end - inward ? start : undefined };
}

/**
 * Follow the pointer until it is let go.
 * @param {PointerEvent} down
 * @param {(event: PointerEvent) => void} onDrag
 * @param {(hasDragged: boolean) => void} [onEnd]
 */
function follow(down, onDrag, onEnd) {
  const canvas = /** @type {HTMLCanvasElement} */ (down.currentTarget);
  const listening = new AbortController();
  let hasDragged = false;
  canvas.setPointerCapture(down.pointerId);
  /** @param {PointerEvent} event */
  const move = (event) => {
    hasDragged ||= Math.abs(event.clientX - down.clientX) >= LEAST_DRAG_PIXELS;
    if (hasDragged) onDrag(event);
  };
  const end = () => {
    listening.abort();
    onEnd?.(hasDragged);
  };
  canvas.addEventListener("pointermove", move, { signal: listening.signal });
  canvas.addEventListener("lostpointercapture", end, { signal: listening.signal });
}

/**
 * A key that is pressed before the frame has come is meant for that frame.
 * @param {number} time
 */
function show(time) {
  const shown = scrub(time).catch(report);
  run(() => shown);
}

/**
 * @param {PointerEvent} event
 * @param {{label?: string, item?: Item}} target
 */
function click(event, { label, item }) {
  const time = timeAt(event);
  const scored = label === SCORED && state.lanes?.scored.find(([start, end]) => start <= time && time <= end);
  if (scored) select({ start: scored[0], end: scored[1] });
  else update({ picked: item ?? null });
  show(time);
}

lanesCanvas.addEventListener("pointerdown", (down) => {
  if (down.button || !state.lanes) return;
  const target = targetAt(down);
  const moved = target.anchor === undefined ? undefined : target.item;
  const pressed = snapped(down);
  // A true bout often starts where a suggestion does, so a drag from there over most of it marks one.
  const marksFrom =
    moved?.kind === "suggestion" && !isPicked(moved) && target.anchor === moved.bout[2]
      ? (moved.bout[1] + moved.bout[2]) / 2
      : Infinity;
  /** @param {PointerEvent} event */
  const drag = (event) => {
    const time = snapped(event, moved);
    const anchor = down.shiftKey || time > marksFrom ? pressed : (target.anchor ?? pressed);
    const [start, end] = [Math.min(anchor, time), Math.max(anchor, time)];
    if (down.shiftKey) select(start < end ? { start, end } : null);
    else if (target.label) update({ draft: [target.label, start, end], picked: null });
    show(time);
  };
  follow(down, drag, (hasDragged) => {
    const { draft } = state;
    if (!hasDragged) click(down, target);
    if (draft) run(() => save(draft, moved));
  });
});

/**
 * @param {Bout} draft
 * @param {Item} [moved]
 */
async function save(draft, moved) {
  try {
    if (draft[1] < draft[2]) await (moved ? replace(moved, draft) : change({ add: [draft] }));
  } finally {
    if (state.draft === draft) update({ draft: null });
  }
}

lanesCanvas.addEventListener("pointermove", (event) => {
  if (event.buttons) return;
  const { item, anchor } = targetAt(event);
  lanesCanvas.style.cursor = anchor === undefined ? (item ? "pointer" : "crosshair") : "col-resize";
});

lanesCanvas.addEventListener("dblclick", () => {
  const { picked } = state;
  if (picked?.kind === "suggestion") run(() => relabel(picked, picked.bout[0]));
});

ruler.addEventListener("pointerdown", (down) => {
  if (down.button || !state.lanes) return;
  const [inStrip, { duration }] = [down.offsetY < STRIP_HEIGHT, state.lanes];
  /** @param {PointerEvent} event */
  const drag = (event) => {
    if (inStrip) showTimes(shareAt(event) * duration - viewSeconds() / 2, viewSeconds());
    show(inStrip ? shareAt(event) * duration : timeAt(event));
  };
  drag(down);
  follow(down, drag);
});

/** @param {WheelEvent} event */
function wheel(event) {
  event.preventDefault();
  const sideways = event.shiftKey
    ? event.deltaX || event.deltaY
    : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
  if (sideways) showTimes(state.view[0] + (sideways / lanesCanvas.clientWidth) * viewSeconds(), viewSeconds());
  else zoom(Math.exp(event.deltaY / 300), timeAt(event));
}

for (const canvas of [ruler, lanesCanvas]) canvas.addEventListener("wheel", wheel, { passive: false });
