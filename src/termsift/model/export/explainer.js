
// The port of termsift's pieces.py and explainer.py. Offsets count UTF-16 code units, as `slice` does.

const MAX_SPANS = 1000;
const WORD = 0, CHARACTER = 1, PUNCTUATION_MARK = 2, OTHER = 3;
// A piece grows to three words, or six characters.
const WIDTHS = [2, 1, 1, 2], WIDEST = 6;
// A tag just missed if its probability is this share of its threshold. So many of those are explained.
const NEAR = 0.5, MOST_MISSES = 3;

const largestFirst = (a, b) => Math.abs(b.contribution) - Math.abs(a.contribution);

/** For the `length` units of the text that was last cut: their roles, and where they start and end in it. */
function layoutOf(text, splitter, length) {
  const [starts, ends] = splitter.places(text, length);
  const kindAt = (at) => KINDS[splitter.cells[at] >> KIND_SHIFT];
  const roles = starts.map((_, unit) => {
    const start = splitter.starts[unit], kind = kindAt(start);
    if ("aw".includes(kind)) return WORD;
    if (splitter.ends[unit] > start + 1 && kindAt(start + 1) !== "m") return OTHER;
    return "hu".includes(kind) ? CHARACTER : "p+'".includes(kind) ? PUNCTUATION_MARK : OTHER;
  });
  return { text, roles, starts, ends };
}

/** Which units are in one piece with the next. */
class PieceBuilder {
  constructor({ roles, starts, ends }, shares, hasBans) {
    this.roles = roles;
    this.shares = shares;
    this.hasBans = hasBans;
    this.isJoined = new Uint8Array(roles.length);
    // A run is characters side by side, or words with only a mark between them, as in top-up and 4.5.
    const runsOn = (this.runsOn = new Uint8Array(roles.length));
    for (let unit = 1; unit < roles.length; unit++) {
      if (ends[unit - 1] !== starts[unit]) continue;
      if (roles[unit - 1] === CHARACTER && roles[unit] === CHARACTER) runsOn[unit - 1] = 1;
      else if (roles[unit - 1] === PUNCTUATION_MARK && roles[unit - 2] === WORD && roles[unit] === WORD) {
        runsOn[unit - 2] = runsOn[unit - 1] = ends[unit - 2] === starts[unit - 1];
      }
    }
  }

  /** Make one piece of these units and the pieces that they are in, if they are one term, or fit and have one sign. */
  join(first, last, isTerm = false) {
    let start = first, stop = last;
    while (this.isJoined[start - 1]) start--;
    while (this.isJoined[stop]) stop++;
    const isOnlyTerm = isTerm && start === first && stop === last;
    if (isOnlyTerm || (this.width(start, stop) <= WIDEST && this.haveOneSign(start, stop))) this.isJoined.fill(1, first, last);
  }

  /** Make a piece of each run of lone units that fits in one. */
  joinShortRuns() {
    for (let first = 0, unit = 0; unit < this.roles.length; unit++) {
      if (this.runsOn[unit] && this.isAlone(unit) && this.isAlone(unit + 1)) continue;
      if (first < unit) this.join(first, unit);
      first = unit + 1;
    }
  }

  /** Join a lone character, which is seldom a word, to its lone neighbours or else to a piece beside it. */
  widen(unit) {
    if (!this.isAlone(unit)) return;
    const before = unit - (this.runsOn[unit - 1] ?? 0), after = unit + this.runsOn[unit];
    const neighbours = [before, after].filter((beside) => beside !== unit);
    for (const beside of neighbours) if (this.isAlone(beside)) this.join(Math.min(beside, unit), Math.max(beside, unit));
    for (const beside of neighbours) if (this.isAlone(unit)) this.join(Math.min(beside, unit), Math.max(beside, unit));
  }

  /** Whether none of the pieces from `start` to `stop` counts against another, or may be banned. */
  haveOneSign(start, stop) {
    let hasPositive = false, hasNegative = false, amount = 0;
    for (let unit = start; unit <= stop; unit++) {
      amount += this.shares[unit];
      if (this.isJoined[unit]) continue;
      if (this.hasBans && !amount && this.roles[unit] !== PUNCTUATION_MARK) return false;
      if (amount > 0) hasPositive = true;
      if (amount < 0) hasNegative = true;
      amount = 0;
    }
    return !(hasPositive && hasNegative);
  }

