"""List the terms that set each class of a labelled dataset apart. No model is fitted."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Label, Matrix
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import UNLABELLED
from termsift.data.sampling import classes_of
from termsift.explore.breakdown import Split, split_columns, split_document, split_rows
from termsift.explore.grouping import MAX_CELLS, Grouping, group_rows
from termsift.explore.quotes import Excerpt, find_uses, quote_uses
from termsift.explore.variants import RankedTerm, adjectives_in, fold_variants
from termsift.select.contingency import ContingencyTable, TwoByTwoTable
from termsift.select.formulas import TermScore, find_score
from termsift.select.ranking import EXCLUDED, best_first
from termsift.text.terms.matching import Matcher
from termsift.training.features.corpus import Corpus, read_corpus
from termsift.training.settings import Settings

# How many of a class's best terms are read for each row, to find its variants.
_CANDIDATES_PER_ROW = 10
_MIN_CANDIDATES = 600
_TINY_CLASS = 10
_QUOTE_BYTES = 72
_COLUMNS = ("class", "term", "score", "texts", "rate", "other_texts", "other_rate", "variants", "quote")


@dataclass(frozen=True)
class TermRates:
    """The texts that contain a term, inside its class and outside, and their shares of all texts there."""

    texts: int
    rate: float | None
    other_texts: int
    other_rate: float | None

    @staticmethod
    def of(inside: float, outside: float, size: float, total: float) -> "TermRates":
        return TermRates(
            round(inside),
            float(inside / size) if size else None,
            round(outside),
            float(outside / (total - size)) if total > size else None,
        )


@dataclass(frozen=True)
class TermRow:
    term: str
    variants: list[str]  # the near-duplicates that were folded into this row
    score: float
    counts: TermRates
    quote: Excerpt
    by: Split[TermRates]


@dataclass(frozen=True)
class ClassTerms:
    label: Label
    texts: int
    terms: list[TermRow]
    by: Split[int]  # the class's texts
    has_more: bool  # whether the list was cut at `top`


@dataclass(frozen=True, repr=False)
class TermListing(TableResult, view="listing"):
    """Each class's terms. As a table, it has a row for each term or, with `by`, for each term and value.

    Attributes
    ----------
    score, by
        What ranks the terms, and the columns that split their counts.
    classes
        Each class's `label`, number of `texts`, and `terms`.
    gives_tags
        Whether the classes are tags.
    """

    score: str
    by: list[str]
    classes: list[ClassTerms]
    gives_tags: bool

    def to_columns(self) -> Mapping[str, Any]:
        rows = []
        for entry in self.classes:
            for row in entry.terms:
                variants = " · ".join(row.variants)
                for values, counts in split_rows(row.by, row.counts):
                    cells = [
                        entry.label,
                        row.term,
                        row.score,
                        *vars(counts).values(),
                        variants,
                        str(row.quote),
                    ]
                    rows.append((values, cells))
        return split_columns(_COLUMNS, self.by, rows)

    def _document(self) -> Mapping[str, Any]:
        classes = [
            {"label": entry.label, "texts": entry.texts}
            | split_document(entry.by)
            | {"terms": [_fields(row) | split_document(row.by) for row in entry.terms]}
            for entry in self.classes
        ]
        by = self.by if len(self.by) > 1 else next(iter(self.by), None)
        return {"score": self.score, "by": by, "classes": classes}


def list_class_terms(
    dataset: Dataset,
    settings: Settings,
    score: str,
    top: int,
    by: Sequence[str] = (),
    day_first: bool | None = None,
) -> TermListing:
    """Each class's first `top` terms. Counts cover all rows, also where the terms were found in a sample."""
    scorer, groupings = find_score(score), group_rows(dataset, by, day_first=day_first)
    corpus = read_corpus(dataset, replace(settings, whole_words=False))
    class_of = corpus.sample.class_of
    vocabulary, everything = corpus.vocabulary, corpus.everything
    columns = vocabulary.eligible(everything)
    scored = contingency = corpus.contingency_table(everything).take(columns)
    if not scorer.reads_presence:
        matcher = Matcher(vocabulary.spell(columns), settings.rules)
        recount = partial(_count_terms, scorer, matcher, class_of, settings.n_jobs)
        scored = dataset.total(recount, "Tallying")
        if (tags := corpus.sample.combinations) is not None:
            scored = replace(scored.as_tags(tags), taken=scored.taken and scored.taken.as_tags(tags))

    is_word = vocabulary.found.usable(everything, corpus.rows.support(), singles=not settings.whole_words)
    is_word = is_word[columns - vocabulary.n_fixed]
    listed = []
    for k in range(len(corpus.classes)):
        present = np.sort(contingency.present[k].indices)
        table, scores = contingency.of_class(k, present), scorer.formula(scored.of_class(k, present))
        listed += [(k, row) for row in _rows(corpus, columns[present], is_word[present], table, scores, top)]

    sizes, n_rows = contingency.class_sizes, Counter(k for k, _ in listed)
    classes = [
        ClassTerms(label, round(sizes[k]), [], {}, n_rows[k] == top) for k, label in enumerate(corpus.classes)
    ]
    quotes = _quotes(dataset, corpus.classes, [(k, row[0].term) for k, row in listed], settings)
    for (k, (head, *rest)), quote in zip(listed, quotes, strict=True):
        variants = [one.term for one in rest]
        counts = TermRates.of(head.texts, head.other_texts, sizes[k], contingency.n_documents)
        classes[k].terms.append(TermRow(head.term, variants, head.score, counts, quote, {}))
    for grouping in groupings:
        _add_split(classes, grouping, dataset, corpus, settings)
    return TermListing(score, [grouping.column for grouping in groupings], classes, dataset.has_tags)


