// What a cascade on this store has sent on, and its measured error, over time.

import { bar, element } from "./dom.js";
import { language, percent, say } from "./words.js";

const HEADS = ["labelling.texts", "labelling.sent_on", "labelling.tokens", "labelling.measured_error"];

/** The section for a cascade's summary. False if no cascade has used the store. */
export function cascadeSection(summary) {
  if (summary.max_error === null) return false;
  const figures = element("div.pair", {}, sentCard(summary), errorCard(summary));
  const table = summary.periods.length > 1 && periodTable(summary.periods);
  return element("section.cascade", {}, element("h2", {}, say("labelling.cascade")), figures, table);
}

function sentCard({ texts, sent, share_sent, tokens, unanswered }) {
  const notes = [
    say("labelling.sent_of", { n: sent, texts }),
    tokens !== null && say("labelling.tokens_used", { n: tokens }),
    unanswered > 0 && say("labelling.unanswered", { n: unanswered }),
  ];
  return card("labelling.sent_on", element("span.big", {}, percent(share_sent)), notes);
}

function errorCard({ error, interval, max_error, audits, unaudited }) {
  const [low, high] = interval.map(finePercent);
  const figure =
    error === null
      ? say("labelling.unmeasured")
      : [
          element("span.big", {}, finePercent(error)),
          element("span.interval", {}, say("labelling.interval", { low, high })),
        ];
  const notes = [
    say("labelling.error_note", { limit: finePercent(max_error), n: audits }),
    unaudited > 0 && say("labelling.unaudited", { n: unaudited }),
  ];
  return card("labelling.measured_error", figure, notes);
}

function card(title, figure, notes) {
  return element(
    "div.card.figure",
    {},
    element("h3", {}, say(title)),
    element("p", {}, figure),
    notes.map((words) => words && element("p.note", {}, words)),
  );
}

function periodTable(periods) {
  const [texts, sent, ...others] = HEADS.map((key) => element("th.number", {}, say(key)));
  const since = element("th", {}, say("labelling.since"));
  const head = element("tr", {}, since, texts, sent, element("td.no-head"), others);
  const parts = [element("thead", {}, head), element("tbody", {}, periods.map(periodRow))];
  return element("div.card.scroll", {}, element("table", {}, parts));
}

function periodRow({ started, texts, share_sent, tokens, error, interval }) {
  const when = new Date(started).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
  const measured = error === null ? "–" : `${finePercent(error)} (${interval.map(finePercent).join("–")})`;
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, when),
    element("td.number", {}, texts.toLocaleString()),
    element("td.number", {}, percent(share_sent)),
    element("td.wide-only", {}, bar(share_sent)),
    element("td.number", {}, tokens?.toLocaleString() ?? "–"),
    element("td.number", {}, measured),
  );
}

function finePercent(share) {
  return `${(100 * share).toFixed(share > 0 && share < 0.001 ? 2 : 1)}%`;
}
