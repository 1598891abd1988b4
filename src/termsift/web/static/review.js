// The view of labels already given: those that the model doubts, or those of one class.

import { act, giveLabel, removeText, wordsFor } from "./actions.js";
import { button, element, fill, menu, placeholder } from "./dom.js";
import { get } from "./server.js";
import { classNames, state } from "./state.js";
import { copiesNote, originTag, quote } from "./texts.js";
import { labelInWords, say } from "./words.js";

const BATCH = 50;

/** `place` may have a `class`. */
export function showReview(main, signal, place) {
  const label = classNames().includes(place.get("class")) ? place.get("class") : "";
  const shown = new Set();
  const list = element("ul.card.rows");
  const more = element("div");

  async function load() {
    fill(more, shown.size === 0 && placeholder(say("labelling.loading")));
    // Corrections shift the list, so the pages overlap.
    const start = Math.max(0, shown.size - BATCH);
    const n = shown.size - start + BATCH;
    const found = await (label
      ? get("of_class", { label, n, start }, signal)
      : get("doubted", { n }, signal));
    for (const item of found.filter(({ id }) => !shown.has(id))) {
      shown.add(item.id);
      list.append(row(item));
    }
    const none = say(label ? "labelling.none_found" : "labelling.none_doubted");
    const hasMore = label && found.length === n;
    fill(
      more,
      shown.size === 0 && placeholder(none),
      hasMore && button(".button.more", load, say("labelling.more")),
    );
  }

  const options = state.classes.map(({ name, texts }) => [
    name,
    say("labelling.with_count", { name, n: texts }),
  ]);
  const which = menu(say("labelling.review"), [["", say("labelling.doubted")], ...options], label, (name) => {
    location.hash = `review?${new URLSearchParams({ class: name })}`;
  });
  const lead = say(label ? "labelling.review_lead" : "labelling.doubted_lead");
  fill(main, element("div.tools", {}, which), element("p.lead", {}, lead), list, more);
  if (place.has("class")) which.focus();
  return load();
}

function row(item) {
  const tools = element("div.tools");
  const node = element("li", {}, quote(item), tools);

  async function show(saving) {
    const hadFocus = tools.contains(document.activeElement);
    if (await saving) item = await get("item", { id: item.id });
    draw();
    if (hadFocus) tools.querySelector("select")?.focus();
  }

  function change(label) {
    return show(giveLabel(item, label));
  }

  /** Tags that are unknown for the text stay so. */
  function judge(tag, isYes) {
    const tags = [...item.label.filter((other) => other !== tag), ...(isYes ? [tag] : [])];
    if (item.unknown_tags.length === 0 || item.is_model_labelled) return change(tags);
    const [ids, rejected] = isYes ? [[item.id], []] : [[], [item.id]];
    return show(act(wordsFor(item, tags), "accept", { label: tag, ids, rejected }, item));
  }

  function draw() {
    const { label, suggestion } = item;
    const isDoubted =
      suggestion !== null && String([suggestion].flat().sort()) !== String([label].flat().sort());
    fill(
      tools,
      state.tags
        ? tagEditor(item, judge)
        : menu(say("labelling.class"), classNames().map(twice), label, change),
      originTag(item),
      (isDoubted || item.is_model_labelled) && button(".link", () => change(label), say("labelling.keep")),
      isDoubted &&
        button(
          ".link",
          () => change(suggestion),
          say("labelling.change_to", { label: labelInWords(suggestion) }),
        ),
      copiesNote(item),
      button(".quiet.note", async () => (await removeText(item)) && node.remove(), say("labelling.remove")),
    );
  }

  draw();
  return node;
}

function tagEditor({ label: tags, unknown_tags }, judge) {
  const others = classNames().filter((name) => !tags.includes(name));
  const prompt = say("labelling.add_class");
  return [
    tags.map((tag) => button(".tag.strong", () => judge(tag, false), `${tag} ×`)),
    others.length > 0 && menu(prompt, [["", prompt], ...others.map(twice)], "", (tag) => judge(tag, true)),
    unknown_tags.length > 0 &&
      element("small", {}, say("labelling.unknown", { tags: labelInWords(unknown_tags) })),
  ];
}

function twice(name) {
  return [name, name];
}
