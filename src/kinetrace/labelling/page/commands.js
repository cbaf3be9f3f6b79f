/** Every command with its keys. Buttons name one in `data-command`, and the list of keys is made from this. */

/** @import {Moment} from "./types.d.ts" */
/** @typedef {{keys: string[], help: string, run: (moment: Moment) => unknown}} Command */

import { byId, element } from "./dom.js";
import * as edit from "./editing.js";
import { mark, requireNoneOpen, setEdge } from "./marking.js";
import * as move from "./moving.js";
import { CLASS_KEYS } from "./names.js";
import { changeSpeed, play, seek, stoppingAt } from "./player.js";
import { isBusy, report, run } from "./queue.js";
import { classes, state, update } from "./state.js";
import * as stretch from "./stretches.js";
import { showTimes, zoom } from "./view.js";

/**
 * @param {string} keys The first is shown on buttons.
 * @param {string} help
 * @param {Command["run"]} action
 * @returns {Command}
 */
function command(keys, help, action) {
  return { keys: keys.split(" "), help, run: action };
}

/** @param {string} id */
function dialog(id) {
  return () => byId(id, HTMLDialogElement).showModal();
}

/** @param {1 | -1} step */
function speedBy(step) {
  changeSpeed(step);
  if (state.playing) play(stoppingAt()).catch(report);
}

/** @param {() => unknown} action One that goes elsewhere. */
export function leaving(action) {
  return () => {
    requireNoneOpen();
    return action();
  };
}

/** @type {Record<string, Record<string, Command>>} */
const GROUPS = {
  Playing: {
    play: command("Space", "play or pause", move.togglePlaying),
    frameBack: command("←", "one frame back", () => seek(state.time, -1)),
    frameOn: command("→", "one frame on", () => seek(state.time, 1)),
    secondBack: command("Shift+←", "a second back", () => move.jump(state.time - 1)),
    secondOn: command("Shift+→", "a second on", () => move.jump(Math.max(state.time + 1, state.frame.end))),
    farBack: command("J", "ten seconds back", () => move.jump(state.time - 10)),
    farOn: command("L", "ten seconds on", () => move.jump(Math.max(state.time + 10, state.frame.end))),
    start: command("Home", "to the start", () => seek(0)),
    end: command("End", "to the end", () => seek(state.lanes?.duration ?? 0)),
    slower: command(", <", "slower", () => speedBy(-1)),
    faster: command(". >", "faster", () => speedBy(1)),
    replay: command("R", "replay what is selected", move.replay),
  },
  Marking: {
    newClass: command("C", "add a class", () => byId("class-name").focus()),
    pickLater: command("↓", "pick the next bout or suggestion", () => move.pickNeighbour(1)),
    pickEarlier: command("↑", "pick the one before", () => move.pickNeighbour(-1)),
    setStart: command("I", "start what is picked, or a stretch, here", (moment) => setEdge("start", moment)),
    setEnd: command("O", "end it here", (moment) => setEdge("end", moment)),
    remove: command("X Delete Backspace", "delete or reject what is picked", edit.remove),
    cancel: command("Esc", "let go of it", edit.cancel),
    undo: command("Z Ctrl+Z", "undo", () => edit.takeBack("Undo")),
    redo: command("Shift+Z Ctrl+Shift+Z Ctrl+Y", "redo", () => edit.takeBack("Redo")),
  },
  "The loop": {
    next: command("N", "the stretch that would teach most", leaving(move.next)),
    accept: command("Enter", "accept what is suggested", stretch.accept),
    score: command("S", "the stretch is scored, as it is", stretch.score),
    unscore: command("U", "it is not scored", stretch.unscore),
    results: command("M", "the model and the tables", dialog("results")),
  },
  Looking: {
    zoomIn: command("+ =", "zoom in", () => zoom(0.5)),
    zoomOut: command("-", "zoom out", () => zoom(2)),
    zoomAll: command("V", "view the whole recording", () => showTimes(0, Infinity)),
    recordingBefore: command(
      "PageUp",
      "the recording before",
      leaving(() => move.open(state.recording - 1)),
    ),
    recordingAfter: command(
      "PageDown",
      "the next recording",
      leaving(() => move.open(state.recording + 1)),
    ),
    brighter: command("B", "brighten the picture", () =>
      update({ brightness: state.brightness < 8 ? 2 * state.brightness : 1 }),
    ),
    notices: command("!", "notes on the videos and the table", dialog("notices")),
    help: command("?", "these keys", dialog("help")),
  },
};

