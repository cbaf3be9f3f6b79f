/** Which times the timeline shows. */

import { state, update } from "./state.js";

const NARROWEST_SECONDS = 1;

/**
 * As near to that as the recording allows.
 * @param {number} start
 * @param {number} seconds
 */
export function showTimes(start, seconds) {
  const duration = state.lanes?.duration ?? 1;
  const width = Math.min(Math.max(seconds, NARROWEST_SECONDS), duration);
  const left = Math.min(Math.max(start, 0), duration - width);
  update({ view: [left, left + width] });
}

export function viewSeconds() {
  return state.view[1] - state.view[0];
}

/**
 * @param {number} factor By which the view widens.
 * @param {number} [around] The time that keeps its place.
 */
export function zoom(factor, around = state.time) {
  const width = Math.max(viewSeconds() * factor, NARROWEST_SECONDS);
  const share = (around - state.view[0]) / viewSeconds();
  showTimes(around - width * (share < 0 || share > 1 ? 0.5 : share), width);
}

/** @param {number} seconds */
export function keepInView(seconds) {
  const [start, end] = state.view;
  if (seconds < start) showTimes(seconds - viewSeconds() / 2, viewSeconds());
  else if (seconds > end) showTimes(seconds - viewSeconds() / 10, viewSeconds());
}

/**
 * @param {number} seconds
 * @param {number} width Of the timeline, in pixels.
 */
export function xOf(seconds, width) {
  return ((seconds - state.view[0]) / viewSeconds()) * width;
}
