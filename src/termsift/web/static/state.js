// The store's name, classes and counts, kept up to date with this tab's writes and everyone else's.

import { get, pause, report } from "./server.js";

const LOOK_MS = 2000;
// A tunnel that has died gives no error, only silence.
const SILENCE_MS = 15000;

const changes = new EventTarget();
let lastAsked = 0;
let lastAnswered = 0;

export let state = await get("state");

export function classNames() {
  return state.classes.map((entry) => entry.name);
}

/** Call `listener` after each change, until `signal` aborts. */
export function onState(listener, signal) {
  changes.addEventListener("change", () => listener(), { signal });
}

export async function refreshState() {
  const turn = ++lastAsked;
  const fresh = await get("state");
  if (turn < lastAnswered) return;
  lastAnswered = turn;
  if (JSON.stringify(fresh) === JSON.stringify(state)) return;
  state = fresh;
  changes.dispatchEvent(new Event("change"));
}

export async function followState() {
  for (;;) {
    await pause(LOOK_MS);
    const alarm = setTimeout(report, SILENCE_MS, "gone");
    await refreshState().catch(reportError);
    clearTimeout(alarm);
  }
}
