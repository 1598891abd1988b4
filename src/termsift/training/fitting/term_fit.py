"""Select terms and fit their weights on some rows of a corpus, at several sizes, and make a model."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix, with_data
from termsift.core.limits import MAX_MODEL_WEIGHTS
from termsift.linear.best_subset import Nesting, SubsetSearch
from termsift.linear.dense import fit_dense
from termsift.linear.learners import LEARNERS
from termsift.linear.svm import LinearWeights, SoftSvm, Svm
from termsift.model.model import Model
from termsift.model.weighting import TERMS_FOR_BIAS
from termsift.select.by_name import FORWARD, select_columns
from termsift.select.candidates import N_CANDIDATES, mean_norm, rank_candidates, scale_columns, term_scales
from termsift.select.contingency import ContingencyTable
from termsift.select.forward import forward_path
from termsift.training.features.corpus import Corpus
from termsift.training.features.twins import parents_among, stand_ins
from termsift.training.fitting.sizes import Sizes, chooses_weights, weight_budget
from termsift.training.settings import Settings

# Weights are chosen from a dense fit of this many terms, or of as many as have this many weights.
_DENSE_TERMS = 40_000
_DENSE_WEIGHTS = 80_000_000


@dataclass(frozen=True)
class TermFit:
    """Uncalibrated weights for some columns of the vocabulary, fitted with those columns scaled."""

    columns: Array  # (n_terms,)
    scales: Array  # (n_terms,): what each column was multiplied by
    scaled: LinearWeights
    terms_for_bias: int  # see `weighting.bias_share`

    @property
    def weights(self) -> LinearWeights:
        """For the values of `Weighting`, with the scales folded in."""
        coef, scales = self.scaled.coef, self.scales.astype(self.scaled.coef.dtype)
        if sparse.issparse(coef):
            return LinearWeights(
                with_data(coef, coef.data * np.repeat(scales, np.diff(coef.indptr))), self.scaled.bias
            )
        return LinearWeights(coef * scales[:, None], self.scaled.bias)


class _Candidates(NamedTuple):
    """The columns that a fit may choose from."""

    columns: Array
    values: Matrix  # CSC, not yet scaled
    scales: Array
    norm: float  # what the scales were divided by, to give the rows a mean squared norm of 1


class TermFitter:
    """Sees only the rows that are True in `rows`: the others shape no count, scale, term or weight."""

    def __init__(self, corpus: Corpus, rows: Array, settings: Settings) -> None:
        self._corpus = corpus
        self._rows = rows
        self._settings = settings
        is_forward = settings.selector in FORWARD
        self._vocabulary = corpus.vocabulary if is_forward else corpus.vocabulary.without_beginnings()
        self._y = corpus.truth[rows]
        self._n_classes = len(corpus.classes)
        self._weights = corpus.weights[rows] / corpus.weights[rows].mean()
        self._has_tags = corpus.membership is not None
        self._norms: dict[int, float] = {}  # by the number of candidates

    def using(self, selector: str) -> "TermFitter":
        """A fitter of the same rows with another selector, which reuses what this one has counted."""
        settings = replace(self._settings, selector=selector)
        if (selector in FORWARD) != (self._settings.selector in FORWARD):
            return TermFitter(self._corpus, self._rows, settings)
        other = copy(self)
        other._settings = settings
        return other

    def fits(self, sizes: Sizes) -> list[TermFit]:
        """A fit for each of the sizes."""
        if sizes.count_weights:
            return list(self._by_best_subset(sizes.counts))
        if sizes.counts and self._settings.selector in FORWARD:
            return list(self._by_forward_selection(sizes.counts))
        return list(self._by_selector(sizes.counts))

    def fit(self, columns: Array, scales: Array) -> TermFit:
        """Weights for terms that are already chosen."""
        learner = LEARNERS[self._settings.learner]
        scales = np.ones(len(columns)) if learner.reads_counts else self._with_pooled_scale(columns, scales)
        values = scale_columns(self._vocabulary.values(columns, self._rows), scales).tocsr()
        if self._has_tags or self._corpus.scale:
            weights = self._svm().fit(values)
        else:
            weights = learner.fit(values, self._y, self._n_classes, self._weights)
        return self._pruned(columns, scales, values, weights)

    def _by_best_subset(self, weight_counts: Sequence[int]) -> Iterator[TermFit]:
        """For each number of weights, the fit that best stands in for one with every weight."""
        n_candidates = min(_DENSE_TERMS, _DENSE_WEIGHTS // self._n_classes)
        columns, values, scales, _ = self._candidates(n_candidates, shortest=True)
        rows = scale_columns(values, scales).tocsr()
        dense = fit_dense(rows, self._y, self._n_classes, self._weights, self._svm())
        search = self._search(columns, scales, values, dense, n_kept=self._vocabulary.n_fixed)
        contains = with_data(rows, np.ones_like(rows.data))
        for coef, bias in search.path(weight_counts):
            is_used = (np.diff(coef.indptr) > 0) | (columns < self._vocabulary.n_fixed)
            terms_for_bias = self._terms_for_bias(contains @ is_used.astype(np.float32))
            fit = TermFit(
                columns[is_used], scales[is_used], LinearWeights(coef[is_used], bias), terms_for_bias
            )
            yield self._with_class_words(fit)

    def _by_forward_selection(self, term_counts: Sequence[int]) -> Iterator[TermFit]:
        columns, values, scales, _ = self._candidates(max(N_CANDIDATES, *term_counts))
        path = forward_path(scale_columns(values, scales), self._svm(), term_counts, self._vocabulary.n_fixed)
        for chosen, weights in path:
            if self._settings.learner == "svm":
                yield self._pruned(columns[chosen], scales[chosen], values[:, chosen], weights)
            else:
                yield self.fit(columns[chosen], scales[chosen])

    def _by_selector(self, term_counts: Sequence[int]) -> Iterator[TermFit]:
        """A fit for each number of terms by a published selector. With no numbers, it chooses its own."""
        fixed = np.arange(self._vocabulary.n_fixed)
        n_candidates = max([N_CANDIDATES, *term_counts])
        if n_candidates not in self._norms:
            self._norms[n_candidates] = self._candidates(n_candidates).norm
        n_to_select = [max(count - len(fixed), 1) for count in term_counts] if term_counts else [None]
        row_weights = self._corpus.weights[self._rows]
        selections = select_columns(self._settings.selector, self._counts, self._y, row_weights, n_to_select)
        for count, chosen in zip(term_counts or n_to_select, selections, strict=True):
            columns = np.concatenate([fixed, self._eligible[chosen]])[:count]
            yield self.fit(columns, term_scales(self._contingency.take(columns)) / self._norms[n_candidates])

    def _svm(self) -> Svm:
        if self._corpus.scale:
            return SoftSvm(self._y, self._weights)
        unknown = self._corpus.unknown
        return Svm(self._y, self._n_classes, self._weights, None if unknown is None else unknown[self._rows])

    def _candidates(self, n_candidates: int, shortest: bool = False) -> _Candidates:
        """The fixed columns, and the best of the others by information gain.

        Twins become one column, with the scale that they had together. `shortest` is as for `stand_ins`.
        """
        vocabulary = self._vocabulary
        eligible = vocabulary.in_order_of_preference(self._eligible)
        best = eligible[rank_candidates(self._contingency.take(eligible), n_candidates)]
        columns = np.concatenate([np.arange(vocabulary.n_fixed), best])
        contingency = self._contingency.take(columns)

        stand_in = stand_ins(vocabulary.single_units(columns), contingency.documents, shortest)
        kept = np.unique(stand_in)
        columns = columns[kept]
        scales = np.sqrt(np.bincount(stand_in, term_scales(contingency) ** 2))[kept]

        values = vocabulary.values(columns, self._rows)
        is_term = ~vocabulary.pooling.is_pooled(columns)
        # The penalty on weights is set against all candidates, so that it is the same at every count.
        norm = mean_norm(values, scales * is_term, self._weights)
        return _Candidates(columns, values, self._with_pooled_scale(columns, scales / norm), norm)

    def _pruned(self, columns: Array, scales: Array, values: Matrix, weights: LinearWeights) -> TermFit:
        """The fit with only the weights that matter and that the budget has room for. Every term stays."""
        if len(columns) and chooses_weights(self._corpus, self._settings):
            search = self._search(columns, scales, values, weights, n_kept=len(columns))
            budget = weight_budget(self._corpus, self._settings) or MAX_MODEL_WEIGHTS
            (weights,) = search.path([min(search.n_salient(), budget)])
        fit = TermFit(columns, scales, weights, self._terms_for_bias(values.getnnz(axis=1)))
        return self._with_class_words(fit)

    def _search(
        self, columns: Array, scales: Array, values: Matrix, dense: LinearWeights, n_kept: int
    ) -> SubsetSearch:
        parents = parents_among(self._vocabulary.single_units(columns))
        nesting = Nesting(parents, np.where(scales > 0, scales, 1))
        return SubsetSearch(values, dense, self._weights, nesting, self._has_tags, n_kept)

    @cached_property
    def _eligible(self) -> Array:
        return self._vocabulary.eligible(self._rows)

    @cached_property
    def _counts(self) -> Matrix:
        return self._vocabulary.counts(self._eligible, self._rows)

    @cached_property
    def _contingency(self) -> ContingencyTable:
        # In units of the mean row, so that the scales' smoothing does not depend on the size of the weights.
        mean_row = self._corpus.damped_counts[self._rows].mean()
        return self._corpus.contingency_table(self._rows, damped=True) * (1 / mean_row)

    def _terms_for_bias(self, n_terms: Array) -> int:
        """How many terms a text needs to start from the bias: fewer where a class's texts mostly have few."""
        if self._has_tags:  # A tag's bias stands against the texts that lack it, also those with no term.
            return 0
        y = self._corpus.y[self._rows]
        with_terms = np.bincount(y, n_terms > 0, self._n_classes)
        for few in range(1, TERMS_FOR_BIAS):
            with_few = np.bincount(y, (n_terms > 0) & (n_terms <= few), self._n_classes)
            if (2 * with_few > with_terms).any():
                return few
        return TERMS_FOR_BIAS

    def _with_pooled_scale(self, columns: Array, scales: Array) -> Array:
        """The scales, with those of any pooled columns as the pooling sets them."""
        pooling = self._vocabulary.pooling
        if (is_pooled := pooling.is_pooled(columns)).any():
            scales = scales.copy()
            scales[is_pooled] = pooling.scales(self._pooled_values, self._weights)
        return scales

    def _with_class_words(self, fit: TermFit) -> TermFit:
        """The fit with weights for the classes' pooled columns, which have had a scale of 0."""
        pooling = self._vocabulary.pooling
        if not pooling.class_sizes:
            return fit
        pooled_coef, bias = pooling.class_word_weights(
            self._pooled_values, self._y, self._corpus.classes, self._weights
        )
        is_pooled = pooling.is_pooled(fit.columns)
        is_class_words = is_pooled & (fit.scales == 0)
        of_terms = sparse.diags(~is_class_words * 1.0) @ sparse.csr_matrix(fit.scaled.coef)
        of_class_words = sparse.eye(len(is_pooled), format="csc")[:, is_pooled] @ pooled_coef
        scaled = LinearWeights((of_terms + of_class_words).tocsr().astype(np.float32), fit.scaled.bias + bias)
        return replace(fit, scales=np.where(is_class_words, 1, fit.scales), scaled=scaled)

    @cached_property
    def _pooled_values(self) -> Matrix:
        fixed = np.arange(self._vocabulary.n_fixed)
        return self._vocabulary.values(fixed[self._vocabulary.pooling.is_pooled(fixed)], self._rows)


