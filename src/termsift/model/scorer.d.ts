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

export interface Explanation {
  text: string;
  /** The answer. For tags, the tag that is explained. */
  label: Label;
  confidence: number;
  decidedBy: "terms" | "override" | "none of these";
  /** The phrase of the override that decided. */
  override: { phrase: string; spans: Span[] } | null;
  /** The class that the terms favour. */
  favoured: Label;
  /** Their runner-up. A tag has none. */
  against: Label | null;
  /** The log-odds of `favoured` against that: `bias` plus the contributions. */
  score: number;
  bias: number;
  /** The largest first. */
  contributions: Contribution[];
  /** Whether the text holds any term. */
  matched: boolean;
  /** All the text's tags, if the model gives tags. */
  tags: Label[] | null;
}

export const classes: readonly Label[];

/** The label of one text, or the list of its tags. */
export function predict(text: Text): Prediction;

/** The probability of each of `classes` for one text, from its terms alone. */
export function predictProba(text: Text): number[];

/** The terms that decide one text. For tags it explains `tag`, or the one furthest above its threshold. */
export function explain(text: Text, tag?: Label): Explanation;
