// The view of many texts at once: search, or ask for more like a class, untick the wrong ones, and accept.

import { act } from "./actions.js";
import { button, element, field, fill, form, keycap, menu, placeholder } from "./dom.js";
import { isEditing, onKey } from "./keys.js";
import { get } from "./server.js";
import { classNames, state } from "./state.js";
import { copiesNote, labelTag, originTag, quote } from "./texts.js";
import { say } from "./words.js";

// Few enough that each is read before they are accepted.
const BATCH = 10;
// A list that has just replaced another cannot be accepted for so long, since a key may be pressed twice.
const UNREAD_MS = 700;

/** `place` has the `class`, and either a `query` or `old`, for labelled rows that may belong to it. */
export function showFind(main, signal, place) {
  let label = classNames().includes(place.get("class")) ? place.get("class") : classNames()[0];
  let query = place.get("query") ?? "";
  let isOld = place.has("old");
  let rows = [];
  let turn = 0;
  let readableAt = 0;
  const passed = new Set();

  const search = field(say("labelling.search_words"), { type: "search", value: query });
  const classes = menu(
    say("labelling.class"),
    classNames().map((name) => [name, name]),
    label,
    (name) => {
      label = name;
      ask();
    },
  );
  const lead = element("p.lead");
  const results = element("div");
  const acceptWords = element("span");
  const accept = button(".button.primary", acceptTicked, acceptWords, keycap("Ctrl ↵"));
  const keys = element("span.note.hint", {}, say("labelling.list_keys"));
  const toggle = button(".link", toggleAll);

  function ask() {
    [query, isOld] = [search.value.trim(), false];
    passed.clear();
    history.replaceState(null, "", `#find?${new URLSearchParams({ class: label, query })}`);
    return load();
  }

  async function load() {
    const mine = ++turn;
    rows = [];
    const words = query ? "labelling.search_lead" : isOld ? "labelling.old_lead" : "labelling.like_lead";
    const old = element("a", { href: `#find?${new URLSearchParams({ class: label, old: "" })}` }, say("labelling.among_old"));
    fill(lead, say(words, { label }), " ", !isOld && state.labelled > 0 && old);
    fill(results, placeholder(say("labelling.loading")));
    const n = Math.min(BATCH + passed.size, 1000);
    const found = await (query
      ? get("search", { query, n }, signal)
      : get(isOld ? "may_belong" : "like", { label, n }, signal));
    if (mine !== turn) return;
    rows = found
      .filter(({ id }) => !passed.has(id))
      .slice(0, BATCH)
      .map(tickable);
    if (rows.length === 0) {
      fill(results, placeholder(say(query || isOld ? "labelling.none_found" : "labelling.none_like")));
      return;
    }
    const list = element(
      "ul.card.rows",
      { onchange: count },
      rows.map((row) => row.node),
    );
    fill(results, list, element("div.tools.accepting", {}, accept, toggle, keys));
    count();
    scrollTo(0, 0);
  }

  /** Whether the text has the class or tag, or null if that has not been judged. */
  function answerOf(item) {
    if (item.unknown_tags.includes(label)) return null;
    if (item.label === null) return item.labelled_by === null ? null : false;
    return [item.label].flat().includes(label);
  }

  /** A text starts ticked unless that would change a label that it has. */
  function tickable(item) {
    const checked = answerOf(item) ?? !isOld;
    const box = element("input", { type: "checkbox", checked });
    const about = element("span.tools", {}, labelTag(item), originTag(item), copiesNote(item));
    const text = quote(item, query.split(/\s+/).filter(Boolean));
    return { item, box, node: element("li", {}, element("label.tickable", {}, box, text, about)) };
  }

  function idsWhere(checked, among = rows) {
    return among.filter(({ box }) => box.checked === checked).map(({ item }) => item.id);
  }

  function count() {
    const n = idsWhere(true).length;
    fill(
      acceptWords,
      n > 0 ? say("labelling.accept", { n, label }) : say("labelling.accept_none", { label }),
    );
    fill(toggle, say(n > 0 ? "labelling.untick_all" : "labelling.tick_all"));
  }

  function toggleAll() {
    const checked = idsWhere(true).length === 0;
    for (const { box } of rows) box.checked = checked;
    count();
  }

  async function acceptTicked() {
    if (rows.length === 0 || accept.disabled || performance.now() < readableAt) return;
    // Leaving a colleague's answer as it is shown is no second opinion.
    const judged = rows.filter(({ item, box }) => !item.is_shared || box.checked !== answerOf(item));
    const body = {
      label,
      ids: idsWhere(true, judged),
      rejected: idsWhere(false, state.tags ? judged : rows),
      seen: Math.max(...rows.map(({ item }) => item.version)),
    };
    const words = say("labelling.accepted", { n: idsWhere(true).length, label });
    const shown = rows;
    accept.disabled = true;
    try {
      if (await act(words, "accept", body, rows[0].item, ({ cause }) => cause === "changed" && load())) {
        for (const { item } of shown) passed.add(item.id);
        await load();
        readableAt = performance.now() + UNREAD_MS;
      }
    } finally {
      accept.disabled = false;
    }
  }

  onKey((key, event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (key === "Ctrl+Enter") acceptTicked();
    else if (key === "/" && !isEditing(event)) search.focus();
    else if (step && event.target !== classes)
      rows[rows.findIndex(({ box }) => box === event.target) + step]?.box.focus();
    else return false;
    return true;
  }, signal);

  const submit = element("button.button", {}, say("labelling.search"));
  fill(
    main,
    form(".tools", ask, element("label", {}, say("labelling.look_for"), " ", classes), search, submit),
    lead,
    results,
  );
  return load();
}
