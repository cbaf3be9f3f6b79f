/** The labelling page. Each of these modules keeps its part of it up to date. */

import "./classes.js";
import "./commands.js";
import "./figure.js";
import "./guide.js";
import "./pointer.js";
import "./recordings.js";
import "./results.js";
import "./screen.js";
import "./status.js";

import { ready } from "./connection.js";
import { open } from "./moving.js";
import { run } from "./queue.js";
import { state } from "./state.js";

run(async () => {
  await ready;
  const wanted = Number(location.hash.slice(1)) - 1;
  await open(state.overview?.recordings[wanted] ? wanted : 0);
});
