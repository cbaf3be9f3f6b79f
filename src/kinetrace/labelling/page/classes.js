/** The lanes' names, and adding, renaming and removing classes. */

import { perform } from "./commands.js";
import { ask, askToWrite } from "./connection.js";
import { byId, coloured, element } from "./dom.js";
import { mark, requireNoneOpen } from "./marking.js";
import { select } from "./moving.js";
import { CLASS_KEYS, colourOf } from "./names.js";
import { classes, mayOverlap, state, whenChanged } from "./state.js";

const list = byId("lane-names");
const typed = byId("class-name", HTMLInputElement);
const overlaps = byId("overlaps", HTMLInputElement);
const renaming = byId("renaming", HTMLDialogElement);
const newName = byId("new-name", HTMLInputElement);

/** @param {string} name */
function rename(name) {
  newName.value = name;
  renaming.returnValue = "";
  renaming.onclose = () => {
    const [choice, { value }] = [renaming.returnValue, newName];
    if (choice === "remove") perform(() => ask("RemoveClass", { name }));
    if (choice === "rename") perform(() => askToWrite("RenameClass", { name, newName: value }));
  };
  perform(() => {
    requireNoneOpen();
    select(null); // its suggestions would keep the old name
    renaming.showModal();
    newName.select();
  });
}

/**
 * @param {string} name
 * @param {number} index
 */
function row(name, index) {
  const key = element("button", { type: "button", className: "key" }, CLASS_KEYS[index] ?? "•");
  key.ariaLabel = `Start or end ${name}`;
  key.title = "Start a bout here, or end it";
  key.onclick = () => perform((moment) => mark(name, moment));
  const title = element(
    "button",
    { type: "button", className: "name", title: name, onclick: () => rename(name) },
    name,
  );
  return coloured(element("li", {}, key, title), colourOf(name));
}

whenChanged(
  () => [classes().join("\n")],
  () =>
    list.replaceChildren(
      element("li", { title: "Where all that happens is labelled" }, "scored"),
      ...classes().map(row),
    ),
);

whenChanged(
  () => [state.marking, classes().join("\n")],
  () => {
    for (const [index, key] of list.querySelectorAll(".key").entries()) {
      key.ariaPressed = String(state.marking.has(classes()[index] ?? ""));
    }
  },
);

whenChanged(
  () => [mayOverlap(), state.overview?.hasOverlaps],
  () => {
    overlaps.checked = mayOverlap();
    overlaps.disabled = Boolean(state.overview?.hasOverlaps);
    const why = overlaps.disabled ? "Some of the labels do" : "If not, a new bout cuts back those that it covers";
    overlaps.parentElement?.setAttribute("title", why);
  },
);

overlaps.addEventListener("change", () => {
  const allowed = overlaps.checked;
  perform(() => ask("AllowOverlaps", { allowed }));
});

byId("new-class").addEventListener("submit", (event) => {
  const name = typed.value;
  event.preventDefault();
  typed.value = "";
  if (name.trim()) perform(() => ask("AddClass", { name }));
  else typed.blur();
});

typed.addEventListener("focus", () => typed.setAttribute("placeholder", "Name, or Esc"));
typed.addEventListener("blur", () => typed.setAttribute("placeholder", "New class (C)"));
