/** Commands run one after another, so that keys that are typed ahead act on what the earlier ones have done. */

import { Refusal } from "./connection.js";
import { say } from "./state.js";

let last = Promise.resolve();
let waiting = 0;

/** @param {() => unknown} command */
export function run(command) {
  waiting += 1;
  last = last
    .then(command)
    .then(() => {}, report)
    .finally(() => {
      waiting -= 1;
    });
}

export function isBusy() {
  return waiting > 0;
}

/** @param {unknown} error */
export function report(error) {
  if (error instanceof Refusal) say(error.message);
  else reportError(error);
}
