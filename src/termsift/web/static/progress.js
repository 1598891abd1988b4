// The view of how good the model is, what it has learnt, and whether more labels still help.

import { bar, element, fill, placeholder } from "./dom.js";
import { runsCard } from "./runs.js";
import { get } from "./server.js";
import { state } from "./state.js";
import { percent, say } from "./words.js";

export async function showProgress(main, signal) {
  const runs = runsCard(await get("runs", {}, signal), () => showProgress(main, signal));
  fill(main, placeholder(say("labelling.training")), classTable({}), runs);
  const progress = await get("progress", {}, signal);
  const figures = element("div.pair", {}, scoreCard(progress), adviceCard(progress));
  fill(main, figures, classTable(progress.leading_terms), runs);
}

function scoreCard({ score, interval, random, needed, language_model_score: theirs }) {
  const title = element("h3", {}, say("labelling.score"));
  if (score === null) {
    const note = element("p.note", {}, say("labelling.no_score_why"));
    const words = needed > 0 ? say("labelling.no_score", { n: needed }) : say("labelling.no_model");
    return element(
      "div.card.figure",
      {},
      title,
      element("p.answer", {}, words),
      bar(random / (random + needed || 1)),
      note,
    );
  }
  const [low, high] = interval.map(percent);
  return element(
    "div.card.figure",
    {},
    title,
    element(
      "p",
      {},
      element("span.big", {}, percent(score)),
      element("span.interval", {}, say("labelling.interval", { low, high })),
    ),
    element("p.note", {}, say("labelling.score_note", { n: random })),
    theirs != null && element("p.note", {}, say("labelling.their_score", { score: percent(theirs) })),
  );
}

function adviceCard({ recent, changed, still_helps }) {
  const answer =
    still_helps === null ? "labelling.too_early" : still_helps ? "labelling.helps" : "labelling.levelled";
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
        element("a", { href: `#find?${new URLSearchParams({ class: name })}` }, name),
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
    "div.card",
    {},
    element("table", {}, element("thead", {}, head), element("tbody", {}, rows)),
  );
}
