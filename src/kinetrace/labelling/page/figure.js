/** The held-out figure, and how it has grown with the labels. */

/** @import {Figure} from "./types.d.ts" */

import { byId, element, shape } from "./dom.js";
import { amount, percent } from "./names.js";
import { classes, state, whenChanged } from "./state.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [280, 104, 34, 272, 7, 86];

const TELLING_CHECKS = 25;

const byClass = element("details");

/** @param {Figure[]} figures From the most labels to the fewest. */
function curve(figures) {
  const most = figures[0]?.seconds || 1;
  const x = (/** @type {number} */ seconds) => LEFT + (seconds / most) * (RIGHT - LEFT);
  const y = (/** @type {number} */ share) => BOTTOM - share * (BOTTOM - TOP);
  /** @param {(figure: Figure) => number} value */
  const points = (value) => figures.map((each) => `${x(each.seconds)},${y(value(each))}`);
  const band = [...points((each) => each.mean_f1_interval[0]), ...points((each) => each.mean_f1_interval[1]).reverse()];
  const told = figures.map((each) => `${percent(each.mean_f1)} from ${amount(each.seconds)}`).join(", ");
  return shape(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" },
    shape("title", {}, `Mean F1: ${told}`),
    ...[0, 0.5, 1].flatMap((share) => [
      shape("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) }),
      shape("text", { x: LEFT - 4, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    shape("polygon", { class: "band", points: band.join(" ") }),
    shape("polyline", { class: "curve", points: points((each) => each.mean_f1).join(" ") }),
    ...figures.map((each) => shape("circle", { cx: x(each.seconds), cy: y(each.mean_f1), r: 3 })),
    shape("text", { x: LEFT, y: HEIGHT - 3 }, "0"),
    shape("text", { x: RIGHT, y: HEIGHT - 3, "text-anchor": "end" }, `${amount(most)} of labels`),
  );
}

function contents() {
  const { figures = [], checks = 0, leastChecks = 0 } = state.overview ?? {};
  const [title, [figure]] = [element("h2", {}, "How good the suggestions are"), figures];
  if (!figure) {
    const lack = checks < leastChecks ? `It needs ${leastChecks} of them, and has ${checks}.` : "It needs more labels.";
    const seen = state.overview?.hasSavedModel ? " What the saved model was trained on does not count." : "";
    return [
      title,
      element("p", {}, `This is measured on checks, which are one in five of Next's stretches. ${lack}${seen}`),
    ];
  }
  const [low, high] = figure.mean_f1_interval.map((share) => Math.round(100 * share));
  const lines = classes().map((name) => {
    const f1 = Object.hasOwn(figure.f1, name) ? percent(figure.f1[name] ?? 0) : "in no check";
    return element("li", {}, element("span", {}, name), element("small", {}, f1));
  });
  byClass.replaceChildren(element("summary", {}, "F1 of each class"), element("ul", {}, ...lines));
  return [
    title,
    element(
      "p",
      {},
      element("b", {}, percent(figure.mean_f1)),
      ` mean F1 (${low} to ${high}), and ${percent(figure.frame_accuracy)} of the time right`,
    ),
    curve(figures),
    element("small", {}, `On ${checks} checks: stretches of these recordings that were drawn by chance, and held out.`),
    element(
      "small",
      { className: "warning" },
      checks < TELLING_CHECKS ? "That is too few to say whether more labels would help." : "",
    ),
    byClass,
  ];
}

whenChanged(
  () => [JSON.stringify(state.overview && [state.overview.figures, state.overview.checks, classes()])],
  () => byId("figure").replaceChildren(...(state.overview ? contents() : [])),
);