def _quotes(
    dataset: Dataset, classes: list[Label], listed: list[tuple[int, str]], settings: Settings
) -> list[Excerpt]:
    """A quote for each pair of a class and a term."""
    matcher, position = _matcher_of(listed, settings)
    wanted = [(term, k) for term, (k, _) in zip(position, listed, strict=True)]
    found = find_uses(dataset, matcher, classes, wanted, 1, settings.n_jobs).examples.groups()
    return quote_uses(matcher, [(term, found[at][0].text) for at, term in enumerate(position)], _QUOTE_BYTES)


def _matcher_of(listed: list[tuple[int, str]], settings: Settings) -> tuple[Matcher, list[int]]:
    """A matcher of the terms, and the position of each in it. One that several classes list is there once."""
    terms, position = np.unique(np.array([term for _, term in listed], object), return_inverse=True)
    return Matcher(terms.tolist(), settings.rules), position.tolist()


def _add_split(
    classes: list[ClassTerms], grouping: Grouping, dataset: Dataset, corpus: Corpus, settings: Settings
) -> None:
    """Fill in `by` of the classes and their terms, for each group that has labelled texts."""
    rows = [(k, row) for k, entry in enumerate(classes) for row in entry.terms]
    if len(grouping.names) * (len(rows) + len(classes)) > MAX_CELLS:
        raise TermsiftError(
            f"Splitting these terms by {grouping.column!r} takes over {MAX_CELLS:,} counts. "
            "List fewer with `top=`."
        )
    tags = corpus.sample.combinations
    members = sparse.identity(len(classes), bool, "csr") if tags is None else sparse.csr_matrix(tags)
    listed = [(k, row.term) for k, row in rows]
    count = partial(_count_groups, grouping, corpus.sample.class_of, members, listed, settings)
    edges = np.cumsum([1, len(classes), len(rows)])
    texts, sizes, inside, in_any_class = np.hsplit(dataset.total(count, "Splitting"), edges)
    groups = [(at, name) for at, name in enumerate(grouping.names) if texts[at, 0]]
    for k, entry in enumerate(classes):
        entry.by[grouping.column] = {name: int(sizes[at, k]) for at, name in groups}
    for term, (k, row) in enumerate(rows):
        outside = in_any_class[:, term] - inside[:, term]
        row.by[grouping.column] = {
            name: TermRates.of(inside[at, term], outside[at], sizes[at, k], texts[at, 0])
            for at, name in groups
        }


