// Users' text reaches the page only as text nodes and attribute values, never as markup.

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];

const data = JSON.parse($("#data").textContent);
const { wording, classes, quoted } = data;
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
const number = (value) => value.toLocaleString("en");
const say = (key, values = {}) => wording[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);

const words = data.words.map(([word, k, effect, texts, own, parts, ...variants], at) => {
  const isUnseen = data.marksUnseen && !texts;
  return { at, word, k, label: classes[k], effect, texts, own, parts, variants, isUnseen };
});
const isBeginning = (term) => data.beginnings && /[\p{L}\p{N}\p{M}']\*$/u.test(term);

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** A name such as card_arrival, with places between its words at which a narrow page may break it. */
const breakable = (name) => name.split(/(?<=[_./|])(?=\w)/).flatMap((word) => [word, element("wbr", {})]);

// Sorting

/** Call `sort` with a column's heading and a comparison, which a second press reverses. */
function sortable(table, sort) {
  const headings = [...table.tHead.querySelectorAll("th:has(button)")];
  for (const heading of headings) {
    heading.firstElementChild.addEventListener("click", () => {
      const isNumber = heading.classList.contains("number");
      const before = heading.getAttribute("aria-sort");
      const rises = before ? before === "descending" : !isNumber;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", rises ? "ascending" : "descending");
      sort(heading, (a, b) => (rises ? 1 : -1) * (isNumber ? a - b : collator.compare(a, b)));
    });
  }
}

const scoreTable = $("#class-scores");
if (scoreTable) {
  for (const heading of scoreTable.tHead.querySelectorAll("th")) heading.append(element("button", {}, ...heading.childNodes));
  sortable(scoreTable, (heading, compare) => {
    const [body] = scoreTable.tBodies;
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const value = heading.cellIndex ? (row) => text(row).replaceAll(",", "").match(/[\d.]+/)?.[0] ?? -1 : text;
    body.append(...[...body.rows].sort((a, b) => compare(value(a), value(b))));
  });
}

// Searching

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/gu;

/** A text as the text rules fold it: in case, width and traditional forms. */
function fold(text) {
  const folded = Array.from(text.normalize("NFC"), (character) => data.folds[character] ?? character);
  return folded.join("").normalize("NFKC").toLowerCase().replace(/\p{DI}|\p{Emoji_Modifier}/gu, "").trim();
}

/** Its units, with a space on each side of each. Punctuation between words, as in top-up, only parts them. */
function spaced(text) {
  const folded = fold(text);
  const words = folded.replace(/[^\P{P}'#]+/gu, " ").trim() || folded;
  return ` ${words.replace(UNSPACED, " $& ").trim().split(/\s+/).join(" ")} `;
}

/** How well a word answers a query: 0 is best, and -1 is not at all. */
function relevance(entry, query) {
  const terms = entry.own.map((at) => data.terms[at]);
  entry.spellings ??= [entry.word, ...entry.variants, ...terms].map(spaced);
  entry.patterns ??= terms.map((term) => (isBeginning(term) ? spaced(term).trimEnd() : spaced(term)));
  if (entry.spellings[0] === query) return 0;
  if (entry.spellings.some((spelling) => spelling.includes(query.trim()))) return 1;
  // The terms that the model would find in the query, were that a text.
  const found = entry.patterns.filter((pattern) => query.includes(pattern));
  return found.some((pattern) => pattern.trim().includes(" ")) ? 1 : found.length ? 2 : -1;
}

// Ticking words

/** The browser keeps the ticks of each page apart. In a notebook's frame it may keep nothing. */
const STORE = `termsift:${location.pathname}:words`;

// Ticks are kept as words, since a new page at the same address may list its words in another order.
const entryOf = new Map();
for (const entry of words) for (const variant of entry.variants) entryOf.set(variant, entry);
for (const entry of words) entryOf.set(entry.word, entry);
let ticked = new Set();

function storedTicks() {
  try {
    const stored = JSON.parse(localStorage.getItem(STORE)) ?? [];
    return new Set(stored.filter((word) => entryOf.has(word)).map((word) => entryOf.get(word).word));
  } catch {
    return ticked;
  }
}

/** What to ban for a word to lose its effect. A ban already covers the longer terms that contain the word. */
function toBan({ word, variants }) {
  const spellings = [word, ...variants];
  const contains = (longer, shorter) => spaced(longer) !== spaced(shorter) && spaced(longer).includes(spaced(shorter));
  return spellings.filter((spelling) => !spellings.some((other) => contains(spelling, other)));
}

function showTicks() {
  for (const box of $$("[data-tick]")) box.checked = ticked.has(words[box.dataset.tick]?.word);
  $("#tray").hidden = !ticked.size;
  $("#tray-count").textContent = say("ticked", { n: number(ticked.size) });
  $("#tray-list").value = [...ticked].flatMap((word) => toBan(entryOf.get(word))).map((word) => `${word}\n`).join("");
}

function keepTicks() {
  $("#tray-status").textContent = "";
  try {
    if (ticked.size) localStorage.setItem(STORE, JSON.stringify([...ticked]));
    else localStorage.removeItem(STORE);
  } catch {
    $("#tray-status").textContent = say("not_kept");
  }
  showTicks();
}

function restoreTicks() {
  ticked = storedTicks();
  showTicks();
}

for (const event of ["pageshow", "storage"]) addEventListener(event, restoreTicks);

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.tick) return;
  ticked[target.checked ? "add" : "delete"](words[target.dataset.tick].word);
  keepTicks();
});

