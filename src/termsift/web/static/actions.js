// What this tab has done, so that it can be undone even after a reload, and the line at the foot that tells of it.

import { button, element, fill, keycap } from "./dom.js";
import { send } from "./outbox.js";
import { state } from "./state.js";
import { inTab } from "./storage.js";
import { labelInWords, opening, say } from "./words.js";

// The path has the server's token, so another run or another store starts afresh.
const STEPS = `termsift done ${location.pathname} ${state.labeller}`;
const KEPT_STEPS = 50;

const status = document.querySelector("#status");
// Each has `words`, any `item`, and `action`: the store's number for it, or a promise of that.
const done = JSON.parse(inTab.get(STEPS) ?? "[]");
if (done.length > 0) tell(done.at(-1).words);

/** Sends an "undo" event as soon as one is asked for. Its `detail` is the item, if it was of one text. */
export const undoing = new EventTarget();

/**
 * Send a write that can be undone, as `send` does, and say `words`.
 * Resolves to true if it was saved, and otherwise to false, after calling `onrefusal` with the error.
 */
export async function act(words, route, body, item = null, onrefusal = null) {
  const step = { words, item: "id" in body ? item : null, action: send(route, body, item) };
  done.push(step);
  tell(words);
  try {
    step.action = await step.action;
    return true;
  } catch (error) {
    if (done.includes(step)) done.splice(done.indexOf(step), 1);
    complain(say("labelling.not_saved", { reason: error.message }));
    await onrefusal?.(error);
    return false;
  } finally {
    keepSteps();
  }
}

/** Give an item this person's label or, on the route "settle", its final one. It says what was shown. */
export function giveLabel(item, label, route = "label", onrefusal = null) {
  const body = { id: item.id, label, seen: item.version, seen_tags: state.tags ? (item.label ?? []) : [] };
  const ticked = state.tags ? label : null;
  return act(wordsFor(item, label), route, body, { ...item, ticked }, onrefusal);
}

export function wordsFor(item, label) {
  return say("labelling.gave", { label: labelInWords(label), text: opening(item.text) });
}

export function undo() {
  const step = done.pop();
  if (!step) return announce(say("labelling.nothing_to_undo"));
  keepSteps();
  const body = Promise.resolve(step.action).then((action) => ({ action }));
  send("undo", body).catch((error) => complain(error.message));
  tell(say("labelling.undone", { what: step.words }));
  undoing.dispatchEvent(new CustomEvent("undo", { detail: step.item }));
}

/** Remove a text for good, if the person is sure. Resolves to whether it was. */
export async function removeText(item) {
  if (!confirm(say("labelling.remove_sure", { text: opening(item.text) }))) return false;
  await send("remove", { id: item.id });
  done.splice(0, Infinity, ...done.filter((step) => step.item?.id !== item.id));
  keepSteps();
  announce(say("labelling.removed"));
  return true;
}

/** Say something that cannot be undone. */
export function announce(words) {
  fill(status, element("span", {}, words));
}

export function complain(words) {
  fill(status, element("p.alert", { role: "alert" }, words));
}

function tell(words) {
  const undoButton = button(".link", undo, say("labelling.undo"), keycap("←"));
  fill(status, element("span", {}, words), done.length > 0 && undoButton);
}

function keepSteps() {
  const saved = done.filter((step) => typeof step.action === "number");
  inTab.set(STEPS, JSON.stringify(saved.slice(-KEPT_STEPS)));
}
