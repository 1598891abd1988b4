/** A missing value is the empty text, and a number is its digits. */
export type Text = string | number | bigint | null | undefined;

/** Where something stands in the text, as the arguments of `text.slice`. */
export type Span = [start: number, end: number];

export interface Contribution {
  term: string;
  /** What the term adds to the explanation's `score`. */
  contribution: number;
  spans: Span[];
}

/** A part of the text, as it was typed. */
export interface Stretch {
  text: string;
  span: Span;
}

export interface Reason extends Stretch {
  /** What this word or phrase adds to the `score`. */
  contribution: number;
}

export interface Phrase {
  phrase: string;
  spans: Span[];
}

export interface TurnedAway {
  cause: "no term" | "unknown words" | "weak evidence" | "doubt" | "like examples";
  /** That of the nearest class, which is `favoured`. */
  probability: number;
  /** The words that the model has never met. */
  unknown: Stretch[];
}

/** Why the text has a tag, or lacks it. Its figures are null for a tag that only overrides give. */
export interface TagCall {
  tag: Label;
  given: boolean;
  /** The override that adds the tag. */
  override: Phrase | null;
  probability: number | null;
  threshold: number | null;
  /** The log-odds: `bias` plus the contributions of `reasons`. */
  score: number | null;
  bias: number | null;
  reasons: Reason[];
}

export interface Explanation {
  text: string;
  /** The answer. For tags, the tag that is explained. For ordered labels, the text's score. */
  label: Answer;
  confidence: Confidence;
  decidedBy: "terms" | "override" | "none of these";
  /** The phrase of the override that decided. */
  override: Phrase | null;
  /** The class that the terms favour. */
  favoured: Label;
  /** Their runner-up. A tag has none. */
  against: Label | null;
  /** The log-odds of `favoured` against that: `bias` plus the contributions of `reasons`. */
  score: number;
  bias: number;
  /** Pieces of the text that do not overlap, the largest first. */
  reasons: Reason[];
  /** The same sum by the model's terms, the largest first. */
  contributions: Contribution[];
  /** Whether the text contains any term. */
  matched: boolean;
  /** All the text's tags, if the model gives tags. */
  tags: Label[] | null;
  /** For tags: the one that was asked for, or else each of the text's and then those that just missed. */
  calls: TagCall[] | null;
  /** For "none of these", why. */
  turnedAway: TurnedAway | null;
  /** False if `predict` leaves the text unanswered. The rest is then its likeliest answer. */
  answered: boolean;
  /** The lowest and the highest of ordered labels. `favoured` is then always "high", and `against` "low". */
  scale: [low: number, high: number] | null;
}

export const classes: readonly Label[];

/** The label of one text, the list of its tags, or its score. With a `max_error`, null where the model is unsure. */
export function predict(text: Text): Prediction;

/** The probability of each of `classes` for one text, from its terms alone. A model of ordered labels has none. */
export function predictProba(text: Text): number[];

/** The reasons for one text's answer. For tags it explains `tag`, or the one furthest above its threshold. */
export function explain(text: Text, tag?: Label): Explanation;