$("#copy").addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText($("#tray-list").value);
    $("#tray-status").textContent = say("copied");
  } catch {
    $("#tray-list").select();
    $("#tray-status").textContent = say("copy_by_hand");
  }
});

$("#save").addEventListener("click", () => {
  const href = `data:text/plain;charset=utf-8,${encodeURIComponent($("#tray-list").value)}`;
  element("a", { href, download: "terms.txt" }).click();
});

$("#clear").addEventListener("click", () => {
  ticked.clear();
  keepTicks();
});

document.addEventListener("keydown", (event) => {
  if (!ticked.size || event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  $("#save").click();
});

// The table of all words

const FIRST_ROWS = 15;
const MORE_ROWS = 100;
// The classes take turns, each with its most influential word.
const firsts = new Map(words.toReversed().map(({ k, at }) => [k, at]));
const ordered = words.toSorted((a, b) => a.at - firsts.get(a.k) - (b.at - firsts.get(b.k)));

function termRow({ at, word, label, effect, texts, variants, isUnseen }) {
  const notes = [];
  if (variants.length) notes.push(" ", element("small", {}, variants.slice(0, 4).join(" · ")));
  if (isUnseen) notes.push(" ", element("small", { class: "tag few" }, say("unseen")));
  const box = element("input", { type: "checkbox", autocomplete: "off", "data-tick": at, "aria-label": say("tick", { term: word }) });
  return element(
    "tr",
    {},
    element("td", {}, box),
    element("td", {}, element("button", { "data-term": at }, word), ...notes),
    element("td", {}, ...breakable(label)),
    element("td", { class: "number" }, effect.toFixed(2)),
    element("td", { class: "number" }, number(texts)),
  );
}

function showTerms(limit = FIRST_ROWS) {
  const query = spaced($("#term-search").value);
  const chosen = $("#term-class").value;
  let found = ordered.filter(({ k }) => !chosen || k === Number(chosen));
  if (query.trim()) {
    for (const entry of found) entry.rank = relevance(entry, query);
    found = found.filter(({ rank }) => rank >= 0);
    if (!$("#term-table [aria-sort]")) found.sort((a, b) => a.rank - b.rank);
  }
  const shown = found.slice(0, limit);
  $("#term-table tbody").replaceChildren(...shown.map(termRow));
  $("#term-count").textContent = say(found.length ? "showing" : "no_match", {
    shown: number(shown.length),
    total: number(found.length),
  });
  $("#more-terms").hidden = shown.length === found.length;
  showTicks();
}

sortable($("#term-table"), ({ dataset: { field } }, compare) => {
  ordered.sort((a, b) => compare(a[field], b[field]));
  showTerms();
});
$("#term-search").addEventListener("input", () => showTerms());
$("#term-class").addEventListener("input", () => showTerms());
$("#more-terms").addEventListener("click", () => {
  const body = $("#term-table tbody");
  const seen = body.rows.length;
  showTerms(seen + MORE_ROWS);
  body.rows[seen].querySelector("input").focus();
});
showTerms();
restoreTicks();

// Finding a class among many

const cards = $$("#cards > details");
const folded = new Set(cards.filter((card) => card.hidden));

function showCards() {
  const query = spaced($("#class-search").value).trim();
  for (const card of cards) card.hidden = query ? !spaced(card.dataset.label).includes(query) : folded.has(card);
  const shown = cards.filter((card) => !card.hidden).length;
  $("#class-count").textContent = say(shown ? "showing" : "no_class", { shown, total: number(cards.length) });
  $("#all-classes").hidden = Boolean(query) || !folded.size;
}

if ($("#class-search")) showCards();
$("#class-search")?.addEventListener("input", showCards);
$("#all-classes")?.addEventListener("click", () => {
  const [first] = folded;
  folded.clear();
  showCards();
  first.firstElementChild.focus();
});

// The panel of texts behind a term, a subject or a cell

function quote(note, pieces) {
  const marked = pieces.map((piece) =>
    typeof piece === "string" ? piece : element("mark", piece[1] < 0 ? { class: "against" } : {}, piece[0]),
  );
  const text = element("blockquote", { dir: "auto" }, ...marked);
  return note ? element("li", {}, element("p", { class: "note" }, note), text) : element("li", {}, text);
}

function showDetail({ title, lead, quotes, parts = "", variants = "", tick = null, hasKey = false }) {
  $("#detail-parts").hidden = !parts;
  $("#detail-parts p").textContent = parts;
  $("#detail-parts .note").textContent = variants;
  $("#detail-title").textContent = title;
  $("#detail-lead").textContent = lead;
  $("#detail-quotes").replaceChildren(...quotes);
  $("#detail-key").hidden = !hasKey;
  $("#detail-tick").hidden = tick === null;
  $("#detail-tick input").dataset.tick = tick ?? "";
  showTicks();
  $("#detail").showModal();
  $("#detail").scrollTop = 0;
  // An open panel is a step in the history, so that Back closes it. A frame's history is its notebook's.
  if (window === top) history.pushState("panel", "");
}

addEventListener("popstate", () => $("#detail").close());
$("#detail").addEventListener("close", () => history.state === "panel" && history.back());
if (history.state === "panel") history.replaceState(null, "");

// Going back to an address with a fragment would jump to it, so the links leave none.
for (const link of $$("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const section = $(link.getAttribute("href"));
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  });
}

