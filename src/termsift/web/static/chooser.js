// The classes beside a text: each with its key, and a field that finds the rest or adds one.

import { breakable, button, element, field, fill, keycap } from "./dom.js";
import { classNames, state } from "./state.js";
import { originTag } from "./texts.js";
import { language, say } from "./words.js";

const KEYS = [..."1234567890"];

/** Whether there are more classes than keys. */
export function hasMany() {
  return state.classes.length > KEYS.length;
}

/** The key of each class that has one. They stay put from text to text, unless there are too many for that. */
export function keysOf(shortlist = []) {
  const names = classNames();
  if (names.every((name) => KEYS.includes(name))) return new Map(names.map((name) => [name, name]));
  const listed = hasMany() ? shortlist.filter((name) => names.includes(name)) : names;
  const keyed = listed.length > 0 ? listed : names.slice(0, KEYS.length);
  return new Map(keyed.map((name, at) => [name, KEYS[at]]));
}

/** The classes that have all the typed words: first by how early in the name, then by description. */
function matching(typed) {
  const fold = (words) =>
    words
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[\s_-]+/g, " ")
      .trim();
  const wanted = fold(typed);
  const holdsAll = (words) => wanted.split(" ").every((word) => words.includes(word));
  const rank = ({ name, description }) => {
    const own = fold(name);
    const tests = [own === wanted, own.startsWith(wanted), ` ${own}`.includes(` ${wanted}`), holdsAll(own)];
    return [...tests, holdsAll(`${own} ${fold(description)}`)].indexOf(true);
  };
  const ranked = state.classes.map((entry) => [rank(entry), entry.name]).filter(([place]) => place >= 0);
  return ranked.sort(([one], [other]) => one - other).map(([, name]) => name);
}

/** What the text has already. On a random text, a language model's answer would be a hint. */
function labelsToShow({ label, reason, is_model_labelled }) {
  return reason === "random" && is_model_labelled ? [] : [label ?? []].flat();
}

export class Chooser {
  #list = element("div.choices");
  #finder = field(say("labelling.find_class"), { oninput: () => this.#draw(), enterkeyhint: "done" });
  #item = null;
  #keys = new Map();
  #onchoose;
  #onadd;
  /** The tags that are ticked. */
  ticked = new Set();
  node = element("div.chooser", {}, this.#list, this.#finder);

  /** `onchoose(name)` is called for a class but not for a tag, and `onadd(name)` resolves to whether it did. */
  constructor(onchoose, onadd) {
    this.#onchoose = onchoose;
    this.#onadd = onadd;
  }

  show(item) {
    if (item !== this.#item) {
      this.#finder.value = "";
      this.ticked = new Set(state.tags ? (item.ticked ?? labelsToShow(item)) : []);
    }
    this.#item = item;
    this.#keys = keysOf(item.shortlist);
    this.node.classList.toggle("many", hasMany());
    this.#draw();
  }

  /** Act on a key, and return whether it is spent. Any letter starts to find a class, and there digits are text. */
  press(key, event) {
    if (this.#finder.value.trim()) return this.#pressWhileFinding(key, event);
    const [name] = [...this.#keys].find(([, own]) => own === key) ?? [];
    if (name !== undefined && event.target !== this.#finder) {
      this.#pick(name);
      return true;
    }
    if (key === "Escape") this.#finder.blur();
    else if (/^[\p{L}/]$/u.test(key)) this.#finder.focus();
    return key === "/";
  }

  #pressWhileFinding(key, event) {
    const rows = [...this.#list.children];
    const at = rows.findIndex((row) => row.matches(".active"));
    if (key === "Enter" && !event.target.matches("a, button")) {
      rows[at]?.click();
    } else if (key === "Escape") {
      this.#finder.value = "";
      this.#draw();
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      this.#activate((at + (key === "ArrowDown" ? 1 : rows.length - 1)) % rows.length);
    } else {
      return false;
    }
    return true;
  }

  #pick(name) {
    this.#finder.value = "";
    // An input method needs the field to have the focus before the first letter, so with many it stays.
    if (!hasMany()) this.#finder.blur();
    if (!state.tags) return this.#onchoose(name);
    if (!this.ticked.delete(name)) this.ticked.add(name);
    const hadFocus = this.#list.contains(document.activeElement);
    this.#draw();
    if (hadFocus) [...this.#list.children].find((row) => row.value === name)?.focus();
  }

  async #add(name) {
    const item = this.#item;
    this.#finder.value = "";
    if ((await this.#onadd(name)) && item === this.#item) this.#pick(name);
  }

  #draw() {
    const typed = this.#finder.value.trim();
    const sorted = classNames().sort(new Intl.Collator(language, { numeric: true }).compare);
    const names = typed ? matching(typed) : [...new Set([...this.#keys.keys(), ...this.ticked, ...sorted])];
    const isNew = typed && !names.some((name) => name.toLowerCase() === typed.toLowerCase());
    fill(
      this.#list,
      names.map((name) => this.#row(name, typed ? null : this.#keys.get(name))),
      isNew && button(".choice.new", () => this.#add(typed), say("labelling.add_named", { name: typed })),
    );
    this.#list.scrollTop = 0;
    if (typed) this.#activate(0);
  }

  #row(name, key) {
    const item = this.#item;
    const description = state.classes.find((entry) => entry.name === name)?.description;
    const about = description && element("small", { title: description }, description);
    const marks = [
      labelsToShow(item).includes(name) && originTag(item),
      [item.suggestion].flat().includes(name) && element("span.tag.strong", {}, say("labelling.suggested")),
    ];
    const row = button(
      ".choice",
      () => this.#pick(name),
      keycap(key ?? ""),
      element("span.name", {}, element("span", {}, breakable(name)), marks, about),
    );
    row.value = name;
    // A click leaves the focus where it is, so that Enter does not press this button again.
    row.addEventListener("mousedown", (event) => event.preventDefault());
    if (key) row.setAttribute("aria-keyshortcuts", key);
    if (state.tags) row.setAttribute("aria-pressed", this.ticked.has(name));
    return row;
  }

  #activate(at) {
    [...this.#list.children].forEach((row, place) => row.classList.toggle("active", place === at));
    this.#list.children[at]?.scrollIntoView({ block: "nearest" });
  }
}
