"""How often a table's texts hold each of a model's terms, and a few of those texts."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial, reduce

import numpy as np

from termsift.core.arrays import Array
from termsift.files import Batch
from termsift.jobs.datasets import TableDataset
from termsift.jobs.evaluate import ClassFinder
from termsift.jobs.quotes import Excerpt, excerpt
from termsift.jobs.shortlist import Shortlist
from termsift.learn.rows import content_keys, is_blank
from termsift.model.model import Model, rank_terms

# The terms share this many quotes equally, which keeps a page small.
_ALL_QUOTES = 10_000
_MOST_QUOTES = 6
_ALL_BYTES = 1_200_000
_QUOTE_BYTES = 80, 240
# Past this many terms, the least influential go without.
_QUOTED_TERMS = 16_000
# A stretch that ends at a space or after a sentence, if there is either.
_PASSAGE = re.compile(r".{1,160}(?:[\s，。！？]|\Z)|.{1,160}", re.DOTALL)


@dataclass(frozen=True)
class TermQuote:
    excerpt: Excerpt
    label: str | None


@dataclass(frozen=True)
class TermUses:
    texts: int
    labelled: int
    holding: Array  # for each term, the texts that hold it
    labelled_holding: Array
    quotes: Shortlist[TermQuote]  # grouped by term

    def __add__(self, other: "TermUses") -> "TermUses":
        return TermUses(*map(operator.add, vars(self).values(), vars(other).values()))


def find_term_uses(model: Model, dataset: TableDataset) -> TermUses:
    """Texts of the class that a term speaks for are quoted first; among those, the choice is by chance."""
    return reduce(operator.add, dataset.each_part(partial(_find, model), "Quoting terms"))


def _find(model: Model, batches: Iterable[Batch]) -> TermUses:
    n_terms = len(model.terms_)
    favoured, leads, _ = rank_terms(model.weights_, model.term_texts_)
    is_quoted = np.zeros(n_terms, bool)
    is_quoted[np.argsort(-leads * np.sqrt(model.term_texts_ + 1), kind="stable")[:_QUOTED_TERMS]] = True
    each = min(max(_ALL_QUOTES // max(n_terms, 1), 1), _MOST_QUOTES)
    size = int(np.clip(_ALL_BYTES // max(each * n_terms, 1), *_QUOTE_BYTES))

    quotes, finder = Shortlist[TermQuote](each), ClassFinder(model.classes_.tolist())
    holding, labelled_holding = np.zeros((2, n_terms), int)
    n_texts = n_labelled = 0
    for batch in batches:
        y, has_text = finder.number(batch.labels), ~is_blank(batch.texts)
        rows, terms = model.matcher.count(batch.texts, model.n_jobs)[0].nonzero()
        holding += np.bincount(terms, minlength=n_terms)
        labelled_holding += np.bincount(terms[y[rows] >= 0], minlength=n_terms)
        n_texts, n_labelled = n_texts + int(has_text.sum()), n_labelled + int((has_text & (y >= 0)).sum())

        labels = [None if k < 0 else str(finder.labels[k]) for k in y.tolist()]
        keys = content_keys([f"{label}\0{text}" for label, text in zip(labels, batch.texts, strict=True)])
        uses = _Uses(model, batch.texts, labels, is_quoted)
        is_foreign = y[uses.rows] != favoured[uses.terms]
        quotes.offer(uses.terms, is_foreign, keys[uses.rows], partial(uses.quote, size))
    return TermUses(n_texts, n_labelled, holding, labelled_holding, quotes)


class _Uses:
    """Every use of the wanted terms. The fast matcher narrows each to a passage for the slow one."""

    def __init__(self, model: Model, texts: list[str], labels: list[str | None], wanted: Array) -> None:
        self._texts, self._labels = texts, labels
        self._passages = [(row, found) for row, text in enumerate(texts) for found in _PASSAGE.finditer(text)]
        counts = model.matcher.count([found[0] for _, found in self._passages], model.n_jobs)[0]
        passages, terms = counts.nonzero()
        self._passage_of, self.terms = passages[wanted[terms]], terms[wanted[terms]]
        self.rows = np.array([row for row, _ in self._passages], int)[self._passage_of]
        self._locate = lru_cache(maxsize=1)(model.matcher.locate)

    def quote(self, size: int, use: int) -> TermQuote:
        row, passage = self._passages[self._passage_of[use]]
        spans = self._locate(passage[0])[self.terms[use]]
        marks = [(passage.start() + start, passage.start() + end, 1.0) for start, end in spans]
        return TermQuote(excerpt(self._texts[row], marks, size), self._labels[row])
