/** The dialog in which the model and the study's tables are saved. */

import { perform } from "./commands.js";
import { ask, Refusal, token } from "./connection.js";
import { byId, element } from "./dom.js";
import { requireNoneOpen } from "./marking.js";
import { state, whenChanged } from "./state.js";

const outcome = byId("outcome");

/** @param {string} text */
function warning(text) {
  return element("p", { className: "warning" }, text);
}

/** @param {boolean} tables */
function save(tables) {
  const typed = tables ? byId("bin", HTMLInputElement).value.trim() : "";
  perform(async () => {
    try {
      if (typed && !/^\d+([.,]\d{1,2})?$/.test(typed))
        throw new Refusal("give the seconds as a plain number, such as 60");
      requireNoneOpen();
      await ask("Save", { tables, binSeconds: typed ? Number(typed.replace(",", ".")) : null });
      outcome.replaceChildren(...contents());
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      outcome.replaceChildren(warning(`Not saved: ${error.message}`));
    }
  });
}

function contents() {
  if (!state.overview) return [];
  const { saving, written, leftOut, folder, saveError, outdated } = state.overview;
  if (saving) {
    const text = `${saving.step}… You can close this and go on labelling.`;
    return [element("p", {}, text), element("progress", saving.share ? { value: saving.share } : {})];
  }
  const links = written.map((name) => element("a", { href: `results/${name}?token=${token}`, download: name }, name));
  const parts = links.length ? [element("p", { className: "row" }, `Saved in ${folder}:`, ...links)] : [];
  if (links.length && outdated) parts.push(warning("The labels have changed since."));
  parts.push(...leftOut.map((why) => warning(`Left out: ${why}`)));
  if (saveError) parts.push(warning(`Not saved: ${saveError}`));
  return parts;
}

byId("save-model").addEventListener("click", () => save(false));
byId("save-tables").addEventListener("click", () => save(true));

whenChanged(
  () => {
    const { saving, written, saveError, outdated } = state.overview ?? {};
    return [JSON.stringify([saving, written, saveError, outdated])];
  },
  () => outcome.replaceChildren(...contents()),
);