const COMMANDS = new Map(Object.values(GROUPS).flatMap(Object.entries));
/** @type {Record<string, string>} */
const KEY_NAMES = { " ": "Space", Escape: "Esc", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

/**
 * While the video plays, the moment is now. If not, it is wherever the commands before this one have led.
 * @param {Command["run"]} action
 */
export function perform(action) {
  const [frame, givenAt] = [state.playing ? state.frame : null, performance.now()];
  run(() => action({ ...(frame ?? state.frame), givenAt }));
}

/**
 * @param {string} name
 * @param {string} text
 */
export function buttonFor(name, text, className = "") {
  const button = element("button", { type: "button", className }, text, element("kbd", {}, COMMANDS.get(name).keys[0]));
  button.dataset.command = name;
  return button;
}

/**
 * Shift counts only where it does not make the character. A digit is known by its place, as AZERTY needs.
 * @param {KeyboardEvent} event
 */
function nameOf(event) {
  const key = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1] ?? KEY_NAMES[event.key] ?? event.key;
  const isPlain = key.length > 1 || /[\p{L}\d←→]/u.test(key);
  const ctrl = event.ctrlKey || event.metaKey ? "Ctrl+" : "";
  return `${ctrl}${event.shiftKey && isPlain ? "Shift+" : ""}${key.length === 1 ? key.toUpperCase() : key}`;
}

/**
 * @param {string} name
 * @returns {Command["run"] | undefined}
 */
function actionOf(name) {
  const label = classes()[CLASS_KEYS.indexOf(name.replace(/^Shift\+/, ""))];
  if (label === undefined) return [...COMMANDS.values()].find(({ keys }) => keys.includes(name))?.run;
  return name.startsWith("Shift+") ? (moment) => stretch.give(label, moment) : (moment) => mark(label, moment);
}

document.addEventListener("keydown", (event) => {
  const [name, { target }] = [nameOf(event), event];
  if (target instanceof HTMLInputElement && name === "Esc") target.blur();
  const isTyping = target instanceof HTMLInputElement && target.type !== "checkbox";
  const isPressing = target !== document.body && (name === "Enter" || name === "Space");
  const action = actionOf(name);
  if (!action || isTyping || isPressing || event.altKey || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  if (name === "C")
    byId("class-name").focus(); // at once, or the name's first letters would be commands
  else if (!event.repeat || (/[←→JL]$/.test(name) && !isBusy())) perform(action);
});

document.addEventListener("click", ({ target, detail }) => {
  const control = target instanceof Element ? target.closest("button, input[type=checkbox], summary") : null;
  if (!(control instanceof HTMLElement) || control.closest("dialog")) return;
  if (detail) control.blur(); // after a click with the mouse, Space and Enter must not press it again
  if (control.dataset.command) perform(COMMANDS.get(control.dataset.command).run);
});

/**
 * @param {string} key
 * @param {string} help
 */
function helpLine(key, help) {
  return element("li", {}, element("span", {}, element("kbd", {}, key)), help);
}

for (const [title, group] of Object.entries(GROUPS)) {
  const lines = Object.values(group).map(({ keys, help }) => helpLine(keys[0] ?? "", help));
  if (title === "Marking") {
    lines.unshift(
      helpLine("1 2 3…", "start or end a bout; or give the class to what is picked"),
      helpLine("Shift+1…", "give it to the whole stretch"),
    );
  }
  byId("keys").append(element("section", {}, element("h3", {}, title), element("ul", {}, ...lines)));
}
for (const button of document.querySelectorAll("button[data-command]")) {
  if (!(button instanceof HTMLElement)) continue;
  const { keys, help } = COMMANDS.get(button.dataset.command ?? "");
  button.title = `${help} (${keys[0]})`;
}
