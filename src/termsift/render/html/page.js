// Users' text reaches the page only as text nodes and attribute values, never as markup.

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];

const { wording, classes, quoted, terms: rows } = JSON.parse($("#data").textContent);
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
const fold = (text) => text.normalize("NFKC").toLowerCase().replaceAll("’", "'").trim();
const number = (value) => value.toLocaleString("en");
const say = (key, values = {}) => wording[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);

const terms = rows.map(([term, k, weight, texts], at) => ({ at, term, k, label: classes[k], weight, texts }));

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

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
  sortable(scoreTable, (heading, compare) => {
    const [body] = scoreTable.tBodies;
    const value = (row) => row.cells[heading.cellIndex].dataset.value;
    body.append(...[...body.rows].sort((a, b) => compare(value(a), value(b))));
  });
}

// Ticking terms

const ticked = new Set();

function showTicks() {
  for (const box of $$("[data-tick]")) box.checked = ticked.has(Number(box.dataset.tick));
  $("#tray").hidden = !ticked.size;
  $("#tray-count").textContent = say("ticked", { n: number(ticked.size) });
  $("#tray-list").value = [...ticked].map((at) => `${terms[at].term}\n`).join("");
}

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.tick) return;
  ticked[target.checked ? "add" : "delete"](Number(target.dataset.tick));
  $("#tray-status").textContent = "";
  showTicks();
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
  showTicks();
});

// The table of all terms

const FIRST_ROWS = 15;
const MORE_ROWS = 100;
const influence = ({ weight, texts }) => weight * Math.sqrt(texts + 0.25);
const ordered = [...terms].sort((a, b) => influence(b) - influence(a));

function termRow({ at, term, label, weight, texts }) {
  const box = element("input", { type: "checkbox", "data-tick": at, "aria-label": say("tick", { term }) });
  return element(
    "tr",
    {},
    element("td", {}, box),
    element("td", {}, element("button", { "data-term": at }, term)),
    element("td", {}, label),
    element("td", { class: "number" }, weight.toFixed(2)),
    element("td", { class: "number" }, number(texts)),
  );
}

function showTerms(limit = FIRST_ROWS) {
  const query = fold($("#term-search").value);
  const chosen = $("#term-class").value;
  const found = ordered.filter(({ term, k }) => term.includes(query) && (!chosen || k === Number(chosen)));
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

// Finding a class among many

const cards = $$("#cards > details");
const folded = new Set(cards.filter((card) => card.hidden));

function showCards() {
  const query = fold($("#class-search").value);
  for (const card of cards) card.hidden = query ? !fold(card.dataset.label).includes(query) : folded.has(card);
  $("#all-classes").hidden = Boolean(query) || !folded.size;
}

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

function showDetail({ title, lead, quotes, tick = null, hasKey = false }) {
  $("#detail-title").textContent = title;
  $("#detail-lead").textContent = lead;
  $("#detail-quotes").replaceChildren(...quotes);
  $("#detail-key").hidden = !hasKey;
  $("#detail-tick").hidden = tick === null;
  $("#detail-tick input").dataset.tick = tick ?? "";
  showTicks();
  $("#detail").showModal();
  $("#detail").scrollTop = 0;
}

function termDetail(button) {
  const { at, term, label, weight, texts } = terms[button.dataset.term];
  const lead = say("term", { label, weight: weight.toFixed(2), texts: number(texts) });
  return {
    title: term,
    lead: quoted ? `${lead} ${say("holding", { n: number(quoted.holding[at]) })}` : lead,
    quotes: (quoted?.terms[at] ?? []).map(([k, ...pieces]) =>
      quote(k < 0 ? "" : say("labelled", { label: quoted.labels[k] }), pieces),
    ),
    tick: at,
  };
}

function subjectDetail(button) {
  const [card, subject] = button.dataset.subject.split(",");
  return {
    title: button.textContent,
    lead: say("subject", { label: cards[card].dataset.label, n: button.parentElement.lastChild.textContent }),
    quotes: quoted.subjects[card][subject].map((pieces) => quote("", pieces)),
  };
}

function cellDetail(button) {
  const [label, predicted] = button.dataset.cell.split(",").map((k) => quoted.classes[k]);
  const cases = quoted.cells[button.dataset.cell] ?? [];
  return {
    title: say("cell", { label, predicted }),
    lead: say("examples", { shown: cases.length, total: button.textContent }),
    quotes: cases.map(([place, confidence, ...pieces]) => quote(`${place} · ${say("sure", { confidence })}`, pieces)),
    hasKey: true,
  };
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-term]")) showDetail(termDetail(target));
  else if (target.matches("[data-subject]")) showDetail(subjectDetail(target));
  else if (target.matches("[data-cell]")) showDetail(cellDetail(target));
  else if (target.matches("#close, #detail")) $("#detail").close();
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
