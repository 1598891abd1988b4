// Working with colleagues: the question of one's name, and the card of counts and agreement.

import { breakable, element, field, fill, form } from "./dom.js";
import { changeSetting } from "./storage.js";
import { percent, personInWords, say } from "./words.js";

const LONGEST_NAME = 60;

export function askName(main, present = "") {
  const name = field(say("labelling.your_name"), {
    required: true,
    maxlength: LONGEST_NAME,
    pattern: String.raw`.*[\p{L}\p{N}].*`,
    value: present,
  });
  const start = element("button.button.primary", {}, say("labelling.start"));
  const save = () => {
    history.replaceState(null, "", "#label");
    changeSetting("labeller", name.value.trim());
  };
  fill(
    main,
    element("h2", {}, say("labelling.who")),
    element("p.lead", {}, say("labelling.who_lead")),
    form(".tools.accepting", save, name, start),
  );
  name.focus();
}

/** Each person's count, and their agreement. False unless someone has a name. */
export function teamSection({ labellers, share, kappa, texts, classes }, nDisagreements) {
  if (!Object.keys(labellers).some(Boolean)) return false;
  const counts = Object.entries(labellers).map(([name, n]) => [personInWords(name), n.toLocaleString()]);
  const byClass = classes
    .filter((entry) => entry.texts > 0)
    .map((entry) => [entry.label, entry.texts.toLocaleString(), percent(entry.share), twoDigits(entry.kappa)]);
  const heads = ["labelling.class", "labelling.texts", "labelling.agreement", "labelling.kappa"];
  const review = element("a", { href: "#review" }, say("labelling.disagreements", { n: nDisagreements }));
  const agreement =
    share === null
      ? element("p.note", {}, say("labelling.no_overlap"))
      : [
          element(
            "p",
            {},
            element("span.big", {}, percent(share)),
            element("span.interval", {}, `${say("labelling.kappa")} ${twoDigits(kappa)}`),
          ),
          element("p.note", {}, say("labelling.agreement_note", { n: texts }), " ", nDisagreements > 0 && review),
          table(heads, byClass),
        ];
  return element(
    "section.team",
    {},
    element("h2", {}, say("labelling.team")),
    element(
      "div.pair",
      {},
      element("div.card", {}, table(["labelling.name", "labelling.labelled"], counts)),
      element("div.card.figure", {}, element("h3", {}, say("labelling.agreement")), agreement),
    ),
  );
}

function twoDigits(kappa) {
  return kappa === null ? "–" : kappa.toFixed(2);
}

/** A table whose rows are a name and then numbers. */
function table(heads, rows) {
  const head = heads.map((key, at) => element(at ? "th.number" : "th", {}, say(key)));
  const body = rows.map(([name, ...numbers]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, breakable(name)),
      numbers.map((number) => element("td.number", {}, number)),
    ),
  );
  const parts = [element("thead", {}, element("tr", {}, head)), element("tbody", {}, body)];
  return element("div.scroll", {}, element("table", {}, parts));
}
