/** The card that says what is selected, and what can be done with it. */

/** @import {Item, Stretch} from "./types.d.ts" */

import { buttonFor, perform } from "./commands.js";
import { byId, coloured, element } from "./dom.js";
import { clockTime, colourOf } from "./names.js";
import { classes, state, whenChanged } from "./state.js";
import { give } from "./stretches.js";
import { suggestedInStretch } from "./suggestions.js";

const TITLES = {
  doubt: "The model is unsure here",
  random: "A stretch by chance",
  check: "A check, with no suggestions",
};

/**
 * @param {string} title
 * @param {string} text
 * @param {HTMLElement[]} buttons
 */
function card(title, text, ...buttons) {
  return [element("h2", {}, title), element("div", { className: "actions" }, ...buttons), element("p", {}, text)];
}

/** @param {string} lead */
function chips(lead) {
  const buttons = classes().map((label) =>
    coloured(
      element("button", { type: "button", onclick: () => perform((moment) => give(label, moment)) }, label),
      colourOf(label),
    ),
  );
  return element("div", { className: "row chips" }, element("small", {}, lead), ...buttons);
}

/**
 * @param {number} start
 * @param {number} end
 */
function times(start, end) {
  return `${clockTime(start, 2)} to ${clockTime(end, 2)}`;
}

/** @param {Item} item */
function aboutItem({ kind, bout: [label, start, end] }) {
  const replay = buttonFor("replay", "Replay");
  if (kind === "bout") {
    const text = `${times(start, end)}. Drag an edge, or move it to this frame with I or O.`;
    return [
      ...card(`Your label: ${label}`, text, buttonFor("remove", "Delete"), replay, buttonFor("cancel", "Done")),
      chips("It is"),
    ];
  }
  const text = `${times(start, end)}. Drag an edge to correct it. If you reject it, that time is scored as having no label.`;
  const buttons = [buttonFor("accept", "Accept", "primary"), buttonFor("remove", "Reject"), replay];
  return [...card(`Suggested: ${label}`, text, ...buttons), chips("No, it is")];
}

/** @param {Stretch} stretch */
function aboutStretch({ start, end, reason }) {
  const suggested = [
    ...new Set(
      suggestedInStretch()
        .sort((one, other) => one[1] - other[1])
        .map(([label]) => label),
    ),
  ];
  const isScored = state.lanes?.scored.some(([from, to]) => from < end - 0.01 && to > start + 0.01);
  const buttons = suggested.length
    ? [buttonFor("accept", "Accept", "primary"), buttonFor("score", "Only mine")]
    : [buttonFor("score", "Scored", "primary")];
  if (isScored) buttons.push(buttonFor("unscore", "Not scored"));
  buttons.push(buttonFor("replay", "Replay"), reason ? buttonFor("next", "Skip") : buttonFor("cancel", "Done"));
  const advice = suggested.length
    ? `Suggested: ${suggested.slice(0, 5).join(", ")}.`
    : "Once all that happens in it is labelled, say that it is scored.";
  return [
    ...card(reason ? TITLES[reason] : "A stretch", `${times(start, end)}. ${advice}`, ...buttons),
    chips("All of it is"),
  ];
}

function contents() {
  if (!classes().length) {
    const text =
      "Name each action or state that you want to find. In a stretch that you call scored, all else is background.";
    return card("Add your classes", text, buttonFor("newClass", "Add a class", "primary"));
  }
  if (state.picked) return aboutItem(state.picked);
  if (state.stretch) return aboutStretch(state.stretch);
  const text =
    "Press a class's key where a bout starts and ends, or drag in its lane. Drag in the top lane over what you have labelled in full. Or go where labels teach the most.";
  return card("Label", text, buttonFor("next", "Next", "primary"));
}

let last = "";

whenChanged(
  () => [state.picked, state.stretch, state.lanes, state.overview && classes().join("\n")],
  () => {
    const made = state.overview ? contents() : [];
    const text = made.map((each) => each.textContent).join("\n");
    if (text !== last) byId("guide").replaceChildren(...made); // or a button might be replaced during a click
    last = text;
  },
);