def draft_of(corpus: Corpus, settings: Settings, fit: TermFit, rows: Array) -> Model:
    """The uncalibrated model of a fit to the rows in this mask, with its columns spelt as terms."""
    terms, coef, term_texts = _terms_of(corpus, fit)
    return Model(
        corpus.classes,
        terms,
        coef,
        fit.scaled.bias,
        corpus.priors(rows),
        term_texts=term_texts,
        thresholds=None if corpus.membership is None else np.full(len(corpus.classes), 0.5),
        scale=corpus.scale,
        rules=settings.rules,
        weighting=replace(settings.weighting, terms_for_bias=fit.terms_for_bias),
        n_jobs=settings.n_jobs,
    )


def _terms_of(corpus: Corpus, fit: TermFit) -> tuple[list[str], Matrix, Array]:
    """A fit's terms, their weights and how many texts contain each. Pooled weights are shared out."""
    is_term = ~corpus.vocabulary.pooling.is_pooled(fit.columns)
    columns, coef = fit.columns[is_term], fit.weights.coef
    terms, texts = corpus.vocabulary.spell(columns), corpus.document_frequencies(columns)
    if is_term.all():
        return terms, coef, texts
    all_terms, shared = corpus.vocabulary.pooling.expanded(terms, coef, ~is_term)
    return all_terms, shared, np.pad(texts, (0, len(all_terms) - len(terms)))
