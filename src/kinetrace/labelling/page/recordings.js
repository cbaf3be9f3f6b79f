/** The list of recordings, with how much of each is labelled. */

/** @import {Recording} from "./types.d.ts" */

import { leaving, perform } from "./commands.js";
import { byId, element } from "./dom.js";
import { open } from "./moving.js";
import { amount, clockTime, percent } from "./names.js";
import { state, whenChanged } from "./state.js";

/** @type {{button: HTMLElement, note: HTMLElement}[]} */
const rows = [];

/**
 * @param {Recording} recording
 * @param {number} number
 */
function addRow({ name }, number) {
  const note = element("small");
  const button = element("button", { type: "button" }, element("span", {}, name), note, element("i"));
  button.onclick = () => perform(leaving(() => open(number)));
  byId("recordings").append(element("li", {}, button));
  rows.push({ button, note });
}

whenChanged(
  () => [state.overview],
  () => {
    const recordings = state.overview?.recordings ?? [];
    if (!rows.length) recordings.forEach(addRow);
    let [all, allLabelled] = [0, 0];
    for (const [number, { name, seconds, labelled, error }] of recordings.entries()) {
      const row = rows[number];
      if (!row) continue;
      row.note.textContent = error ? "unusable" : seconds === null ? "…" : clockTime(seconds);
      row.note.classList.toggle("warning", Boolean(error));
      row.button.title = `${name}: ${error || `${percent(labelled / (seconds ?? 1))} labelled`}`;
      row.button.style.setProperty("--labelled", `${(100 * labelled) / (seconds ?? 1)}%`);
      all += seconds ?? 0;
      allLabelled += labelled;
    }
    byId("total").textContent = `${amount(allLabelled)} of ${amount(all)} labelled`;
  },
);

whenChanged(
  () => [state.recording, rows.length],
  () => {
    for (const [number, { button }] of rows.entries()) button.ariaCurrent = String(number === state.recording);
    rows[state.recording]?.button.scrollIntoView({ block: "nearest" });
  },
);
