// The view of the classes: add, describe, rename, merge and delete them, or start from the file's themes.

import { act, complain } from "./actions.js";
import { hasMany, keysOf } from "./chooser.js";
import { actionMenu, button, element, field, fill, form, keycap, placeholder } from "./dom.js";
import { get } from "./server.js";
import { classNames, onState, refreshState, state } from "./state.js";
import { nameKey, percent, say } from "./words.js";

/** Resolves to whether it was added. */
export async function addClass(name, description = "") {
  if (classNames().some((other) => nameKey(other) === nameKey(name))) {
    complain(say("labelling.exists", { name }));
    return false;
  }
  const isAdded = await act(say("labelling.added", { name }), "add_class", { name, description });
  await refreshState();
  return isAdded;
}

/** The offer to look through labelled rows for a new class, if there are any. */
export function offerOldRows(name) {
  const link = element(
    "a",
    { href: `#find?${new URLSearchParams({ class: name, old: "" })}` },
    say("labelling.look"),
  );
  const words = say(state.tags ? "labelling.offer_tag" : "labelling.offer_class", { name });
  return state.labelled > 0 && element("p.offer", {}, words, " ", link);
}

export function showClasses(main, signal) {
  const isNew = state.classes.length === 0;
  const list = element("ul.rows");
  const offer = element("div");
  const themes = element("div");
  const name = field(say("labelling.new_class"), { required: true });
  const description = field(say("labelling.description"));
  const start = element("a.button.primary", { href: "#label" }, say("labelling.start"));

  async function add(newName, words) {
    const isAdded = await addClass(newName, words);
    if (isAdded) fill(offer, offerOldRows(newName));
    return isAdded;
  }

  async function addTyped() {
    const names = name.value.split(/[,，、]/).map((one) => one.trim());
    const words = description.value.trim();
    name.form.reset();
    name.focus();
    for (const one of names.filter(Boolean)) {
      if (!(await add(one, words))) [name.value, description.value] = [one, words];
    }
  }

  /** Rows are drawn again only when the store differs from them, so that typing is not disturbed. */
  function draw() {
    start.hidden = state.labelled > 0 || state.classes.length === 0;
    const saved = state.classes.flatMap((entry) => [entry.name, entry.description]);
    const shown = [...list.querySelectorAll("input")].map((input) => input.defaultValue);
    if (JSON.stringify(saved) === JSON.stringify(shown)) return;
    const keys = hasMany() ? new Map() : keysOf();
    fill(
      list,
      state.classes.map((entry) => row(entry, keys.get(entry.name))),
    );
  }

  async function findThemes() {
    fill(themes, placeholder(say("labelling.finding_themes")));
    try {
      fill(
        themes,
        element(
          "div.pair",
          {},
          (await get("themes", {}, signal)).map((theme) => themeCard(theme, add)),
        ),
      );
    } catch (error) {
      fill(themes, placeholder(error.message));
    }
  }

  const adding = form(
    ".class-row",
    addTyped,
    keycap(""),
    name,
    description,
    element("button.button", {}, say("labelling.add")),
  );
  fill(
    main,
    element(
      "div.about",
      {},
      element("h2", {}, say(isNew ? "labelling.welcome" : "labelling.classes")),
      start,
    ),
    element("p.lead", {}, say(isNew ? "labelling.welcome_lead" : "labelling.classes_lead")),
    element("div.card", {}, list, adding),
    offer,
    element(
      "section",
      {},
      element("h2", {}, say("labelling.themes")),
      element("p.lead", {}, say("labelling.themes_lead")),
      themes,
    ),
  );
  onState(draw, signal);
  draw();
  if (!isNew) return fill(themes, button(".button.more", findThemes, say("labelling.find_themes")));
  name.focus();
  return findThemes();
}

function row(entry, key) {
  const name = field(say("labelling.name"), { value: entry.name, onchange: () => rename(name.value.trim()) });
  const description = field(say("labelling.description"), { value: entry.description, onchange: describe });
  // The name in the store, which this row may have changed.
  const own = () => name.defaultValue;

  async function commit(input, value, words, route, body) {
    const before = input.defaultValue;
    input.value = input.defaultValue = value;
    if (!(await act(words, route, body))) input.value = input.defaultValue = before;
  }

  function rename(to) {
    if (!to || to === own()) return (name.value = own());
    const target = classNames().find((other) => other !== own() && nameKey(other) === nameKey(to));
    const names = { old: own(), new: target ?? to };
    const words = say(target === undefined ? "labelling.renamed" : "labelling.merged", names);
    return commit(name, to, words, "rename", names);
  }

  function describe() {
    const body = { name: own(), description: description.value.trim() };
    return commit(description, body.description, say("labelling.described", body), "describe", body);
  }

  function askWhere(event) {
    const others = classNames().filter((other) => other !== own());
    const prompt = say("labelling.merge_into");
    const options = [["", prompt], ...others.map((other) => [other, other])];
    const where = actionMenu(prompt, options, "", say("labelling.merge"), rename);
    event.currentTarget.replaceWith(where);
    where.querySelector("select").focus();
  }

  const visit = (view) => () => (location.hash = `${view}?${new URLSearchParams({ class: own() })}`);
  const remove = () => act(say("labelling.deleted", { name: own() }), "delete_class", { name: own() });
  const tools = element(
    "span.tools",
    {},
    button(".link", visit("review"), say("labelling.n_labelled", { n: entry.texts })),
    button(".link", visit("find"), say("labelling.find_more")),
    button(".quiet", askWhere, say("labelling.merge")),
    button(".quiet", remove, say("labelling.delete")),
  );
  return element("li.class-row", {}, keycap(key ?? ""), name, description, tools);
}

function themeCard(theme, add) {
  const terms = theme.terms.join(say("labelling.comma"));
  const name = field(say("labelling.name"), { value: theme.terms[0], required: true });
  const addTheme = async () =>
    (await add(name.value.trim(), terms)) && fill(naming, element("span.tag.strong", {}, name.value));
  const naming = form(".tools", addTheme, name, element("button.button", {}, say("labelling.add")));
  return element(
    "div.card.theme",
    {},
    element(
      "div.about",
      {},
      element("h3", {}, terms),
      element("span.note.unbroken", {}, percent(theme.share)),
    ),
    element(
      "ul.note",
      {},
      theme.quotes.map((text) => element("li", { dir: "auto" }, text)),
    ),
    naming,
  );
}
