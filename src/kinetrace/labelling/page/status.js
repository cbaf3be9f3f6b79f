/** What is saved, what is being worked on, and what has gone wrong. */

/** @import {Overview} from "./types.d.ts" */

import { perform } from "./commands.js";
import { ask, askToWrite } from "./connection.js";
import { byId, element } from "./dom.js";
import { percent } from "./names.js";
import { state, whenChanged } from "./state.js";

function unsavedText() {
  if (state.unsaved) return "Saving…";
  if (state.marking.size) return `Marking ${[...state.marking.keys()].join(", ")}: it is saved when you end it`;
  if (state.overview?.overwritten) return "Some of your edits are not in the table";
  return state.refused ? "Your last edit was not saved" : "";
}

whenChanged(
  () => [unsavedText(), state.overview?.table],
  () => {
    const saved = byId("saved");
    saved.textContent = unsavedText() || (state.overview ? `All saved in ${state.overview.table}` : "");
    saved.dataset.state = unsavedText() ? "waiting" : "saved";
  },
);

addEventListener("beforeunload", (event) => {
  if (!state.offline && (state.unsaved || state.marking.size)) event.preventDefault();
});

/**
 * @param {Overview} overview
 * @returns {[text: string, share?: number]}
 */
function work({ recordings, tracking, describing, learning, suggests, saving }) {
  const usable = recordings.filter(({ error }) => !error);
  /** @param {(recording: Overview["recordings"][number]) => number} done */
  const share = (done) =>
    usable.reduce((sum, each) => sum + (each.seconds ?? 1) * done(each), 0) /
    (usable.reduce((sum, each) => sum + (each.seconds ?? 1), 0) || 1);
  if (saving) return [`${saving.step}…`, saving.share];
  if (tracking) return [`Tracking the motion: ${percent(share(({ read }) => read))}`, share(({ read }) => read)];
  if (describing) return ["Describing the motion", share(({ ready }) => Number(ready))];
  if (learning) return ["Learning…"];
  if (!recordings.some(({ ready }) => ready)) return ["There can be no suggestions; see the notes"];
  return [suggests ? "Suggestions are up to date" : "Suggestions begin once two different things are labelled"];
}

whenChanged(
  () => [state.overview, state.offline],
  () => {
    const [text, share] = state.overview && !state.offline ? work(state.overview) : [""];
    byId("work-text").textContent = text;
    Object.assign(byId("work-share", HTMLProgressElement), { hidden: share === undefined, value: share ?? 0 });
  },
);

/**
 * @param {string} text
 * @param {() => unknown} action
 */
function button(text, action) {
  return element("button", { type: "button", onclick: () => perform(action) }, text);
}

function banner() {
  const { table = "the table", unreadable, overwritten, backup } = state.overview ?? {};
  if (state.offline) {
    return [
      `kinetrace has stopped. All that was saved is in ${table}. To go on, run the same command, and open its new address.`,
    ];
  }
  if (unreadable) return [`${unreadable}. Nothing is written to it until that is mended.`];
  if (!overwritten) return [];
  return [
    `${table} was changed outside this page, and lacks some of your edits. They are kept in ${backup}.`,
    button("Put them back", () => askToWrite("Restore")),
    button("Keep the file as it is", () => ask("AcceptFile")),
  ];
}

whenChanged(
  () => [state.offline, state.overview?.unreadable, state.overview?.overwritten, state.overview?.backup],
  () => byId("banner").replaceChildren(...banner()),
);

function notices() {
  return [...new Set([...(state.lanes?.faults ?? []), ...(state.overview?.notices ?? [])])];
}

whenChanged(notices, () => {
  const [texts, opener] = [notices(), byId("show-notices")];
  byId("notice-list").replaceChildren(...texts.map((text) => element("li", {}, text)));
  opener.hidden = !texts.length;
  opener.replaceChildren(
    element("span", { className: "warning" }, texts.length === 1 ? "1 note" : `${texts.length} notes`),
  );
});
