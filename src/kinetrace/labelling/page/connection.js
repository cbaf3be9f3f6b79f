/** The socket to the server: requests with their answers, and the news that it sends. */

/** @import {Answer, Frame, Lanes, Overview} from "./types.d.ts" */

import { state, update } from "./state.js";

export const token = new URLSearchParams(location.search).get("token") ?? "";

/** The server has not done what was asked, and says why. */
export class Refusal extends Error {}

const HEAD_BYTES = 24;
const STOPPED = "kinetrace has stopped, so that was not done";

/** @type {Map<number, {resolve: (answer: Answer | Frame) => void, reject: (error: Error) => void}>} */
const waiting = new Map();
const socket = new WebSocket(`ws://${location.host}/socket?token=${encodeURIComponent(token)}`);
let lastId = 0;

socket.binaryType = "arraybuffer";

socket.addEventListener("message", ({ data }) => {
  if (data instanceof ArrayBuffer) {
    const head = new DataView(data);
    settle(head.getUint32(0, true), {
      number: head.getUint32(4, true),
      start: head.getFloat64(8, true),
      end: head.getFloat64(16, true),
      jpeg: new Blob([new Uint8Array(data, HEAD_BYTES)], { type: "image/jpeg" }),
    });
    return;
  }
  /** @type {Answer | Overview | Lanes} */
  const news = JSON.parse(data);
  if (news.type === "answer") settle(news.id, news);
  else if (news.type === "overview") update({ overview: news });
  else if (news.recording === state.recording) update({ lanes: news });
});

/** Resolves once the first overview is in the state. */
export const ready = new Promise((resolve) => socket.addEventListener("message", resolve, { once: true }));

socket.addEventListener("close", () => {
  update({ offline: true, playing: false });
  for (const { reject } of waiting.values()) reject(new Refusal("kinetrace has stopped"));
  waiting.clear();
});

/**
 * @param {number} id
 * @param {Answer | Frame} answer
 */
function settle(id, answer) {
  const promise = waiting.get(id);
  waiting.delete(id);
  if ("error" in answer) promise?.reject(new Refusal(answer.error));
  else promise?.resolve(answer);
}

/**
 * @param {object} request
 * @returns {Promise<Answer | Frame>}
 */
function send(request) {
  return new Promise((resolve, reject) => {
    if (socket.readyState !== WebSocket.OPEN) throw new Refusal(STOPPED);
    lastId += 1;
    waiting.set(lastId, { resolve, reject });
    socket.send(JSON.stringify({ ...request, id: lastId }));
  });
}

/**
 * What the request has changed is in the state by the time of its answer.
 * @param {string} type A class in `requests.py`.
 * @param {object} [fields]
 */
export function ask(type, fields) {
  return /** @type {Promise<Answer>} */ (send({ type, ...fields }));
}

/**
 * The same for a request that changes the table. The page says "saved" only once it is answered.
 * @param {string} type
 * @param {object} [fields]
 */
export async function askToWrite(type, fields) {
  update({ unsaved: state.unsaved + 1 });
  try {
    const answer = await ask(type, fields);
    update({ refused: false, steps: answer.steps });
    return answer;
  } catch (error) {
    update({ refused: type === "EditLabels" || state.refused });
    throw error;
  } finally {
    update({ unsaved: state.unsaved - 1 });
  }
}

/** @param {{recording: number, seconds: number, step: number, size: number}} fields */
export function askForFrame(fields) {
  return /** @type {Promise<Frame>} */ (send({ type: "Frame", ...fields }));
}
