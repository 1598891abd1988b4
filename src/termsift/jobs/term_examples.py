"""One pass over a table that finds a quote for each listed term, and splits its counts by a column."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.files import Batch
from termsift.jobs.breakdown import Breakdown
from termsift.jobs.quotes import Excerpt, excerpt
from termsift.learn.families import Family
from termsift.learn.labels import UNLABELLED
from termsift.learn.passes import classes_of
from termsift.learn.rows import content_keys
from termsift.text.matching import Matcher
from termsift.text.rules import TextRules

_QUOTE_BYTES = 72
# In units: long enough to say something, and short enough to be about little else.
_GOOD_LENGTHS = (8, 30)
_QUOTED_VARIANTS = 3


class _Example(NamedTuple):
    """The least is the best. Nothing in it depends on where the text stands in the table."""

    is_bare: bool  # whether it lacks the longer variants, which show the term in its usual sense
    misfit: int
    draw: int
    form: str
    text: str


@dataclass
class Examples:
    rules: TextRules
    breakdown: Breakdown
    best: dict[int, _Example] = field(default_factory=dict)

    def offer(self, row: int, example: _Example) -> None:
        self.best[row] = min(example, self.best.get(row, example))

    def absorb(self, other: "Examples") -> "Examples":
        for row, example in other.best.items():
            self.offer(row, example)
        self.breakdown += other.breakdown
        return self

    def quote(self, row: int) -> Excerpt:
        *_, form, text = self.best[row]
        return excerpt(text, [(*Matcher([form], self.rules).locate(text)[0][0], 1)], _QUOTE_BYTES)


class ExampleFinder:
    """`listed` has a class and a family for each row of the listing."""

    def __init__(
        self,
        listed: list[tuple[int, Family]],
        class_of: Mapping[Any, int],
        rules: TextRules,
        by: str | None,
        n_jobs: int | None,
    ) -> None:
        self._class_of, self._by, self._n_jobs = class_of, by, n_jobs
        self._owners = np.array([k for k, _ in listed], int)
        # The heads come first, so that form i is the head of row i.
        forms = [(row, family.head.term) for row, (_, family) in enumerate(listed)]
        for row, (_, family) in enumerate(listed):
            longer = [member.term for member in family.members if member.holds(family.head)]
            forms += [(row, term) for term in longer[:_QUOTED_VARIANTS]]
        place = {term: at for at, term in enumerate(dict.fromkeys(term for _, term in forms))}
        self._matcher = Matcher(list(place), rules)
        self._rows = np.array([row for row, _ in forms], int)
        self._columns = np.array([place[term] for _, term in forms], int)

    def search(self, batches: Iterable[Batch]) -> Examples:
        examples = Examples(self._matcher.rules, Breakdown(self._by or ""))
        n_classes = max(self._class_of.values()) + 1
        for batch in batches:
            used, texts, y = labelled_rows(batch, self._class_of)
            if not texts:
                continue
            counts, lengths = self._matcher.count(texts, self._n_jobs)
            uses = counts[:, self._columns]
            self._offer(examples, texts, y, uses.tocoo(), lengths)
            if self._by is not None:
                cells, heads = [batch.cells[self._by][at] for at in used], uses[:, : len(self._owners)]
                examples.breakdown += Breakdown.count(self._by, cells, y, n_classes, heads, self._owners)
        return examples

    def _offer(self, examples: Examples, texts: list[str], y: Array, uses: Matrix, lengths: Array) -> None:
        is_own = self._owners[self._rows[uses.col]] == y[uses.row]
        sources, forms = uses.row[is_own], uses.col[is_own]
        rows, is_bare = self._rows[forms], forms < len(self._owners)
        misfits = abs(lengths - lengths.clip(*_GOOD_LENGTHS))[sources]
        # Each form draws differently, so that one text does not illustrate every term.
        draws = (
            content_keys(texts)[sources] * (content_keys(list(self._matcher.terms)) | 1)[self._columns[forms]]
        )
        order = np.lexsort((draws, misfits, is_bare, rows))
        for at in order[np.unique(rows[order], return_index=True)[1]].tolist():
            form, text = self._matcher.terms[self._columns[forms[at]]], texts[sources[at]]
            examples.offer(
                int(rows[at]), _Example(bool(is_bare[at]), int(misfits[at]), int(draws[at]), form, text)
            )


def labelled_rows(batch: Batch, class_of: Mapping[Any, int]) -> tuple[list[int], list[str], Array]:
    """The positions, texts and classes of the rows that have both a text and a label."""
    y = classes_of(batch, class_of)
    used = np.flatnonzero(y != UNLABELLED).tolist()
    return used, [batch.texts[at] for at in used], y[used]
