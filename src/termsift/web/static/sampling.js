// Asking only random texts, until the score's interval is as narrow as the user wants.

import { button, element, fill, menu } from "./dom.js";
import { get } from "./server.js";
import { onState, state } from "./state.js";
import { say } from "./words.js";

// The interval is measured again after half of the texts that it seemed to need, within these bounds.
const FEWEST_BETWEEN_CHECKS = 5;
const MOST_BETWEEN_CHECKS = 50;

/** The choice of a margin that has not been reached, and the button that starts. False if there is none. */
export function samplingTools(randomForMargin) {
  const options = Object.entries(randomForMargin)
    .filter(([, n]) => n > 0)
    .map(([margin, n]) => [margin, say("labelling.margin", { margin, n })])
    .reverse();
  if (options.length === 0) return false;
  const margins = menu(say("labelling.how_narrow"), options, options[0][0], () => {});
  const start = () => (location.hash = `label?margin=${margins.value}`);
  return element("div.tools.sampling", {}, margins, button(".button", start, say("labelling.ask_random")));
}

/** The line above the random texts. It goes to Progress once the margin is reached. */
export function samplingNote(margin, signal) {
  const words = element("span", {}, say("labelling.only_random", { margin }));
  const left = element("span");
  let goal = null;
  let nextCheck = 0;

  async function follow() {
    if (state.random >= nextCheck || (nextCheck < Infinity && state.labelled === state.texts)) {
      nextCheck = Infinity;
      const { random, random_for_margin } = await get("progress", {}, signal);
      const needed = random_for_margin[margin];
      if (!needed) return (location.hash = "progress");
      const step = Math.min(Math.max(needed / 2, FEWEST_BETWEEN_CHECKS), MOST_BETWEEN_CHECKS, needed);
      [goal, nextCheck] = [random + needed, random + step];
    }
    if (goal !== null) fill(left, say("labelling.random_left", { n: Math.max(1, goal - state.random) }));
  }

  onState(follow, signal);
  follow();
  const stop = element("a", { href: "#label" }, say("labelling.stop"));
  return element("p.offer.above", {}, words, " ", left, " ", stop);
}
