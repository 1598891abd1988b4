// Users' text reaches the page only as text nodes and attribute values, never as markup.

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];

const data = JSON.parse($("#data").textContent);
const { wording, classes, quoted } = data;
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
const number = (value) => value.toLocaleString("en");
const say = (key, values = {}) => wording[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);

const terms = data.terms.map(([term, k, weight, texts, ...forms], at) => {
  const isBeginning = data.beginnings && /[\p{L}\p{N}\p{M}']\*$/u.test(term);
  const isUnseen = data.marksUnseen && !texts;
  return { at, term, k, label: classes[k], weight, texts, forms, isBeginning, isUnseen };
});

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

/** How well a term answers a query: 0 is best, and -1 is not at all. */
function relevance(entry, query) {
  entry.spellings ??= [entry.term, ...entry.forms].map(spaced);
  const [own] = entry.spellings;
  if (own === query) return 0;
  if (entry.spellings.some((spelling) => spelling.includes(query.trim()))) return 1;
  // The terms that the model would find in the query, were that a text.
  const pattern = entry.isBeginning ? own.trimEnd() : own;
  if (query.includes(pattern)) return own.trim().includes(" ") ? 1 : 2;
  return -1;
}

// Ticking terms

/** The browser keeps the ticks of each page apart. In a notebook's frame it may keep nothing. */
const STORE = `termsift:${location.pathname}:${data.identity}`;

let ticked = new Set();

function storedTicks() {
  try {
    return new Set(JSON.parse(localStorage.getItem(STORE)));
  } catch {
    return ticked;
  }
}

function showTicks() {
  for (const box of $$("[data-tick]")) box.checked = ticked.has(Number(box.dataset.tick));
  $("#tray").hidden = !ticked.size;
  $("#tray-count").textContent = say("ticked", { n: number(ticked.size) });
  $("#tray-list").value = [...ticked].map((at) => `${terms[at].term}\n`).join("");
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
  ticked[target.checked ? "add" : "delete"](Number(target.dataset.tick));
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

// The table of all terms

const FIRST_ROWS = 15;
const MORE_ROWS = 100;
const influence = ({ weight, texts }) => weight * Math.sqrt(texts + 0.25);
const ordered = [...terms].sort((a, b) => influence(b) - influence(a));

function termRow({ at, term, label, weight, texts, forms, isUnseen }) {
  const notes = [];
  if (forms.length) notes.push(" ", element("small", {}, forms.join(" · ")));
  if (isUnseen) notes.push(" ", element("small", { class: "tag few" }, say("unseen")));
  const box = element("input", { type: "checkbox", autocomplete: "off", "data-tick": at, "aria-label": say("tick", { term }) });
  return element(
    "tr",
    {},
    element("td", {}, box),
    element("td", {}, element("button", { "data-term": at }, term), ...notes),
    element("td", {}, ...breakable(label)),
    element("td", { class: "number" }, weight.toFixed(2)),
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

function showDetail({ title, lead, quotes, forms = "", tick = null, hasKey = false }) {
  $("#detail-forms").textContent = forms;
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
  const { at, term, label, weight, texts, forms, isBeginning, isUnseen } = terms[button.dataset.term];
  const quotes = (quoted?.terms[at] ?? []).map(([k, ...pieces]) =>
    quote(k < 0 ? "" : say("labelled", { label: quoted.labels[k] }), pieces),
  );
  let lead = say(isUnseen ? "term_unseen" : "term", { label, weight: weight.toFixed(2), texts: number(texts) });
  if (quoted) lead += ` ${say("holding", { n: number(quoted.holding[at]) })}`;
  if (quoted?.holding[at] > quotes.length) lead += shownOf(quotes);
  return {
    title: term,
    lead,
    forms: forms.length ? say(isBeginning ? "beginning" : "fragment", { forms: forms.join(" · ") }) : "",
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
