"""The scores of rows by fits that did not see them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array
from termsift.model.answer_rule import AnswerRule
from termsift.model.model import Model
from termsift.model.weighting import bias_share
from termsift.training.features.corpus import Corpus
from termsift.training.features.vocabulary import Vocabulary
from termsift.training.fitting.term_fit import TermFit


@dataclass(frozen=True)
class HeldOut:
    """Some rows of a corpus, scored at each size of model."""

    rows: Array  # their positions in the corpus
    scores: Array  # (n_sizes, n_rows, n_classes), before calibration and without the priors' part
    bias_shares: Array  # (n_sizes, n_rows): each row's `bias_share`, which is 0 where no term matched
    n_terms: Array  # (n_sizes, n_rows): how many different terms each row contains

    @staticmethod
    def empty(n_sizes: int, n_classes: int) -> "HeldOut":
        return HeldOut(
            rows=np.empty(0, int),
            scores=np.empty((n_sizes, 0, n_classes), np.float32),
            bias_shares=np.empty((n_sizes, 0), np.float32),
            n_terms=np.empty((n_sizes, 0), np.int32),
        )

    @staticmethod
    def of_fits(fits: Sequence[TermFit], vocabulary: Vocabulary, is_hidden: Array) -> "HeldOut":
        """The vocabulary's rows in the mask `is_hidden`, scored by one fit for each size."""
        used_columns = np.unique(np.concatenate([fit.columns for fit in fits]))
        values = vocabulary.values(used_columns, is_hidden)
        shape = len(fits), values.shape[0]
        scores = np.empty((*shape, len(fits[0].scaled.bias)), np.float32)
        bias_shares = np.empty(shape, np.float32)
        n_terms = np.empty(shape, np.int32)
        for step, fit in enumerate(fits):
            own_values = values[:, np.searchsorted(used_columns, fit.columns)]
            coef, bias = fit.weights
            n_terms[step] = own_values.getnnz(axis=1)
            bias_shares[step] = bias_share(n_terms[step], fit.terms_for_bias)
            evidence = own_values.tocsr() @ coef
            scores[step] = evidence.toarray() if sparse.issparse(evidence) else evidence
            scores[step] += np.outer(bias_shares[step], bias)
        return HeldOut(np.flatnonzero(is_hidden), scores, bias_shares, n_terms)

    @staticmethod
    def of_model(model: Model, corpus: Corpus, rows: Array) -> "HeldOut":
        """The rows at these positions, scored by one uncalibrated model."""
        scored = model.score_texts(corpus.texts_at(rows))
        bias_shares = bias_share(scored.n_terms, model.weighting.terms_for_bias)
        priors_only = AnswerRule(np.zeros_like(model.bias_), model.priors_, model.thresholds_)
        scores = (scored.scores - priors_only.starts(bias_shares)).astype(np.float32)
        return HeldOut(rows, scores[None], bias_shares[None], scored.n_terms[None])

    @staticmethod
    def joined(parts: Sequence["HeldOut"]) -> "HeldOut":
        return HeldOut(
            rows=np.concatenate([part.rows for part in parts]),
            scores=np.concatenate([part.scores for part in parts], axis=1),
            bias_shares=np.concatenate([part.bias_shares for part in parts], axis=1),
            n_terms=np.concatenate([part.n_terms for part in parts], axis=1),
        )

    def take(self, is_kept: Array) -> "HeldOut":
        """The rows in this mask over `rows`."""
        return HeldOut(
            self.rows[is_kept],
            self.scores[:, is_kept],
            self.bias_shares[:, is_kept],
            self.n_terms[:, is_kept],
        )
