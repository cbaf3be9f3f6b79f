/** How times, amounts and classes are shown. */

import { classes } from "./state.js";

const COLOURS = [
  "#5aa9f5",
  "#f5a04a",
  "#5fcf8b",
  "#f2777a",
  "#b79bf7",
  "#e6d35a",
  "#f08fd0",
  "#4fd1d9",
  "#c9a383",
  "#a8cf5a",
];

export const CLASS_KEYS = [..."1234567890QWETYADFGH"];

/** @param {string} label */
export function colourOf(label) {
  return COLOURS[classes().indexOf(label) % COLOURS.length] ?? "#a0a8b8";
}

/** @param {number} seconds */
export function clockTime(seconds, decimals = 0) {
  const ticks = Math.round(seconds * 10 ** decimals);
  const whole = Math.floor(ticks / 10 ** decimals);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const head = hours ? `${hours}:${padded(minutes, 2)}` : minutes;
  return `${head}:${padded(whole % 60, 2)}${decimals ? `.${padded(ticks % 10 ** decimals, decimals)}` : ""}`;
}

/** @param {number} seconds */
export function amount(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${(seconds / 60).toFixed(seconds < 600 ? 1 : 0)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {number} share */
export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/**
 * @param {number} number
 * @param {number} digits
 */
function padded(number, digits) {
  return String(number).padStart(digits, "0");
}