  isAlone(unit) {
    return !this.isJoined[unit - 1] && !this.isJoined[unit];
  }

  width(first, last) {
    return this.roles.slice(first, last + 1).reduce((sum, role) => sum + WIDTHS[role], 0);
  }
}

/** A run of units without the punctuation at its ends, unless it has nothing else. */
function trimmed(roles, first, last) {
  let start = first, stop = last;
  while (start <= last && roles[start] === PUNCTUATION_MARK) start++;
  while (stop > start && roles[stop] === PUNCTUATION_MARK) stop--;
  return start <= last ? [start, stop] : [first, last];
}

/** The pieces of a text, largest first, from its terms in that order: each a contribution, uses and a size. */
function reasonsIn(layout, matchedTerms, hasBans) {
  const { text, roles, starts, ends } = layout;
  const shares = new Float64Array(roles.length), matches = [];
  for (const { contribution, uses, size } of matchedTerms) {
    for (const use of uses) {
      const [first, last] = trimmed(roles, use, use + size - 1);
      matches.push([first, last]);
      for (let unit = first; unit <= last; unit++) shares[unit] += contribution / (uses.length * (last + 1 - first));
    }
  }

  const builder = new PieceBuilder(layout, shares, hasBans);
  builder.joinShortRuns();
  for (const [first, last] of matches) if (first < last) builder.join(first, last, true);
  builder.joinShortRuns();
  for (const [first, last] of matches) if (first === last && roles[first] === CHARACTER) builder.widen(first);

  const reasons = [];
  for (let first = 0, unit = 0, contribution = 0; unit < roles.length; unit++) {
    contribution += shares[unit];
    // One typed character can be several units, as ½ is.
    if (builder.isJoined[unit] || ends[unit] > starts[unit + 1]) continue;
    const span = [starts[first], ends[unit]];
    if (contribution) reasons.push({ text: text.slice(...span), span, contribution });
    [first, contribution] = [unit + 1, 0];
  }
  return reasons.sort(largestFirst);
}

