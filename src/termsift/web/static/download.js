// The view of what can be taken away: the sheet, the model and the report.

import { button, element, fill } from "./dom.js";
import { respond } from "./server.js";
import { language, say } from "./words.js";

const KINDS = [
  ["sheet", "labelling.sheet", "labelling.sheet_note"],
  ["model", "labelling.model", "labelling.model_note"],
  ["report", "labelling.report", "labelling.report_note"],
];

export function showDownload(main) {
  const rows = KINDS.map(([kind, title, note]) =>
    element(
      "li.about",
      {},
      element("div", {}, element("h3", {}, say(title)), element("p.note", {}, say(note))),
      button(".button.primary", (event) => download(kind, event.currentTarget), say("labelling.download")),
    ),
  );
  fill(
    main,
    element("p.lead", {}, say("labelling.download_lead")),
    element("ul.card.rows.entries", {}, rows),
  );
}

/** A plain link would save a refusal as if it were the file, and would not show that work is going on. */
async function download(kind, pressed) {
  fill(pressed, say("labelling.preparing")).disabled = true;
  try {
    const response = await respond("download", { kind, language });
    const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  } finally {
    fill(pressed, say("labelling.download")).disabled = false;
  }
}
