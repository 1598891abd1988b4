// The view of labels already given: those that people differ on, those that the model doubts, or a class's.

import { act, giveLabel, removeText, wordsFor } from "./actions.js";
import { actionMenu, button, element, fill, menu, placeholder } from "./dom.js";
import { get } from "./server.js";
import { classNames, state } from "./state.js";
import { copiesNote, originTag, quote } from "./texts.js";
import { labelInWords, personInWords, say } from "./words.js";

const BATCH = 50;
// The lead of each list, and what stands in its place when it is empty.
const WORDS = {
  disagreements: ["labelling.disagreements_lead", "labelling.none_found"],
  suspects: ["labelling.doubted_lead", "labelling.none_doubted"],
  of_class: ["labelling.review_lead", "labelling.none_found"],
};

/** `place` may have a `class`, or `suspects`. Otherwise any disagreements come first. */
export function showReview(main, signal, place) {
  const label = classNames().includes(place.get("class")) ? place.get("class") : "";
  const hasDisagreements = state.disagreements > 0;
  const route = label ? "of_class" : hasDisagreements && !place.has("suspects") ? "disagreements" : "suspects";
  const [lead, none] = WORDS[route];
  const shown = new Set();
  const list = element("ul.card.rows");
  const more = element("div");

  async function load() {
    fill(more, shown.size === 0 && placeholder(say("labelling.loading")));
    // Corrections shift the list, so the pages overlap.
    const start = label ? Math.max(0, shown.size - BATCH) : 0;
    const n = Math.min(shown.size - start + BATCH, 1000);
    const found = await get(route, { label, n, start }, signal);
    for (const item of found.filter(({ id }) => !shown.has(id))) {
      shown.add(item.id);
      list.append(row(item, route === "disagreements"));
    }
    const hasMore = route !== "suspects" && found.length === n;
    fill(
      more,
      shown.size === 0 && placeholder(say(none)),
      hasMore && button(".button.more", load, say("labelling.more")),
    );
  }

  const placeOf = (name) => String(new URLSearchParams({ class: name }));
  const options = [
    hasDisagreements && ["disagreements", say("labelling.disagreements", { n: state.disagreements })],
    ["suspects", say("labelling.doubted")],
    ...state.classes.map(({ name, texts }) => [placeOf(name), say("labelling.with_count", { name, n: texts })]),
  ];
  const visit = (value) => (location.hash = `review?${value}`);
  const which = menu(say("labelling.review"), options.filter(Boolean), label ? placeOf(label) : route, visit);
  fill(main, element("div.tools", {}, which), element("p.lead", {}, say(lead)), list, more);
  if (place.size > 0) which.focus();
  return load();
}

function row(item, isDisputed) {
  const tools = element("div.tools");
  const votes = element("div.tools");
  const node = element("li", {}, quote(item), votes, tools);
  let isSaving = false;

  /** Write, and show the text's label as it then is, whether or not the write was taken. */
  async function save(write) {
    if (isSaving) return;
    const hadFocus = node.contains(document.activeElement);
    isSaving = true;
    try {
      if (await write()) isDisputed = false;
      item = await get("item", { id: item.id });
    } finally {
      isSaving = false;
    }
    draw();
    if (hadFocus) tools.querySelector("select")?.focus();
  }

  /** Whoever has seen a colleague's label decides the text, and casts no vote. */
  function change(label) {
    return save(() => giveLabel(item, label, item.is_shared ? "settle" : "label"));
  }

  /** Only this tag is judged. */
  function judge(tag, isYes) {
    const tags = [...(item.label ?? []).filter((other) => other !== tag), ...(isYes ? [tag] : [])];
    if (item.is_shared) return change(tags);
    const [ids, rejected] = isYes ? [[item.id], []] : [[], [item.id]];
    const body = { label: tag, ids, rejected, seen: item.version };
    return save(() => act(wordsFor(item, tags), "accept", body, item));
  }

  function voteButton([name, label]) {
    const words = say("labelling.vote", { name: personInWords(name), label: labelInWords(label) });
    return isDisputed ? button(".button.vote", () => change(label), words) : element("span.note", {}, words);
  }

  function draw() {
    const { label, suggestion } = item;
    const isDoubted =
      suggestion !== null && String([suggestion].flat().sort()) !== String([label].flat().sort());
    const mayKeep = isDoubted || isDisputed || item.is_model_labelled;
    fill(votes, item.votes.map(voteButton)).hidden = item.votes.length === 0;
    fill(
      tools,
      state.tags
        ? tagEditor(item, judge)
        : actionMenu(say("labelling.class"), classNames().map(twice), label, say("labelling.save_tags"), change),
      originTag(item),
      mayKeep && button(".link", () => change(label), say("labelling.keep")),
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

function tagEditor({ label, unknown_tags }, judge) {
  const tags = label ?? [];
  const others = classNames().filter((name) => !tags.includes(name));
  const prompt = say("labelling.add_class");
  const options = [["", prompt], ...others.map(twice)];
  return [
    tags.map((tag) => button(".tag.strong", () => judge(tag, false), `${tag} ×`)),
    others.length > 0 && actionMenu(prompt, options, "", say("labelling.add"), (tag) => judge(tag, true)),
    unknown_tags.length > 0 &&
      element("small", {}, say("labelling.unknown", { tags: labelInWords(unknown_tags) })),
  ];
}

function twice(name) {
  return [name, name];
}