/** The function that explains one text, from what `scorerOf` gives for the same model. */
function explainerOf(model, scorer) {
  const { labels, terms, starts, weights, thresholds } = model;
  const { classes, splitter, sizes, probabilities } = scorer;

  function weightOf(term, k) {
    const at = model.classes.slice(starts[term], starts[term + 1]).indexOf(k);
    return at < 0 ? 0 : weights[starts[term] + at];
  }

  /** How far each tag's probability is above its threshold. */
  const marginsOf = (scores) => probabilities(scores).map((probability, k) => probability - thresholds[k]);

  /** The class that an explanation is for, and the runner-up that it is against. A tag has none. */
  function comparedClasses(scores, tag) {
    if (!thresholds) {
      if (tag != null) throw new TypeError("This model gives no tags, so explain takes no tag.");
      // Whatever the score, a reason that raises it is positive.
      if (model.scale) return [1, 0];
      const best = largest(scores);
      return [best, largest(scores.map((score, k) => (k === best ? -Infinity : score)))];
    }
    if (tag == null) return [largest(marginsOf(scores)), null];
    const at = classes.map(String).indexOf(String(tag));
    if (at < 0) throw new RangeError(`Unknown tag ${JSON.stringify(tag)}. Choose from: ${classes.join(", ")}.`);
    return [at, null];
  }

  /** A text's tags, then those that just missed, each the surest first. Failing both, the nearest. */
  function notableTags({ scores, given }) {
    const margins = marginsOf(scores), surest = [...margins.keys()].sort((a, b) => margins[b] - margins[a]);
    const missed = surest.filter((k) => !given.includes(k) && margins[k] >= (NEAR - 1) * thresholds[k]);
    const tags = [
      ...surest.filter((k) => given.includes(k)),
      ...given.filter((k) => k >= scores.length),
      ...missed.slice(0, MOST_MISSES),
    ];
    return tags.length ? tags : surest.slice(0, 1);
  }

  /** The words that the model has never met. Unknown characters side by side are one. */
  function unknownIn({ text, roles, starts, ends }) {
    const spans = [];
    roles.forEach((role, unit) => {
      if (role === PUNCTUATION_MARK || scorer.knows(unit)) return;
      const last = spans.at(-1), runsOn = role === CHARACTER && roles[unit - 1] === CHARACTER;
      if (last && last[1] + runsOn > starts[unit]) last[1] = ends[unit];
      else if (spans.length < MAX_SPANS) spans.push([starts[unit], ends[unit]]);
    });
    return spans.map((span) => ({ text: text.slice(...span), span }));
  }

  /** Why a text is "none of these", or null for any other text. */
  function turnedAway({ scores, start, given, fit, applied }, layout, matched) {
    if (fit === null || applied.length || given[0] !== scores.length) return null;
    const probability = probabilities(scores)[largest(scores)], unknown = unknownIn(layout);
    let cause = unknown.length ? "unknown words" : "weak evidence";
    if (!matched) cause = "no term";
    else if (model.other.learnt && scores.every((score, k) => fit.likeness > score - start[k])) cause = "like examples";
    else if (model.other.offset === null && probability < fit.familiar) cause = "doubt";
    return { cause, probability, unknown };
  }

  return function explain(value, tag) {
    const text = asText(value), found = new Map();
    const answer = scorer.answer(text, found), { scores, scale, start, given, applied } = answer;
    const [best, second] = comparedClasses(scores, tag), layout = layoutOf(text, splitter, answer.length);
    const spansOf = (uses, size) => uses.slice(0, MAX_SPANS).map((at) => [layout.starts[at], layout.ends[at + size - 1]]);
    const phraseOf = (one) =>
      one ? { phrase: one.override.phrase, spans: spansOf(one.uses, sizes[one.override.pattern]) } : null;
    const lead = (of, towards, against) => of(towards) - (against === null ? 0 : of(against));
    const matchedTermsOf = (towards, against) =>
      [...found]
        .filter(([term]) => term < terms.length)
        .map(([term, uses]) => ({
          term: terms[term],
          contribution: scorer.valueOf(uses.length) * scale * lead((k) => weightOf(term, k), towards, against),
          uses: uses.slice(0, MAX_SPANS),
          size: sizes[term],
        }))
        .sort(largestFirst);
    const tagProbabilities = probabilities(scores);
    const callOf = (k) => ({
      tag: labels[k],
      given: given.includes(k),
      override: phraseOf(applied.find(({ override }) => override.label === k)),
      probability: tagProbabilities[k] ?? null,
      threshold: thresholds[k] ?? null,
      score: scores[k] ?? null,
      bias: start[k] ?? null,
      reasons: k < scores.length ? reasonsIn(layout, matchedTermsOf(k, null), model.hasBans) : [],
    });
    const matchedTerms = matchedTermsOf(best, second), refusal = turnedAway(answer, layout, matchedTerms.length > 0);
    return {
      text,
      label: model.scale ? scorer.onScale(answer) : labels[thresholds ? best : given[0]],
      confidence: model.scale ? null : thresholds ? tagProbabilities[best] : scorer.confidence(answer),
      against: second === null ? null : labels[second],
      score: lead((k) => scores[k], best, second),
      bias: lead((k) => start[k], best, second),
      matched: matchedTerms.length > 0,
      contributions: matchedTerms.map(({ term, contribution, uses, size }) => ({ term, contribution, spans: spansOf(uses, size) })),
      favoured: labels[best],
      decidedBy: applied.length ? "override" : refusal ? "none of these" : "terms",
      override: phraseOf(applied[0]),
      tags: thresholds ? given.map((at) => labels[at]) : null,
      reasons: reasonsIn(layout, matchedTerms, model.hasBans),
      turnedAway: refusal,
      calls: thresholds ? (tag == null ? notableTags(answer) : [best]).map(callOf) : null,
      answered: scorer.isAnswered(answer),
      scale: model.scale && [...model.scale],
    };
  };
}