// Only one click that starts and ends beside the panel closes it: not a drag, nor the rest of a double click.
let pressed = null;
document.addEventListener("pointerdown", ({ target }) => (pressed = target));
$("#detail").addEventListener("click", ({ target, detail }) => {
  if (detail < 2 && (target === $("#close") || (target === $("#detail") && pressed === target))) $("#detail").close();
});
// The second click of a double click lands on whatever the panel has put under the pointer.
$("#detail").addEventListener("click", (event) => event.detail > 1 && event.target.closest("label") && event.preventDefault());

const shownOf = (quotes) => ` ${say("some_quotes", { n: quotes.length })}`;

function termDetail(button) {
  const { at, word, label, effect, texts, parts, variants, isUnseen } = words[button.dataset.term];
  const quotes = (quoted?.words[at] ?? []).map(([k, ...pieces]) =>
    quote(k < 0 ? "" : say("labelled", { label: quoted.labels[k] }), pieces),
  );
  let lead = say(isUnseen ? "term_unseen" : "term", { label, effect: effect.toFixed(2), texts: number(texts) });
  if (quoted) lead += ` ${say("holding", { n: number(quoted.holding[at]) })}`;
  if (quoted?.holding[at] > quotes.length) lead += shownOf(quotes);
  const signed = (weight) => `${weight < 0 ? "−" : "+"}${Math.abs(weight).toFixed(2)}`;
  return {
    title: word,
    lead,
    parts: parts.map(([term, weight]) => `${data.terms[term]} ${signed(weight)}`).join(" · "),
    variants: variants.length ? say("variants", { words: variants.join(" · ") }) : "",
    quotes,
    tick: at,
  };
}

function subjectDetail(button) {
  const [card, subject] = button.dataset.subject.split(",");
  const quotes = quoted.subjects[card][subject].map((pieces) => quote("", pieces));
  return {
    title: button.textContent,
    lead: say("subject", { label: cards[card].dataset.label, n: button.parentElement.lastChild.textContent }) + shownOf(quotes),
    quotes,
  };
}

function cellDetail(button) {
  const [label, predicted] = button.dataset.cell.split(",").map((k) => quoted.classes[k]);
  const cases = quoted.cells[button.dataset.cell] ?? [];
  return {
    title: say(label === undefined ? "stray" : predicted === undefined ? "missed" : "cell", { label, predicted }),
    lead: say("examples", { shown: cases.length, total: button.textContent }),
    quotes: cases.map(([place, grounds, ...pieces]) => quote(`${place} · ${grounds}`, pieces)),
    hasKey: true,
  };
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-term]")) showDetail(termDetail(target));
  else if (target.matches("[data-subject]")) showDetail(subjectDetail(target));
  else if (target.matches("[data-cell]")) showDetail(cellDetail(target));
});

// The matrix is one stop for the Tab key, and the arrow keys move inside it.

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const cells = $$("#grid [data-cell]");
for (const cell of cells.slice(1)) cell.tabIndex = -1;

/** The nearest filled cell that lies the way of an arrow key, if possible in the same row or column. */
function neighbour(from, [down, right]) {
  const [row, column] = from.dataset.cell.split(",");
  const cost = (cell) => {
    const [y, x] = cell.dataset.cell.split(",");
    const along = (y - row) * down + (x - column) * right;
    const aside = Math.abs((y - row) * right + (x - column) * down);
    return along > 0 ? along + aside * cells.length : Infinity;
  };
  const nearest = cells.reduce((best, cell) => (cost(cell) < cost(best) ? cell : best));
  return cost(nearest) < Infinity ? nearest : from;
}

$("#grid")?.addEventListener("keydown", (event) => {
  if (!STEPS[event.key] || !event.target.dataset.cell) return;
  event.preventDefault();
  neighbour(event.target, STEPS[event.key]).focus();
});

$("#grid")?.addEventListener("focusin", ({ target }) => {
  for (const cell of cells) cell.tabIndex = cell === target ? 0 : -1;
});
