/** What surrounds the picture: the time, the speed, the labels of this frame, and messages. */

import { byId, coloured, element } from "./dom.js";
import { clockTime, colourOf } from "./names.js";
import { state, whenChanged } from "./state.js";
import { shown } from "./suggestions.js";

/**
 * @param {string} id
 * @param {() => string} text
 */
function showText(id, text) {
  whenChanged(
    () => [text()],
    () => byId(id).replaceChildren(text()),
  );
}

showText("time", () => (state.lanes ? `${clockTime(state.time, 2)} / ${clockTime(state.lanes.duration)}` : ""));
showText("frame", () => (state.lanes ? `frame ${state.frame.number}` : ""));
showText("speed", () => `${state.speed}×`);
showText("play", () => (state.playing ? "Pause" : "Play"));
showText("brightness", () => (state.brightness > 1 ? `Brighter ${state.brightness}×` : "Brighter"));
showText("screen-text", () => state.screenText);

whenChanged(
  () => [state.brightness],
  () => byId("picture").style.setProperty("filter", state.brightness > 1 ? `brightness(${state.brightness})` : null),
);

whenChanged(
  () => [state.message],
  () => byId("message").replaceChildren(...(state.message ? [state.message] : [])),
);

whenChanged(
  () => [state.frame, state.lanes, state.marking, state.stretch],
  () => {
    const middle = state.frame.start + Math.min(state.frame.end - state.frame.start, 1) / 2;
    /** @param {import("./types.d.ts").Bout[]} bouts */
    const here = (bouts) => bouts.filter(([, start, end]) => start <= middle && middle < end).map(([label]) => label);
    const own = new Set([...here(state.lanes?.bouts ?? []), ...state.marking.keys()]);
    const suggested = state.marking.size ? [] : here(shown("suggestions"));
    byId("on-screen").replaceChildren(
      ...[...own].map((label) => coloured(element("li", {}, label), colourOf(label))),
      ...suggested.map((label) => coloured(element("li", { className: "suggestion" }, `${label}?`), colourOf(label))),
    );
  },
);
