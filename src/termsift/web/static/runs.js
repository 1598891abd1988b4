// The runs of language models, each of which can be discarded.

import { announce } from "./actions.js";
import { button, element } from "./dom.js";
import { send } from "./outbox.js";
import { say } from "./words.js";

/** A card that lists the runs, if there are any. `ondiscard` is called once one has gone. */
export function runsCard(runs, ondiscard) {
  async function discard({ number, model, labelled }) {
    if (!confirm(say("labelling.discard_sure", { model, n: labelled }))) return;
    await send("discard", { number });
    announce(say("labelling.discarded", { model }));
    await ondiscard();
  }

  const rows = runs.map((run) => {
    const facts = say("labelling.run", { started: new Date(run.started), n: run.labelled, words: run.words });
    const about = element("div", {}, element("h3", {}, run.model), element("p.note", {}, facts));
    return element(
      "li.about",
      {},
      about,
      button(".button", () => discard(run), say("labelling.discard")),
    );
  });
  const heading = [
    element("h2", {}, say("labelling.runs")),
    element("p.lead", {}, say("labelling.runs_lead")),
  ];
  return runs.length > 0 && element("section", {}, heading, element("ul.card.rows.entries", {}, rows));
}
