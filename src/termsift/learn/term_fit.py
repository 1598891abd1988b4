"""Select terms and fit their weights on some rows of a corpus, at several sizes, and make a model."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix, with_data
from termsift.core.limits import MAX_MODEL_WEIGHTS
from termsift.learn.budget import chooses_weights, weight_budget
from termsift.learn.corpus import Corpus
from termsift.learn.settings import Settings
from termsift.learn.twins import parents_among, stand_ins
from termsift.linear.best_subset import Nesting, SubsetSearch
from termsift.linear.dense import fit_dense
from termsift.linear.learners import LEARNERS
from termsift.linear.svm import LinearWeights, Svm
from termsift.model.model import Model
from termsift.model.weighting import TERMS_FOR_BIAS
from termsift.select.by_name import FORWARD, select_columns
from termsift.select.candidates import N_CANDIDATES, mean_norm, rank_candidates, scale_columns, term_scales
from termsift.select.forward import forward_path
from termsift.select.tally import Tally

# Weights are chosen from a dense fit of so many terms, or of as many as have this many weights.
_DENSE_TERMS = 40_000
_DENSE_WEIGHTS = 80_000_000


@dataclass(frozen=True)
class Sizes:
    """The rising sizes of the models to fit: numbers of terms or, with `count_weights`, of weights.

    With no `counts` there is one model, whose size the selector chooses.
    """

    counts: Sequence[int] = ()
    count_weights: bool = False

    def __len__(self) -> int:
        return len(self.counts) or 1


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


class TermFitter:
    """Sees only the rows that are True in `rows`: the others shape no count, scale, term or weight."""

    def __init__(self, corpus: Corpus, rows: Array, settings: Settings) -> None:
        self._corpus, self._rows, self._settings = corpus, rows, settings
        self._vocabulary = (
            corpus.vocabulary if settings.selector in FORWARD else corpus.vocabulary.without_beginnings()
        )
        self._are_tags, self._norms = corpus.membership is not None, dict[int, float]()
        self._problem = (
            corpus.truth[rows],
            len(corpus.classes),
            corpus.weights[rows] / corpus.weights[rows].mean(),
        )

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
        if not sizes.count_weights:
            return list(self.path(sizes.counts or None))
        n_candidates = min(_DENSE_TERMS, _DENSE_WEIGHTS // self._problem[1])
        columns, values, scales, _ = self._candidates(n_candidates, shortest=True)
        rows = scale_columns(values, scales).tocsr()
        dense = fit_dense(rows, *self._problem, self._svm())
        search = self._search(columns, scales, values, dense, self._vocabulary.n_fixed)
        holds, fits = with_data(rows, np.ones_like(rows.data)), []
        for coef, bias in search.path(sizes.counts):
            is_used = (np.diff(coef.indptr) > 0) | (columns < self._vocabulary.n_fixed)
            weights = LinearWeights(coef[is_used], bias)
            fits.append(
                TermFit(
                    columns[is_used],
                    scales[is_used],
                    weights,
                    self._terms_for_bias(holds @ is_used.astype(np.float32)),
                )
            )
        return list(map(self._with_class_words, fits))

    def fit_at(self, sizes: Sizes, step: int) -> TermFit:
        """The fit at one of the sizes."""
        return self.fits(replace(sizes, counts=sizes.counts[step : step + 1]))[0]

    def path(self, counts: Sequence[int] | None) -> Iterator[TermFit]:
        """A fit for each of the rising term counts, or with None for the selector's own count."""
        fixed = np.arange(self._vocabulary.n_fixed)
        n_candidates = max([N_CANDIDATES, *(counts or [])])
        if counts and self._settings.selector in FORWARD:
            (pool, values, scales, _), svm = self._candidates(n_candidates), self._svm()
            for chosen, weights in forward_path(scale_columns(values, scales), svm, counts, len(fixed)):
                if self._settings.learner == "svm":
                    yield self._finished(pool[chosen], scales[chosen], values[:, chosen], weights)
                else:
                    yield self.fit(pool[chosen], scales[chosen])
            return

        sizes = [max(count - len(fixed), 1) for count in counts] if counts else [None]
        table = self._counts, self._problem[0], self._corpus.weights[self._rows]
        if n_candidates not in self._norms:
            self._norms[n_candidates] = self._candidates(n_candidates)[3]
        for count, chosen in zip(
            counts or sizes, select_columns(self._settings.selector, *table, sizes), strict=True
        ):
            columns = np.concatenate([fixed, self._eligible[chosen]])[:count]
            scales = term_scales(self._tally.take(columns)) / self._norms[n_candidates]
            yield self.fit(columns, scales)

    def fit(self, columns: Array, scales: Array) -> TermFit:
        """Weights for terms that are already chosen."""
        learner = LEARNERS[self._settings.learner]
        scales = np.ones(len(columns)) if learner.reads_counts else self._with_pooled_scale(columns, scales)
        values = scale_columns(self._vocabulary.values(columns, self._rows), scales).tocsr()
        weights = self._svm().fit(values) if self._are_tags else learner.fit(values, *self._problem)
        return self._finished(columns, scales, values, weights)

    def _svm(self) -> Svm:
        unknown = self._corpus.unknown
        return Svm(*self._problem, None if unknown is None else unknown[self._rows])

    def _candidates(self, size: int, shortest: bool = False) -> tuple[Array, Matrix, Array, float]:
        """The fixed columns and the best `size` others; their values; their scales; the norm in those.

        Twins become one column, with the room that they had together. `shortest` is as for `stand_ins`.
        """
        eligible = self._vocabulary.in_order_of_preference(self._eligible)
        best = eligible[rank_candidates(self._tally.take(eligible), size)]
        pool = np.concatenate([np.arange(self._vocabulary.n_fixed), best])
        tally = self._tally.take(pool)
        stand_in = stand_ins(pool, tally.documents, self._vocabulary, shortest)
        kept = np.unique(stand_in)
        pool, scales = pool[kept], np.sqrt(np.bincount(stand_in, term_scales(tally) ** 2))[kept]
        values, is_term = self._vocabulary.values(pool, self._rows), ~self._vocabulary.pooling.holds(pool)
        # The penalty on weights is set against all candidates, so that it is the same at every count.
        norm = mean_norm(values, scales * is_term, self._problem[2])
        return pool, values, self._with_pooled_scale(pool, scales / norm), norm

    def _finished(self, columns: Array, scales: Array, values: Matrix, weights: LinearWeights) -> TermFit:
        """The fit with only the weights that matter and that the budget has room for. Every term stays."""
        if len(columns) and chooses_weights(self._corpus, self._settings):
            search = self._search(columns, scales, values, weights, len(columns))
            budget = weight_budget(self._corpus, self._settings)
            (weights,) = search.path([min(search.n_salient(), budget or MAX_MODEL_WEIGHTS)])
        fit = TermFit(columns, scales, weights, self._terms_for_bias(values.getnnz(axis=1)))
        return self._with_class_words(fit)

    def _search(
        self, columns: Array, scales: Array, values: Matrix, dense: LinearWeights, n_kept: int
    ) -> SubsetSearch:
        nesting = Nesting(parents_among(columns, self._vocabulary), np.where(scales > 0, scales, 1))
        return SubsetSearch(values, dense, self._problem[2], nesting, self._are_tags, n_kept)

    @cached_property
    def _eligible(self) -> Array:
        return self._vocabulary.eligible(self._rows)

    @cached_property
    def _counts(self) -> Matrix:
        return self._vocabulary.counts(self._eligible, self._rows)

    @cached_property
    def _tally(self) -> Tally:
        # In units of the mean row, so that the scales' smoothing does not depend on the size of the weights.
        return self._corpus.tally(self._rows, damped=True) * (1 / self._corpus.influence[self._rows].mean())

    def _terms_for_bias(self, n_terms: Array) -> int:
        """How many terms a text needs to start from the bias: fewer where a class's texts mostly have few."""
        y, n_classes, _ = self._problem
        if y.ndim == 2:  # A tag's bias stands against the texts that lack it, also those with no term.
            return 0
        matched = np.bincount(y, n_terms > 0, n_classes)
        for few in range(1, TERMS_FOR_BIAS):
            if (2 * np.bincount(y, (n_terms > 0) & (n_terms <= few), n_classes) > matched).any():
                return few
        return TERMS_FOR_BIAS

    def _with_pooled_scale(self, columns: Array, scales: Array) -> Array:
        if (is_pooled := self._vocabulary.pooling.holds(columns)).any():
            scales = scales.copy()
            scales[is_pooled] = self._vocabulary.pooling.scales(self._pooled_values, self._problem[2])
        return scales

    def _with_class_words(self, fit: TermFit) -> TermFit:
        """The fit with weights for the classes' pooled columns, which have had a scale of 0."""
        pooling, (truth, _, weights) = self._vocabulary.pooling, self._problem
        if not pooling.class_sizes:
            return fit
        added, bias = pooling.weighed(self._pooled_values, truth, self._corpus.classes, weights)
        is_pooled = pooling.holds(fit.columns)
        is_weighed = is_pooled & (fit.scales == 0)
        places = sparse.eye(len(is_pooled), format="csc")[:, is_pooled]
        coef = sparse.diags(~is_weighed * 1.0) @ sparse.csr_matrix(fit.scaled.coef) + places @ added
        scaled = LinearWeights(coef.tocsr().astype(np.float32), fit.scaled.bias + bias)
        return replace(fit, scales=np.where(is_weighed, 1, fit.scales), scaled=scaled)

    @cached_property
    def _pooled_values(self) -> Matrix:
        fixed = np.arange(self._vocabulary.n_fixed)
        return self._vocabulary.values(fixed[self._vocabulary.pooling.holds(fixed)], self._rows)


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
        rules=settings.rules,
        weighting=replace(settings.weighting, terms_for_bias=fit.terms_for_bias),
        n_jobs=settings.n_jobs,
    )


def _terms_of(corpus: Corpus, fit: TermFit) -> tuple[list[str], Matrix, Array]:
    """A fit's terms, their weights and how many texts hold each. Pooled weights are shared out."""
    is_term = ~corpus.vocabulary.pooling.holds(fit.columns)
    columns, coef = fit.columns[is_term], fit.weights.coef
    terms, texts = corpus.vocabulary.spell(columns), corpus.texts_holding(columns)
    if is_term.all():
        return terms, coef, texts
    all_terms, shared = corpus.vocabulary.pooling.shared_out(terms, coef, ~is_term)
    return all_terms, shared, np.pad(texts, (0, len(all_terms) - len(terms)))