def _count_groups(
    grouping: Grouping,
    class_of: Mapping[Any, int],
    members: Matrix,
    listed: list[tuple[int, str]],
    settings: Settings,
    batches: Iterable[Batch],
) -> Array:
    """For each group, a row of counts of labelled texts, shape (n_groups, 1 + n_classes + 2 * n_listed).

    They are of all, of each class, of those with each listed term in its class, and with it in any class.
    """
    matcher, position = _matcher_of(listed, settings)
    term_classes = [k for k, _ in listed]
    total = np.zeros((len(grouping.names), 1 + members.shape[1] + 2 * len(listed)), int)
    for batch in batches:
        y = classes_of(batch, class_of)
        used = np.flatnonzero((y != UNLABELLED) & batch.has_text)
        membership = members[y[used]]
        present = matcher.count(batch.texts_at(used), settings.n_jobs)[0][:, position].astype(bool)
        present_in_class = present.multiply(membership[:, term_classes])
        parts = np.ones((len(used), 1), bool), membership, present_in_class, present
        groups = sparse.identity(len(total), int, "csr")[grouping.number(batch.cells[grouping.column])[used]]
        total += (groups.T @ sparse.hstack(list(map(sparse.csr_matrix, parts)))).toarray()
    return total


def _rows(
    corpus: Corpus, columns: Array, is_word: Array, table: TwoByTwoTable, scores: Array, top: int
) -> list[list[RankedTerm]]:
    """A class's best terms with their variants. `is_word`, `table` and `scores` stand beside `columns`."""
    size = max(_MIN_CANDIDATES, _CANDIDATES_PER_ROW * top)
    # A small corpus has terms that are in one text. They help a model, but describe only a tiny class.
    term_texts, class_size = table.a + table.b, table.a + table.c
    is_listed = (table.association > 0) & ((term_texts > 1) | (class_size < _TINY_CLASS))
    best = best_first(np.where(is_listed, scores, EXCLUDED), term_texts, size)
    terms = corpus.vocabulary.spell(columns[best])
    # The segmenter takes 很差 for one word, so by its count alone 差 would be lost with the fragments.
    adjectives = adjectives_in(terms)
    odds = class_size / (table.b + table.d)
    figures = zip(*(part[best].tolist() for part in (scores, table.a, table.b, odds)), strict=True)
    candidates = (
        RankedTerm(term, *own)
        for term, own, is_whole in zip(terms, figures, is_word[best].tolist(), strict=True)
        if is_whole or term in adjectives
    )
    return fold_variants(candidates, top)


def _count_terms(
    score: TermScore,
    matcher: Matcher,
    class_of: Mapping[Any, int],
    n_jobs: int | None,
    batches: Iterable[Batch],
) -> ContingencyTable:
    n_classes = max(class_of.values()) + 1
    total = score.contingency_table(
        sparse.csr_matrix((0, len(matcher.terms))), np.empty(0, int), n_classes, np.empty(0)
    )
    for batch in batches:
        y = classes_of(batch, class_of)
        used = np.flatnonzero(y != UNLABELLED)
        total += score.contingency_table(
            matcher.count(batch.texts_at(used), n_jobs)[0], y[used], n_classes, np.ones(len(used))
        )
    return total


def _fields(row: TermRow) -> dict[str, Any]:
    return {
        "term": row.term,
        "score": row.score,
        **vars(row.counts),
        "variants": row.variants,
        "quote": str(row.quote),
    }
