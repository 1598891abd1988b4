// The view of one text at a time. One key labels it, saves it and moves on.

import { act, giveLabel, removeText, undoing } from "./actions.js";
import { Chooser } from "./chooser.js";
import { addClass, offerOldRows } from "./classes.js";
import { button, element, fill, keycap, placeholder } from "./dom.js";
import { isEditing, onKey } from "./keys.js";
import { Queue } from "./queue.js";
import { classNames, onState, state } from "./state.js";
import { copiesNote, quote } from "./texts.js";
import { opening, say } from "./words.js";

const LONG_TEXT = 400;
const REASONS = {
  random: "labelling.why_random",
  cover: "labelling.why_cover",
  doubt: "labelling.why_doubt",
  rare: "labelling.why_rare",
  disagree: "labelling.why_disagree",
};

let showsColumns = false;

export function showLabel(main, signal) {
  const queue = new Queue(draw, signal);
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

  async function leave(write) {
    const item = queue.current;
    if (!item) return;
    const saving = write(item);
    queue.advance();
    if (!(await saving)) queue.putBack(item);
  }

  function give(label) {
    leave((item) => giveLabel(item, label));
  }

  function skip() {
    leave((item) =>
      act(say("labelling.skipped", { text: opening(item.text) }), "skip", { id: item.id }, item),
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
  addEventListener("focus", () => queue.dropLabelled(), { signal });

  fill(main, desk, empty);
  draw();
  return queue.fill();
}

function heading(item) {
  const reason = REASONS[item.reason];
  return element("p.about", {}, element("span.note", {}, reason && say(reason)), copiesNote(item));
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
    say("labelling.finished"),
    element("a.button.primary", { href: "#download" }, say("labelling.download")),
  );
}
