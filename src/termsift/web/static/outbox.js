// Writes, sent one at a time and in order. Labels that termsift did not live to receive are kept in the browser,
// under a digest of their text, and the next page on the same store sends them.

import { connection, get, post } from "./server.js";
import { refreshState, state } from "./state.js";

const PREFIX = `termsift unsent ${state.name} `;

const unsent = new Set();
let last = Promise.resolve();

/** The server's answer, once all earlier writes have theirs. `body` may be a promise. */
export function send(route, body, text = null) {
  const write = { route, body, text };
  unsent.add(write);
  const answer = last
    .then(async () => post(route, await body))
    .finally(() => {
      unsent.delete(write);
      write.key?.then((key) => localStorage.removeItem(key));
      refreshState();
    });
  last = answer.catch(() => {});
  return answer;
}

/** Resolves when all the writes so far are answered. */
export function settled() {
  return last;
}

/** Send the labels that an earlier page kept, but none over a person's later one. Returns how many. */
export async function sendKept() {
  let sent = 0;
  for (const [key, kept] of Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX))) {
    const body = JSON.parse(kept);
    const item = await get("item", { id: body.id }).catch(() => null);
    if (item && (await keyOf(item.text)) !== key) continue; // It is for another store of this name.
    localStorage.removeItem(key);
    if (item && (item.label === null || item.is_model_labelled)) {
      await send("label", body, item.text).then(() => sent++, reportError);
    }
  }
  return sent;
}

async function keyOf(text) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return PREFIX + btoa(String.fromCharCode(...new Uint8Array(digest)));
}

connection.addEventListener("change", () => {
  if (!connection.trouble) return;
  for (const write of unsent) {
    if (write.route !== "label" || write.key) continue;
    write.key = keyOf(write.text);
    write.key.then((key) => localStorage.setItem(key, JSON.stringify(write.body)));
  }
});

addEventListener("beforeunload", (event) => {
  if ([...unsent].some((write) => !write.key)) event.preventDefault();
});
