// What this tab has done, so that it can be undone, and the line at the foot that tells of it.

import { button, element, fill, keycap } from "./dom.js";
import { send } from "./outbox.js";
import { labelInWords, opening, say } from "./words.js";

const status = document.querySelector("#status");
const done = [];

/** Sends an "undo" event as soon as one is asked for. Its `detail` is the item, if it was of one text. */
export const undoing = new EventTarget();

/** Send a write that can be undone, as `send` does, and say `words`. Resolves to whether it was saved. */
export async function act(words, route, body, item = null) {
  const step = { words, item: "id" in body ? item : null, action: send(route, body, item) };
  done.push(step);
  tell(words);
  try {
    await step.action;
    return true;
  } catch (error) {
    if (done.includes(step)) done.splice(done.indexOf(step), 1);
    complain(say("labelling.not_saved", { reason: error.message }));
    return false;
  }
}

export function giveLabel(item, label) {
  return act(wordsFor(item, label), "label", { id: item.id, label }, item);
}

export function wordsFor(item, label) {
  return say("labelling.gave", { label: labelInWords(label), text: opening(item.text) });
}

export function undo() {
  const step = done.pop();
  if (!step) return announce(say("labelling.nothing_to_undo"));
  const body = step.action.then((action) => ({ action }));
  send("undo", body).catch((error) => complain(error.message));
  tell(say("labelling.undone", { what: step.words }));
  undoing.dispatchEvent(new CustomEvent("undo", { detail: step.item }));
}

/** Remove a text for good, if the person is sure. Resolves to whether it was. */
export async function removeText(item) {
  if (!confirm(say("labelling.remove_sure", { text: opening(item.text) }))) return false;
  await send("remove", { id: item.id });
  done.splice(0, Infinity, ...done.filter((step) => step.item?.id !== item.id));
  announce(say("labelling.removed"));
  return true;
}

/** Say something that cannot be undone. */
export function announce(words) {
  fill(status, element("span", {}, words));
}

function tell(words) {
  const undoButton = button(".link", undo, say("labelling.undo"), keycap("←"));
  fill(status, element("span", {}, words), done.length > 0 && undoButton);
}

export function complain(words) {
  fill(status, element("p.alert", { role: "alert" }, words));
}
