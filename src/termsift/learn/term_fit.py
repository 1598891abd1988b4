"""Select terms and fit their weights on some rows of a corpus, and turn such a fit into a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.learn.corpus import Corpus
from termsift.learn.settings import Settings
from termsift.linear.calibration import Calibration
from termsift.linear.learners import LEARNERS
from termsift.linear.svm import LinearWeights, Svm
from termsift.model.model import Model
from termsift.model.training_record import Training
from termsift.model.weighting import TERMS_FOR_BIAS
from termsift.select.by_name import FORWARD, select_columns
from termsift.select.candidates import N_CANDIDATES, mean_norm, rank_candidates, scale_columns, term_scales
from termsift.select.forward import forward_path
from termsift.select.tally import Tally

# With many classes most weights are tiny. Dropping them costs nothing and leaves lines that can be read.
_NEGLIGIBLE = 0.04
# The norm of a lexicon's pooled column over all rows. Held fixed, it counts for less as the texts grow many.
_POOLED_NORM = 2.0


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
        coef = self.scaled.coef
        if coef.shape[1] > 2:
            size = abs(coef)
            coef = np.where(size >= np.minimum(_NEGLIGIBLE, size.max(axis=1, keepdims=True)), coef, 0)
        return LinearWeights(coef * self.scales[:, None].astype(coef.dtype), self.scaled.bias)


class TermFitter:
    """Sees only the rows that are True in `rows`: the others shape no count, scale, term or weight."""

    def __init__(self, corpus: Corpus, rows: Array, settings: Settings) -> None:
        self._corpus, self._rows, self._settings = corpus, rows, settings
        self._vocabulary = corpus.vocabulary
        self._problem = (
            corpus.y[rows],
            len(corpus.classes),
            corpus.weights[rows] / corpus.weights[rows].mean(),
        )

    def path(self, counts: Sequence[int] | None) -> Iterator[TermFit]:
        """A fit for each of the rising term counts, or with None for the selector's own count."""
        fixed = np.arange(self._vocabulary.n_fixed)
        pool = rank_candidates(self._tally.take(self._eligible), max([N_CANDIDATES, *(counts or [])]))
        pool = np.concatenate([fixed, self._eligible[pool]])
        values = self._vocabulary.values(pool, self._rows)
        scales, is_term = term_scales(self._tally.take(pool)), pool != self._vocabulary.pooled_column
        # The penalty on weights is set against all candidates, so that it is the same at every count.
        norm = mean_norm(values, scales * is_term, self._problem[2])
        scales = self._with_pooled_scale(pool, scales / norm)

        if counts and self._settings.selector in FORWARD:
            svm = Svm(*self._problem)
            for chosen, weights in forward_path(scale_columns(values, scales), svm, counts, len(fixed)):
                fit = TermFit(pool[chosen], scales[chosen], weights, self._terms_for_bias(values[:, chosen]))
                yield fit if self._settings.learner == "svm" else self.fit(fit.columns, fit.scales)
            return

        sizes = [max(count - len(fixed), 1) for count in counts] if counts else [None]
        table = (
            self._vocabulary.counts(self._eligible, self._rows),
            self._problem[0],
            self._corpus.weights[self._rows],
        )
        for count, chosen in zip(
            counts or sizes, select_columns(self._settings.selector, *table, sizes), strict=True
        ):
            columns = np.concatenate([fixed, self._eligible[chosen]])[:count]
            scales = term_scales(self._tally.take(columns)) / norm
            yield self.fit(columns, self._with_pooled_scale(columns, scales))

    def fit(self, columns: Array, scales: Array) -> TermFit:
        """LinearWeights for terms that are already chosen."""
        learner = LEARNERS[self._settings.learner]
        scales = np.ones(len(columns)) if learner.reads_counts else scales
        values = scale_columns(self._vocabulary.values(columns, self._rows), scales)
        return TermFit(columns, scales, learner.fit(values, *self._problem), self._terms_for_bias(values))

    @cached_property
    def _eligible(self) -> Array:
        return self._vocabulary.eligible(self._rows)

    @cached_property
    def _tally(self) -> Tally:
        # In units of the mean row, so that the scales' smoothing does not depend on the size of the weights.
        return self._corpus.tally(self._rows, damped=True) * (1 / self._corpus.influence[self._rows].mean())

    def _terms_for_bias(self, values: Matrix) -> int:
        """Where some class's texts usually hold only a term or two, the bias was fitted for such texts."""
        y, n_classes, _ = self._problem
        n_terms = np.bincount(values.indices, minlength=len(y))
        matched = np.bincount(y, n_terms > 0, n_classes)
        for few in range(1, TERMS_FOR_BIAS):
            if (2 * np.bincount(y, (n_terms > 0) & (n_terms <= few), n_classes) > matched).any():
                return few
        return TERMS_FOR_BIAS

    def _with_pooled_scale(self, columns: Array, scales: Array) -> Array:
        if (is_pooled := columns == self._vocabulary.pooled_column).any():
            pooled = self._vocabulary.values(columns[is_pooled], self._rows)
            scales[is_pooled] = (
                _POOLED_NORM / mean_norm(pooled, np.ones(1), self._problem[2]) / pooled.shape[0] ** 0.5
            )
        return scales


def model_of_fit(
    corpus: Corpus,
    settings: Settings,
    fit: TermFit,
    calibration: Calibration,
    priors: Array,
    training: Training | None = None,
) -> Model:
    """The fit's columns spelt as terms, with the calibration folded into their weights."""
    terms, coef, term_texts = _terms_of(corpus, settings, fit)
    return Model(
        corpus.classes,
        terms,
        coef * calibration.slope,
        calibration.apply(fit.scaled.bias),
        priors,
        term_texts=term_texts,
        rules=settings.rules,
        weighting=replace(settings.weighting, terms_for_bias=fit.terms_for_bias),
        training=training,
        n_jobs=settings.n_jobs,
    ).tidied()


def _terms_of(corpus: Corpus, settings: Settings, fit: TermFit) -> tuple[list[str], Array, Array]:
    """A fit's terms, their weights and how many texts hold each. A lexicon's pooled weight is shared out."""
    is_term = fit.columns != corpus.vocabulary.pooled_column
    columns, coef = fit.columns[is_term], fit.weights.coef
    terms, texts = corpus.vocabulary.spell(columns), corpus.texts_holding(columns)
    if is_term.all():
        return terms, coef, texts
    all_terms = list(dict.fromkeys([*terms, *settings.strengths]))
    shared = np.array([settings.strengths.get(term, 0) for term in all_terms])[:, None] * coef[~is_term]
    shared[: len(terms)] += coef[is_term]
    return all_terms, shared, np.pad(texts, (0, len(all_terms) - len(terms)))
