// The view of how good the model is, what it has learnt, and whether more labels still help.

import { cascadeSection } from "./cascade.js";
import { bar, breakable, element, fill, placeholder } from "./dom.js";
import { runsCard } from "./runs.js";
import { samplingTools } from "./sampling.js";
import { get } from "./server.js";
import { state } from "./state.js";
import { teamSection } from "./team.js";
import { percent, say } from "./words.js";

// Where the model has not settled though so few of its answers changed, those were of its rare classes.
const FEW_CHANGES = 0.025;
const BASES = {
  random: "labelling.on_random",
  distinct: "labelling.on_all",
  estimate: "labelling.on_reweighted",
};

export async function showProgress(main, signal) {
  const runs = runsCard(await get("runs", {}, signal), () => showProgress(main, signal));
  const team = teamSection(await get("agreement", {}, signal), state.disagreements);
  const cascade = cascadeSection(await get("cascade", {}, signal));
  fill(main, placeholder(say("labelling.training")), cascade, classTable({}), team, runs);
  const progress = await get("progress", {}, signal);
  const figures = element("div.pair", {}, scoreCard(progress), adviceCard(progress));
  fill(main, figures, cascade, classTable(progress.leading_terms), team, runs);
}

function scoreCard({ score, random, needed, random_for_margin }) {
  return element(
    "div.card.figure",
    {},
    element("h3", {}, say(state.tags ? "labelling.micro_f1" : "labelling.accuracy")),
    score ? scoreLines(score) : noScoreLines(random, needed),
    samplingTools(random_for_margin),
  );
}

function noScoreLines(random, needed) {
  const words = needed > 0 ? say("labelling.no_score", { n: needed }) : say("labelling.no_model");
  return [
    element("p.answer", {}, words),
    bar(random / (random + needed || 1)),
    element("p.note", {}, say("labelling.no_score_why")),
  ];
}

function scoreLines({ value, interval, texts, basis, baseline, macro_f1, needed_for_macro_f1, of_language_model }) {
  const [low, high] = interval.map(percent);
  const notes = [
    say(BASES[basis], { n: texts }),
    baseline && say("labelling.baseline", { label: String(baseline.label), score: percent(baseline.accuracy) }),
    of_language_model !== null && say("labelling.their_score", { score: percent(of_language_model) }),
    macro_f1 === null
      ? say("labelling.no_macro_f1", { n: needed_for_macro_f1 })
      : say("labelling.macro_f1", { score: percent(macro_f1) }),
  ];
  return [
    element(
      "p",
      {},
      element("span.big", {}, percent(value)),
      element("span.interval", {}, say("labelling.interval", { low, high })),
    ),
    notes.map((words) => words && element("p.note", {}, words)),
  ];
}

function adviceCard({ recent, changed, still_helps }) {
  const helps = changed < FEW_CHANGES ? "labelling.helps_rare" : "labelling.helps";
  const answer = still_helps === null ? "labelling.too_early" : still_helps ? helps : "labelling.levelled";
  return element(
    "div.card.figure",
    {},
    element("h3", {}, say("labelling.more_labels")),
    element("p.answer", {}, say(answer)),
    changed !== null &&
      element("p.note", {}, say("labelling.changed", { n: recent, share: percent(changed) })),
  );
}

function classTable(leadingTerms) {
  const most = Math.max(1, ...state.classes.map(({ texts }) => texts));
  const terms = new Map(Object.entries(leadingTerms));
  const rows = state.classes.map(({ name, texts }) =>
    element(
      "tr",
      {},
      element(
        "th",
        { scope: "row" },
        element("a", { href: `#find?${new URLSearchParams({ class: name })}` }, breakable(name)),
      ),
      element("td.number", {}, texts.toLocaleString()),
      element("td.wide-only", {}, bar(texts / most)),
      element(
        "td.terms",
        {},
        terms.get(name)?.map((term) => element("span.tag", {}, term)),
      ),
    ),
  );
  const head = element(
    "tr",
    {},
    element("th", {}, say("labelling.class")),
    element("th.number", {}, say("labelling.labelled")),
    element("td.no-head"),
    element("th", {}, say("labelling.leading_words")),
  );
  return element(
    "div.card.scroll",
    {},
    element("table", {}, element("thead", {}, head), element("tbody", {}, rows)),
  );
}
