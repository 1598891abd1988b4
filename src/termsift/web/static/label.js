// The view of one text at a time. One key labels it, saves it and moves on.

import { act, giveLabel, removeText, undoing } from "./actions.js";
import { Chooser } from "./chooser.js";
import { addClass, offerOldRows } from "./classes.js";
import { button, element, fill, keycap, placeholder } from "./dom.js";
import { isEditing, onKey } from "./keys.js";
import { Queue } from "./queue.js";
import { samplingNote } from "./sampling.js";
import { get } from "./server.js";
import { classNames, onState, state } from "./state.js";
import { copiesNote, labelTag, quote } from "./texts.js";
import { opening, say } from "./words.js";

const LONG_TEXT = 400;
const RETRY_MS = 10000;
const REASONS = {
  random: "labelling.why_random",
  diverse: "labelling.why_cover",
  uncertain: "labelling.why_doubt",
  rare: "labelling.why_rare",
  disagree: "labelling.why_disagree",
  second: "labelling.why_second",
};

let showsColumns = false;

/** `place` may have a `margin`: then only random texts are asked, until the score's interval is that narrow. */
export function showLabel(main, signal, place) {
  const margin = place.get("margin");
  const queue = new Queue(draw, signal, margin !== null);
  const chooser = new Chooser(give, add);
  const card = element("article.card.in-hand", { "aria-live": "polite" });
  const offer = element("div");
  const hint = element("p.note.hint", {}, say("labelling.enough"));
  const save = button(
    ".button.primary",
    () => give([...chooser.ticked]),
    say("labelling.save_tags"),
    keycap("↵"),
  );
  const skipButton = button(".button", skip, say("labelling.skip"), keycap("→"));
  const side = element(
    "div.side",
    {},
    chooser.node,
    element("div.tools", {}, state.tags && save, skipButton),
  );
  const desk = element("div.desk", {}, element("div", {}, card, offer, hint), side);
  const empty = element("div");

  function draw() {
    const item = queue.current;
    desk.hidden = !item && (queue.isFinished || !card.hasChildNodes());
    card.classList.toggle("waiting", !item);
    fill(empty, desk.hidden && (queue.isFinished ? finished() : placeholder(say("labelling.loading"))));
    if (!item) return;
    card.classList.toggle("long", item.text.length > LONG_TEXT);
    fill(card, heading(item), quote(item), foot(item, remove));
    chooser.show(item);
    scrollTo(0, 0);
  }

  function leave(write) {
    const item = queue.current;
    if (!item) return;
    write(item, (error) => putBack(item, error));
    queue.advance();
  }

  /** After a refusal. If the text was labelled elsewhere meanwhile, it comes back with that label. */
  async function putBack(item, { cause }) {
    if (cause === "changed") queue.putBack(await get("item", { id: item.id }, signal));
    else if (cause !== "no_text") queue.putBack(item);
  }

  function give(label) {
    leave((item, onrefusal) => giveLabel(item, label, "label", onrefusal));
  }

  function skip() {
    leave((item, onrefusal) =>
      act(say("labelling.skipped", { text: opening(item.text) }), "skip", { id: item.id }, item, onrefusal),
    );
  }

  async function remove(item) {
    if ((await removeText(item)) && item === queue.current) queue.advance();
  }

  async function add(name) {
    const isAdded = await addClass(name);
    if (isAdded) fill(offer, offerOldRows(name));
    return isAdded;
  }

  onKey((key, event) => {
    if (!queue.current) return false;
    if (chooser.press(key, event)) return true;
    if (isEditing(event)) return false;
    if (key === "ArrowRight") skip();
    else if (key === "Enter" && state.tags && !event.target.matches("a, button, summary")) save.click();
    else return false;
    return true;
  }, signal);

  let classes = JSON.stringify(classNames());
  onState(() => {
    if (classes !== (classes = JSON.stringify(classNames())) && queue.current) chooser.show(queue.current);
    if (!queue.current) queue.fill();
  }, signal);
  undoing.addEventListener("undo", ({ detail }) => (detail ? queue.putBack(detail) : fill(offer)), {
    signal,
  });
  // Texts that a colleague was given and has left come back after a while.
  const retry = setInterval(() => queue.current || queue.fill(), RETRY_MS);
  signal.addEventListener("abort", () => clearInterval(retry));
  addEventListener("focus", () => queue.dropLabelled(), { signal });

  fill(main, margin !== null && samplingNote(margin, signal), desk, empty);
  draw();
  return queue.fill();
}

function heading(item) {
  const reason = REASONS[item.reason];
  const note = reason ? element("span.note", {}, say(reason)) : element("span", {}, labelTag(item));
  return element("p.about", {}, note, copiesNote(item));
}

/** The row's other columns, folded away since a rating or an old label would sway the eye, and Remove. */
function foot(item, remove) {
  const cells = Object.entries(item.cells).filter(([, value]) => value);
  const columns = element(
    "details",
    { open: showsColumns, ontoggle: (event) => (showsColumns = event.target.open) },
    element("summary", {}, say("labelling.columns")),
    element(
      "dl",
      {},
      cells.map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
    ),
  );
  return element(
    "div.about.note",
    {},
    cells.length > 0 ? columns : element("span"),
    button(".quiet", () => remove(item), say("labelling.remove")),
  );
}

function finished() {
  return placeholder(
    say(state.labelled < state.texts ? "labelling.with_colleagues" : "labelling.finished"),
    element("a.button.primary", { href: "#download" }, say("labelling.download")),
  );
}
