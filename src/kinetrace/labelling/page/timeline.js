/** Drawing the timeline: the whole recording in a strip, a ruler, and the lanes. */

/** @import {Bout, Lanes} from "./types.d.ts" */

import { byId, freshContext } from "./dom.js";
import { clockTime, colourOf } from "./names.js";
import { classes, SCORED, state, whenChanged } from "./state.js";
import { shown } from "./suggestions.js";
import { viewSeconds, xOf } from "./view.js";

export const STRIP_HEIGHT = 16;
export const ruler = byId("ruler", HTMLCanvasElement);
export const lanesCanvas = byId("lanes", HTMLCanvasElement);

const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];
const [GOOD, ACCENT, DIM] = ["#6fd69b", "#7cb8ff", "#a0a8b8"];

/** @type {Map<string, CanvasPattern>} */
const hatchings = new Map();

export function laneHeight() {
  return Number.parseFloat(getComputedStyle(lanesCanvas).getPropertyValue("--lane"));
}

/** From the top down. */
export function laneLabels() {
  return [SCORED, ...classes()];
}

/** @param {Lanes} lanes */
function drawRuler(lanes) {
  const [context, width, height] = [freshContext(ruler), ruler.clientWidth, ruler.clientHeight];
  const scale = width / lanes.duration;
  /** @type {(colour: string, start: number, end: number, top: number, tall: number) => void} */
  const inStrip = (colour, start, end, top, tall) => {
    context.fillStyle = colour;
    context.fillRect(start * scale, top, Math.max((end - start) * scale, 1), tall);
  };
  inStrip("#111318", 0, lanes.duration, 3, STRIP_HEIGHT - 4);
  for (const [start, end] of lanes.scored) inStrip(GOOD, start, end, 4, 3);
  for (const [label, start, end] of lanes.bouts) inStrip(colourOf(label), start, end, 8, 6);
  inStrip("#ffffff26", ...state.view, 2, STRIP_HEIGHT - 2);
  inStrip("#fff", state.time, state.time, 2, STRIP_HEIGHT - 2);

  const tick = TICKS.find((each) => (each / viewSeconds()) * width > 70) ?? 86400;
  context.fillStyle = DIM;
  context.font = "11px system-ui, sans-serif";
  for (let count = Math.floor(state.view[0] / tick); count * tick <= state.view[1]; count++) {
    const x = Math.round(xOf(count * tick, width));
    context.fillRect(x, height - 8, 1, 8);
    context.fillText(clockTime(count * tick, tick < 1 ? 1 : 0), x + 4, height - 6);
  }
  const x = xOf(state.time, width);
  context.fillStyle = "#fff";
  context.fill(new Path2D(`M${x - 5} ${height - 7}h10l-5 7z`));
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} colour
 */
function hatching(context, colour) {
  if (!hatchings.has(colour)) {
    const tile = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(6, 6).getContext("2d"));
    tile.strokeStyle = `${colour}99`;
    tile.stroke(new Path2D("M0 6L6 0"));
    hatchings.set(colour, /** @type {CanvasPattern} */ (context.createPattern(tile.canvas, "repeat")));
  }
  return hatchings.get(colour) ?? colour;
}

/** @param {Lanes} lanes */
function drawLanes(lanes) {
  const [context, width, height] = [freshContext(lanesCanvas), lanesCanvas.clientWidth, lanesCanvas.clientHeight];
  const lane = laneHeight();
  const places = new Map(
    laneLabels().map((label, row) => [label, { top: row * lane, colour: row ? colourOf(label) : GOOD }]),
  );
  /** @type {(start: number, end: number) => [number, number]} */
  const across = (start, end) => {
    const left = Math.max(xOf(start, width), -5);
    return [left, Math.max(Math.min(xOf(end, width), width + 5) - left, 1)];
  };
  /** @type {(colour: string, start: number, end: number) => void} */
  const column = (colour, start, end) => {
    const [left, wide] = across(start, end);
    context.fillStyle = colour;
    if (end >= state.view[0] && start <= state.view[1]) context.fillRect(left, 0, wide, height);
  };
  /** @type {(bouts: Bout[], draw: (box: [number, number, number, number], colour: string) => void) => void} */
  const each = (bouts, draw) => {
    for (const [label, start, end] of bouts) {
      const place = places.get(label);
      if (!place || end < state.view[0] || start > state.view[1]) continue;
      const [left, wide] = across(start, end);
      draw([left, place.top + 3, wide, lane - 8], place.colour);
    }
  };
  /** @type {Parameters<typeof each>[1]} */
  const solid = (box, colour) => {
    context.fillStyle = colour;
    context.fillRect(...box);
  };

  column("#111318", ...state.view);
  for (const [start, end] of lanes.scored) column("#6fd69b17", start, end);
  for (const [start, end] of lanes.gaps) column("#2a2f3a", start, end);
  if (state.stretch) column("#7cb8ff2e", state.stretch.start, state.stretch.end);
  for (const { top } of places.values()) solid([0, top + lane - 1, width, 1], "#ffffff12");
  each(
    lanes.scored.map((span) => [SCORED, ...span]),
    (box) => solid(box, "#3c7a58"),
  );
  each(shown("guesses"), ([left, top, wide, tall], colour) => solid([left, top + tall + 1, wide, 2], `${colour}bb`));
  each(shown("suggestions"), (box, colour) => {
    if (box[2] < 3) return solid(box, `${colour}44`);
    context.fillStyle = hatching(context, colour);
    context.fillRect(...box);
    context.strokeStyle = colour;
    context.setLineDash([4, 3]);
    context.strokeRect(box[0] + 0.5, box[1] + 0.5, box[2] - 1, box[3] - 1);
  });
  each(lanes.bouts, solid);

  /** @type {Bout[]} */
  const unfinished = [...state.marking].map(([label, start]) => [
    label,
    Math.min(start, state.time),
    Math.max(start, state.frame.end),
  ]);
  if (state.draft) unfinished.push(state.draft);
  each(unfinished, (box, colour) => solid(box, `${colour}99`));
  context.setLineDash([]);
  context.strokeStyle = "#fff";
  context.lineWidth = 2;
  each(state.picked ? [state.picked.bout, ...unfinished] : unfinished, (box) => context.strokeRect(...box));
  for (const edge of state.stretch ? [state.stretch.start, state.stretch.end] : []) column(ACCENT, edge, edge);
  column("#fff", state.time, state.time);
}

let isDue = false;

function draw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    if (state.lanes) {
      drawRuler(state.lanes);
      drawLanes(state.lanes);
    } else for (const canvas of [ruler, lanesCanvas]) freshContext(canvas);
  });
}

whenChanged(
  () => [
    state.lanes,
    state.view,
    state.time,
    state.stretch,
    state.picked,
    state.marking,
    state.draft,
    classes().join("\n"),
  ],
  draw,
);
new ResizeObserver(draw).observe(lanesCanvas);
