
// The box in which a reader tries the model. It follows scorer.js in one module.
// What the reader types, like terms and labels, reaches the page only as text nodes.

const SHOWN_CLASSES = 3;
const SHOWN_TERMS = 8;

const part = (name) => document.getElementById(`try-${name}`);
const { model, wording } = JSON.parse(part("data").textContent);
const say = (key, values = {}) => wording[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
// A model is never certain, so neither end is rounded to.
const percent = (share) => (share > 0.999 ? ">99.9%" : share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
let scorer, explain;

/** A row of a name, a bar and a figure. */
function row(name, share, figure, isAgainst = false) {
  const made = part("row").content.cloneNode(true);
  made.querySelector("bdi").textContent = name;
  made.querySelector("svg").classList.toggle("orange", isAgainst);
  made.querySelector("rect").setAttribute("width", `${100 * share}%`);
  made.querySelector("span").textContent = figure;
  return made;
}

/** The text in pieces, marked where it speaks for the answer or against it. Of two reasons the weightier shows. */
function marked(text, reasons) {
  const sides = new Int8Array(text.length);
  for (const { spans, contribution } of [...reasons].reverse()) {
    for (const [start, end] of spans) sides.fill(Math.sign(contribution), start, end);
  }
  const pieces = document.createDocumentFragment();
  for (let start = 0, end = 1; start < text.length; start = end++) {
    while (end < text.length && sides[end] === sides[start]) end++;
    const holder = sides[start] ? pieces.appendChild(document.createElement("mark")) : pieces;
    if (sides[start] < 0) holder.className = "against";
    holder.append(text.slice(start, end));
  }
  return pieces;
}

function reason({ decidedBy, override, matched, favoured, against }) {
  if (override) return say("override", { phrase: override.phrase });
  if (decidedBy === "none of these") return say("turned_away", { label: favoured });
  if (!matched) return say("no_term");
  return against === null ? say("for_tag", { label: favoured }) : say("for_class", { label: favoured, against });
}

function show() {
  const text = part("text").value;
  part("result").hidden = !text.trim();
  if (!text.trim()) return part("answer").replaceChildren();
  scorer ??= scorerOf(model);
  explain ??= explainerOf(model, scorer);
  const why = explain(text), chances = scorer.predictProba(text);
  const terms = why.contributions.filter(({ contribution }) => contribution).slice(0, SHOWN_TERMS);
  const likeliest = [...chances.keys()].sort((a, b) => chances[b] - chances[a]);
  const largest = Math.abs(terms[0]?.contribution);

  part("answer").textContent = why.tags ? why.tags.join(say("comma")) || say("no_tag") : why.label;
  part("reason").textContent = reason(why);
  part("marked").replaceChildren(marked(text, why.override ? [{ ...why.override, contribution: 1 }] : terms));
  part("classes").replaceChildren(
    ...likeliest
      .slice(0, Math.max(SHOWN_CLASSES, why.tags?.length ?? 0))
      .map((k) => row(scorer.classes[k], chances[k], percent(chances[k]))),
  );
  part("terms").replaceChildren(
    ...terms.map(({ term, contribution }) => {
      const figure = `${contribution < 0 ? "−" : "+"}${Math.abs(contribution).toFixed(2)}`;
      return row(term, Math.abs(contribution) / largest, figure, contribution < 0);
    }),
  );
  const more = why.contributions.filter(({ contribution }) => contribution).length - terms.length;
  part("more").textContent = more ? say("more", { n: more }) : "";
  part("terms").parentElement.hidden = !terms.length;
}

part("text").addEventListener("input", show);
// A browser may bring back what was typed.
addEventListener("pageshow", show);
