/** The player. It asks for one frame at a time, so the picture and the time always belong together. */

/** @import {Frame} from "./types.d.ts" */

import { askForFrame } from "./connection.js";
import { byId } from "./dom.js";
import { state, update } from "./state.js";
import { keepInView } from "./view.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 1.5, 2, 4, 8, 16];
const MOST_FRAMES_A_SECOND = 30;
const LONGEST_HOP_SECONDS = 0.2; // at normal speed. A slow decoder slows the video down, and skips no more than this
const LONGEST_WAIT_MS = 2000;

const canvas = byId("picture", HTMLCanvasElement);
const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/** It counts up whenever the player is told something new, which ends what it was doing. */
let turn = 0;
let scrubbedTo = /** @type {number | null} */ (null);
let isScrubbing = false;
let stopAt = Infinity;

/**
 * @param {number} seconds
 * @param {number} step
 */
async function fetched(seconds, step = 0) {
  const size = Math.round(Math.min(canvas.clientWidth, canvas.clientHeight) * (state.playing ? 1 : devicePixelRatio));
  const frame = await askForFrame({ recording: state.recording, seconds, step, size });
  return { frame, bitmap: await createImageBitmap(frame.jpeg) };
}

/**
 * @param {{frame: Frame, bitmap: ImageBitmap}} picture
 * @param {number} own The turn in which it was asked for.
 */
function paint({ frame, bitmap }, own) {
  if (own === turn) {
    if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
      Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
    }
    context.drawImage(bitmap, 0, 0);
    update({ frame, time: frame.start });
  }
  bitmap.close();
}

export function blank() {
  pause();
  context.reset();
}

export function pause() {
  turn += 1;
  update({ playing: false });
}

/**
 * Pause at the frame that lies some steps from that at a time.
 * @param {number} seconds
 */
export async function seek(seconds, step = 0) {
  pause();
  const own = turn;
  paint(await fetched(seconds, step), own);
  keepInView(state.time);
}

/**
 * The same for a pointer, which moves on before the frame has come.
 * @param {number} seconds
 */
export async function scrub(seconds) {
  scrubbedTo = seconds;
  if (isScrubbing) return;
  isScrubbing = true;
  pause();
  try {
    while (scrubbedTo !== null) {
      const [wanted, own] = [scrubbedTo, turn];
      scrubbedTo = null;
      paint(await fetched(wanted), own);
    }
  } finally {
    isScrubbing = false;
  }
}

/** Resolves with whether it has played up to that time, or to the end. */
export async function play(until = Infinity) {
  turn += 1;
  stopAt = until;
  const own = turn;
  let origin = { seconds: state.time, ms: performance.now() };
  update({ playing: true });
  try {
    while (own === turn) {
      const { frame, speed } = state;
      const end = Math.min(until, state.lanes?.duration ?? 0) - 0.001;
      if (frame.end >= end) return true;
      const due = origin.seconds + ((performance.now() - origin.ms) / 1000) * speed;
      const hop = Math.min(Math.max(due - frame.start, speed / MOST_FRAMES_A_SECOND), speed * LONGEST_HOP_SECONDS);
      const picture = await fetched(Math.max(frame.end, Math.min(frame.start + hop, end)));
      const wait = ((picture.frame.start - origin.seconds) / speed) * 1000 - (performance.now() - origin.ms);
      await new Promise((resolve) => setTimeout(resolve, Math.min(wait, LONGEST_WAIT_MS)));
      if (wait < -200 || wait > LONGEST_WAIT_MS) origin = { seconds: picture.frame.start, ms: performance.now() };
      const wasInView = state.time >= state.view[0] && state.time <= state.view[1];
      paint(picture, own);
      if (wasInView) keepInView(state.time);
    }
    return false;
  } finally {
    if (own === turn) pause();
  }
}

/** Where it was last told to stop. */
export function stoppingAt() {
  return stopAt;
}

/** @param {1 | -1} step */
export function changeSpeed(step) {
  update({ speed: SPEEDS[SPEEDS.indexOf(state.speed) + step] ?? state.speed });
}
