// Writes, sent one at a time and in order. Labels that termsift did not live to receive are kept in the
// browser, under a digest of their text, and the next page on the same store sends them.

import { connection, get, post } from "./server.js";
import { refreshState, state } from "./state.js";

const PREFIX = `termsift unsent ${state.name} `;

const unsent = new Set();
let last = Promise.resolve();

/** The server's answer, once all earlier writes have theirs. `item` is a text that it is about, if any. */
export function send(route, body, item = null) {
  const write = { route, body, item };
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

/** Send what an earlier page kept, unless its text has had another label since. Returns whether any went. */
export async function sendKept() {
  let hasSent = false;
  for (const [key, kept] of Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX))) {
    const { route, body, id, label } = JSON.parse(kept);
    const item = await get("item", { id }).catch(() => null);
    if (item && (await keyOf(item.text)) !== key) continue; // It is for another store of this name.
    localStorage.removeItem(key);
    if (item && JSON.stringify(item.label) === JSON.stringify(label)) {
      await send(route, body, item).then(() => (hasSent = true), reportError);
    }
  }
  return hasSent;
}

async function keyOf(text) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return PREFIX + btoa(String.fromCharCode(...new Uint8Array(digest)));
}

connection.addEventListener("change", () => {
  if (!connection.trouble) return;
  for (const write of unsent) {
    const { route, body, item } = write;
    if (!item || write.key) continue;
    write.key = keyOf(item.text);
    write.key.then((key) =>
      localStorage.setItem(key, JSON.stringify({ route, body, id: item.id, label: item.label })),
    );
  }
});

addEventListener("beforeunload", (event) => {
  if ([...unsent].some((write) => !write.key)) event.preventDefault();
});
