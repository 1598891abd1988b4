"""Overrides: phrases that decide a text's class, whatever its terms say."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Label
from termsift.text.matching import Matcher, Matches, holds_any
from termsift.text.rules import Span, TextRules

NO_OVERRIDE = -1


@dataclass(frozen=True)
class Override:
    """A text that holds `phrase` gets `label`. Phrases are spelt as terms are.

    An exception that holds the phrase, as 不过敏 holds 过敏, excuses only the uses inside it. Any other
    exception turns the override off for the whole text.
    """

    phrase: str
    label: Label
    exceptions: tuple[str, ...] = ()


class OverrideFinder:
    """Finds overrides in the same pass as a model's terms.

    Where several apply, the one with the most units wins, and of those the one that is listed first.
    """

    def __init__(self, overrides: Sequence[Override], terms: Sequence[str], rules: TextRules) -> None:
        self._overrides, self._rules, self._n_terms = overrides, rules, len(terms)
        phrases = [phrase for override in overrides for phrase in (override.phrase, *override.exceptions)]
        # The model's own terms keep their positions, and the other phrases follow.
        position = {term: at for at, term in enumerate(dict.fromkeys([*terms, *phrases]))}
        self.matcher = Matcher(list(position), rules)
        self._precedence = sorted(
            range(len(overrides)), key=lambda at: -len(rules.parse(overrides[at].phrase))
        )
        self._exceptions = [{position[phrase] for phrase in one.exceptions} for one in overrides]
        self._ranks: dict[int, list[int]] = {}
        for rank, at in enumerate(self._precedence):
            self._ranks.setdefault(position[overrides[at].phrase], []).append(rank)
        self._is_phrase = np.isin(np.arange(len(position)), list(self._ranks))

    def split(self, found: Matches, texts: list[str]) -> tuple[Matches, list[tuple[int, int]]]:
        """From what `matcher` found: the matches of the model's own terms, and the overrides that apply.

        Those are pairs of a text and an override. Each text's come together, with the winner first.
        """
        hits = np.flatnonzero(self._is_phrase.take(found.terms))
        rows = np.searchsorted(found.indptr, hits, "right") - 1
        pairs = zip(rows.tolist(), found.terms[hits].tolist(), strict=True)
        applying = []
        for row, rank in sorted((row, rank) for row, term in pairs for rank in self._ranks[term]):
            at = self._precedence[rank]
            is_plain = not self._exceptions[at] or self._exceptions[at].isdisjoint(
                found.terms[found.indptr[row] : found.indptr[row + 1]].tolist()
            )
            if is_plain or self.spans(at, texts[row]):
                applying.append((row, at))

        extra = np.flatnonzero(found.terms >= self._n_terms)
        if len(extra):
            indptr = found.indptr - np.searchsorted(extra, found.indptr)
            found = Matches(
                indptr, np.delete(found.terms, extra), np.delete(found.counts, extra), found.lengths
            )
        return found, applying

    def spans(self, at: int, text: str) -> list[Span]:
        """Where an override's phrase stands in a text and is not excused."""
        override = self._overrides[at]
        phrases = list(dict.fromkeys([override.phrase, *override.exceptions]))
        places = Matcher(phrases, self._rules).locate(text)
        uses = places.pop(0, [])
        for spans in places.values():
            # The uses are in order, so those inside a span are a run of them.
            starts = [start for start, _ in uses]
            inside = {
                use
                for start, end in spans
                for use in uses[bisect_left(starts, start) : bisect_left(starts, end)]
                if use[1] <= end
            }
            uses = [use for use in uses if use not in inside]
        holding = holds_any(phrases, [override.phrase], self._rules)
        return uses if all(holding[exception] for exception in places) else []
