"""How often a table's texts hold each of a model's terms, and a few of those texts."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial, reduce

import numpy as np

from termsift.core.arrays import Array
from termsift.files import Batch
from termsift.jobs.datasets import TableDataset
from termsift.jobs.evaluate import ClassFinder
from termsift.jobs.quotes import QUOTED_CHARACTERS, Excerpt, excerpt
from termsift.jobs.shortlist import Shortlist
from termsift.learn.rows import content_keys, is_blank
from termsift.model.model import Model, rank_terms

# The terms share this many quotes equally, which keeps a page small.
_ALL_QUOTES = 16_000
_MOST_QUOTES = 6
_ALL_BYTES = 1_600_000
_QUOTE_BYTES = 100, 240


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
    is_quoted[np.argsort(-leads * np.sqrt(model.term_texts_ + 1), kind="stable")[:_ALL_QUOTES]] = True
    each = min(max(_ALL_QUOTES // max(n_terms, 1), 1), _MOST_QUOTES)
    size = int(np.clip(_ALL_BYTES // max(each * n_terms, 1), *_QUOTE_BYTES))

    quotes, finder = Shortlist[TermQuote](each), ClassFinder(model)
    holding, labelled_holding = np.zeros((2, n_terms), int)
    n_texts = n_labelled = 0
    for batch in batches:
        y, has_text = finder.number(batch.labels), ~is_blank(batch.texts)
        rows, terms = model.matcher.count(batch.texts, model.n_jobs)[0].nonzero()
        holding += np.bincount(terms, minlength=n_terms)
        labelled_holding += np.bincount(terms[y[rows] >= 0], minlength=n_terms)
        n_texts, n_labelled = n_texts + int(has_text.sum()), n_labelled + int((has_text & (y >= 0)).sum())

        openings = [text[:QUOTED_CHARACTERS] for text in batch.texts]
        if openings != batch.texts:
            rows, terms = model.matcher.count(openings, model.n_jobs)[0].nonzero()
        rows, terms = rows[is_quoted[terms]], terms[is_quoted[terms]]
        labels = [None if k < 0 else str(finder.labels[k]) for k in y.tolist()]
        keys = content_keys([f"{label}\0{text}" for label, text in zip(labels, openings, strict=True)])
        quoter = _Quoter(model, openings, labels, size)
        quotes.offer(terms, y[rows] != favoured[terms], keys[rows], partial(quoter.quote, rows, terms))
    return TermUses(n_texts, n_labelled, holding, labelled_holding, quotes)


class _Quoter:
    def __init__(self, model: Model, texts: list[str], labels: list[str | None], size: int) -> None:
        self._texts, self._labels, self._size = texts, labels, size
        self._locate = lru_cache(maxsize=1)(model.matcher.locate)

    def quote(self, rows: Array, terms: Array, at: int) -> TermQuote:
        text = self._texts[rows[at]]
        marks = [(*span, 1.0) for span in self._locate(text)[terms[at]]]
        return TermQuote(excerpt(text, marks, self._size), self._labels[rows[at]])
