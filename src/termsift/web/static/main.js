// The frame of the page, and the choice of view. The address after # names it, as in #find?class=refund.

import { announce, complain, undo, undoing } from "./actions.js";
import { showClasses } from "./classes.js";
import { button, element, fill, ignoreDoubleClicks, placeholder } from "./dom.js";
import { showDownload } from "./download.js";
import { showFind } from "./find.js";
import { isEditing, onKey } from "./keys.js";
import { showLabel } from "./label.js";
import { sendKept, settled } from "./outbox.js";
import { showProgress } from "./progress.js";
import { showReview } from "./review.js";
import { connection, labeller } from "./server.js";
import { followState, onState, refreshState, state } from "./state.js";
import { askName } from "./team.js";
import { say, switchLanguage } from "./words.js";

// Each is called with the element to fill, a signal that aborts when it is left, and the address's parameters.
const VIEWS = new Map([
  ["label", [showLabel, "labelling.label"]],
  ["find", [showFind, "labelling.find"]],
  ["review", [showReview, "labelling.review"]],
  ["classes", [showClasses, "labelling.classes"]],
  ["progress", [showProgress, "labelling.progress"]],
  ["download", [showDownload, "labelling.download"]],
]);

const [header, nav, gone, main, status] = document.body.children;
const tally = element("p.facts");
let visit = new AbortController();
let viewName = null;

async function showView() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  main.inert = true;
  await settled().then(refreshState);
  if (signal.aborted) return;
  const [asked, parameters] = location.hash.slice(1).split("?");
  if (state.is_team && (!labeller || asked === "name")) {
    viewName = "name";
    main.inert = false;
    return askName(main, labeller ?? "");
  }
  viewName = state.classes.length > 0 && VIEWS.has(asked) ? asked : firstView();
  if (viewName !== asked) history.replaceState(null, "", `#${viewName}`);
  for (const link of nav.querySelectorAll("a"))
    link.ariaCurrent = link.hash === `#${viewName}` ? "page" : null;
  document.activeElement.blur();
  main.inert = false;
  try {
    await VIEWS.get(viewName)[0](main, signal, new URLSearchParams(parameters));
  } catch (error) {
    if (!signal.aborted) fill(main, placeholder(error.message));
  }
}

/** Classes come first if there are none, or if they may be a language model's untried proposals. */
function firstView() {
  const areUntried = state.labelled === 0 && state.classes.every((entry) => entry.description);
  return state.classes.length === 0 || areUntried ? "classes" : "label";
}

function showTally() {
  const byModel =
    state.model_labelled > 0 &&
    element("span.tag.warning", {}, say("labelling.tally_model", { n: state.model_labelled }));
  const rows =
    state.rows > state.texts && element("span.note", {}, say("labelling.tally_rows", { n: state.rows }));
  fill(tally, say("labelling.tally", { n: state.labelled, texts: state.texts }), byModel || rows);
}

function showConnection() {
  gone.hidden = !connection.trouble;
  main.inert = status.inert = !gone.hidden;
  fill(gone, say(connection.trouble === "replaced" ? "labelling.replaced" : "labelling.gone"));
}

const fileName = state.name.split(/[\\/]/).at(-1);
document.title = `${fileName} · termsift`;
fill(
  header,
  element("h1", { title: state.name }, fileName),
  tally,
  state.is_team && labeller
    ? element("a.quiet.person", { href: "#name", title: say("labelling.your_name") }, state.labeller)
    : state.labeller && element("span.quiet.person", {}, state.labeller),
  button(".quiet", switchLanguage, say("labelling.other_language")),
);
fill(
  nav,
  element(
    "div",
    {},
    [...VIEWS].map(([name, [, title]]) => element("a", { href: `#${name}` }, say(title))),
  ),
);
showTally();

ignoreDoubleClicks(main);
onState(showTally);
onKey((key, event) => {
  if (!["ArrowLeft", "Ctrl+z"].includes(key) || isEditing(event)) return false;
  undo();
  return true;
});
undoing.addEventListener("undo", () => viewName !== "label" && showView());
connection.addEventListener("change", showConnection);
addEventListener("hashchange", showView);
addEventListener("error", ({ message }) => complain(message));
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason.name !== "AbortError") complain(event.reason.message);
});

if (await sendKept()) announce(say("labelling.kept"));
showView();
followState();
