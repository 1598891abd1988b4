// Writes, sent one at a time and in order. Labels that termsift did not live to receive are kept in the
// browser, under a digest of their text, and the next page on the same store sends them.

import { connection, get, post } from "./server.js";
import { refreshState, state } from "./state.js";
import { inBrowser } from "./storage.js";

const PREFIX = `termsift unsent ${JSON.stringify([state.name, state.labeller])} `;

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
      if (write.key) inBrowser.remove(write.key);
      refreshState();
    });
  last = answer.catch(() => {});
  return answer;
}

/** Resolves when all the writes so far are answered. */
export function settled() {
  return last;
}

/** Send what an earlier page kept. The server refuses any that would overwrite. Returns whether any went. */
export async function sendKept() {
  let hasSent = false;
  for (const [key, kept] of inBrowser.entries().filter(([key]) => key.startsWith(PREFIX))) {
    const { route, body, id } = JSON.parse(kept);
    const item = await get("item", { id }).catch(() => null);
    if (item && keyOf(item.text) !== key) continue; // It is for another store of this name.
    inBrowser.remove(key);
    if (item) await send(route, body, item).then(() => (hasSent = true), reportError);
  }
  return hasSent;
}

/** The FNV-1a hash of a text. `crypto.subtle` is missing from a page that a colleague opens over HTTP. */
function keyOf(text) {
  let hash = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(text)) hash = Math.imul(hash ^ byte, 0x01000193);
  return PREFIX + (hash >>> 0);
}

connection.addEventListener("change", () => {
  if (!connection.trouble) return;
  for (const write of unsent) {
    const { route, body, item } = write;
    if (!item || write.key) continue;
    const key = keyOf(item.text);
    if (inBrowser.set(key, JSON.stringify({ route, body, id: item.id }))) write.key = key;
  }
});

addEventListener("beforeunload", (event) => {
  if ([...unsent].some((write) => !write.key)) event.preventDefault();
});
