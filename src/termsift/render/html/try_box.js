// The box in which a reader tries the model. It follows scorer.js and explainer.js in one module, and words
// its sentences as views/explanation.py does. What the reader types reaches the page only as text nodes.

const SHOWN_CLASSES = 3;
const MAIN_REASONS = 5, NOTABLE = 0.1, PAUSES = [...",.:;，。：；、"];
const NAMED = 3, WORTH_NAMING = 1 / 3, NAMED_UNKNOWN = 5;

const part = (name) => document.getElementById(`try-${name}`);
const { model, wording } = JSON.parse(part("data").textContent);
const say = (key, values = {}) => wording[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
// A model is never certain, so neither end is rounded to.
const percent = (share) => (share > 0.999 ? ">99.9%" : share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
const total = (reasons) => reasons.reduce((sum, { contribution }) => sum + contribution, 0);
let scorer, explain;

/** The few reasons that matter, largest first, with repeats added up: the port of `main_reasons`. */
function mainReasons(reasons) {
  const totals = new Map();
  for (const { text, contribution } of [...reasons].sort((a, b) => a.span[0] - b.span[0])) {
    totals.set(text, (totals.get(text) ?? 0) + contribution);
  }
  const summed = Array.from(totals, ([text, contribution]) => ({ text, contribution })).sort(largestFirst);
  const largest = Math.abs(summed[0]?.contribution);
  const isNotable = (text, size) => size > NOTABLE * largest && (!PAUSES.includes(text) || size === largest);
  return summed.filter((one) => isNotable(one.text, Math.abs(one.contribution))).slice(0, MAIN_REASONS);
}

/** Every use of the main reasons. */
function leading(reasons) {
  const texts = mainReasons(reasons).map(({ text }) => text);
  return reasons.filter(({ text }) => texts.includes(text));
}

/** The weightiest pieces for an answer, or with `side` -1 against it. */
function named(reasons, side) {
  const main = mainReasons(reasons), least = WORTH_NAMING * Math.max(0, ...main.map((one) => one.contribution));
  return main.filter((one) => side * one.contribution > least).slice(0, NAMED).map(({ text }) => text);
}

function quoted(pieces) {
  const names = pieces.map((text) => say("quoted", { text })), last = names.pop();
  return names.length ? say("and", { first: names.join(say("comma")), last }) : last;
}

const clause = (key, pieces) => (pieces.length ? say(key, { pieces: quoted(pieces) }) : "");

/** The end of a sentence: what speaks most for an answer, and any weighty piece against it. */
function because({ reasons, bias }) {
  const support = named(reasons, 1), against = clause("despite", named(reasons, -1).slice(0, 1));
  const leans = bias >= total(reasons.filter((one) => one.contribution > 0));
  return (leans ? say("leaning") : clause("because", support) || say("slight")) + against;
}

function aboutTag(call) {
  if (call.override) return say("added", { label: call.tag, phrase: call.override.phrase });
  const why = call.given ? because(call) : clause("despite", named(call.reasons, 1));
  const figures = { probability: percent(call.probability), threshold: percent(call.threshold) };
  return say(call.given ? "given" : "missed", { label: call.tag, why, ...figures });
}

function sentences(why) {
  const { label, calls, matched, override, turnedAway } = why, confidence = percent(why.confidence);
  if (calls) return matched ? calls.map(aboutTag) : [say("unmatched"), ...calls.filter((one) => one.given).map(aboutTag)];
  const rivals = { label: why.favoured, against: why.against, why: because(why) };
  const aside = (...sentences) => (matched ? sentences.filter(Boolean) : []);
  if (override) return [say("overridden", { label, phrase: override.phrase }), ...aside(say("favoured", rivals))];
  if (!turnedAway) return [say(matched ? "answer" : "prior", { confidence, ...rivals })];
  const unknown = [...new Set(turnedAway.unknown.map(({ text }) => text))].slice(0, NAMED_UNKNOWN);
  const cause = say(turnedAway.cause.replace(" ", "_"), { pieces: quoted(unknown), ...rivals });
  const alsoUnknown = turnedAway.cause !== "unknown words" && clause("also_unknown", unknown);
  return [say("turned_away", { label, confidence, cause }), ...aside(alsoUnknown, say("nearest", rivals))];
}

/** What to mark in the text: spans, each with a contribution or else as speaking for the answer. */
function marksOf({ calls, override, turnedAway, reasons }) {
  if (calls?.length > 1) {
    return calls.filter((call) => call.given).flatMap(marksOf).filter((one) => !(one.contribution < 0));
  }
  return override?.spans.map((span) => ({ span })) ?? turnedAway?.unknown ?? leading(reasons);
}

/** The text in pieces, marked where it counts for or against the answer. */
function marked(text, marks) {
  const sides = new Int8Array(text.length);
  for (const { span, contribution = 1 } of marks) sides.fill(Math.sign(contribution), ...span);
  const pieces = document.createDocumentFragment();
  for (let start = 0, end = 1; start < text.length; start = end++) {
    while (end < text.length && sides[end] === sides[start]) end++;
    const holder = sides[start] ? pieces.appendChild(document.createElement("mark")) : pieces;
    if (sides[start] < 0) holder.className = "against";
    holder.append(text.slice(start, end));
  }
  return pieces;
}

/** A row of a name, a bar and a figure. */
function row(name, share, figure, isAgainst = false) {
  const made = part("row").content.cloneNode(true);
  made.querySelector("bdi").textContent = name;
  made.querySelector("svg").classList.toggle("orange", isAgainst);
  made.querySelector("rect").setAttribute("width", `${100 * share}%`);
  made.querySelector("span").textContent = figure;
  return made;
}

/** A heading, and rows for the main reasons, the rest as one, and the bias. */
function sum(title, { reasons, bias }) {
  const parts = mainReasons(reasons), rest = reasons.filter((one) => !parts.some(({ text }) => text === one.text));
  if (rest.length) parts.push({ text: say("rest"), contribution: total(rest) });
  parts.push({ text: say("bias"), contribution: bias });
  const largest = Math.max(...parts.map(({ contribution }) => Math.abs(contribution))) || 1;
  const made = part("sum").content.cloneNode(true);
  made.querySelector("h3").textContent = title;
  for (const { text, contribution } of parts) {
    const figure = `${contribution < 0 ? "−" : "+"}${Math.abs(contribution).toFixed(2)}`;
    made.querySelector("ul").append(row(text, Math.abs(contribution) / largest, figure, contribution < 0));
  }
  return made;
}

const paragraph = (textContent) => Object.assign(document.createElement("p"), { textContent });

/** The score of ordered labels, and what raises and lowers it. */
function showScore(why) {
  const [low, high] = why.scale, main = mainReasons(why.reasons);
  const score = why.label.toFixed(Math.max(0, 3 - Math.ceil(Math.log10(high - low))));
  const moving = (side) => main.filter((one) => side * one.contribution > 0).slice(0, NAMED).map(({ text }) => text);
  const lines = [say(why.matched ? "scored" : "mean_score", { score, low, high }), clause("raised", moving(1)), clause("lowered", moving(-1))];
  part("answer").textContent = score;
  part("reason").replaceChildren(...lines.filter(Boolean).map(paragraph));
  part("marked").replaceChildren(marked(why.text, marksOf(why)));
  part("classes").parentElement.hidden = true;
  part("sums").replaceChildren(...(why.matched ? [sum(say("for_score"), why)] : []));
}

function show() {
  const text = part("text").value;
  part("result").hidden = !text.trim();
  if (!text.trim()) return part("answer").replaceChildren();
  scorer ??= scorerOf(model);
  explain ??= explainerOf(model, scorer);
  const why = explain(text);
  if (why.scale) return showScore(why);
  const probabilities = scorer.predictProba(text);
  const likeliest = [...probabilities.keys()].sort((a, b) => probabilities[b] - probabilities[a]);
  const sums = why.calls
    ? why.calls.filter((call) => call.reasons.length).map((call) => sum(say("for_tag", { label: call.tag }), call))
    : [sum(say("for_class", { label: why.favoured, against: why.against }), why)];

  const likeliestAnswer = why.tags ? why.tags.join(say("comma")) || say("no_tag") : why.label;
  const opening = why.answered ? [] : [say("unanswered")];
  part("answer").textContent = why.answered ? likeliestAnswer : say("no_answer");
  part("reason").replaceChildren(...[...opening, ...sentences(why)].map(paragraph));
  part("marked").replaceChildren(marked(text, marksOf(why)));
  part("classes").replaceChildren(
    ...likeliest
      .slice(0, Math.max(SHOWN_CLASSES, why.calls?.length ?? 0))
      .map((k) => row(scorer.classes[k], probabilities[k], percent(probabilities[k]))),
  );
  // A text that is rejected has no class, so its classes' shares would only mislead.
  part("classes").parentElement.hidden = Boolean(why.turnedAway);
  part("sums").replaceChildren(...(why.matched ? sums : []));
}

part("text").addEventListener("input", show);
// A browser may bring back what was typed.
addEventListener("pageshow", show);
