"""A way of fitting that can be repeated on any part of the labelled rows, as cross-validation needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.model.model import Model
from termsift.training.features.corpus import Corpus, TrainingRows
from termsift.training.fitting.sizes import Sizes
from termsift.training.fitting.term_fit import TermFit, TermFitter, draft_of
from termsift.training.settings import Settings
from termsift.training.validation.held_out import HeldOut


class Draft(NamedTuple):
    """An uncalibrated model, and the corpus that it has learnt from."""

    model: Model
    corpus: Corpus


@dataclass(frozen=True)
class Learner:
    """Fits terms and weights, at each of `sizes`, to the labelled rows of `corpus`.

    `add_rows` is the pseudo-label step. From a mask of the labelled rows that a fit may see, it makes a
    corpus with more rows after the labelled ones, such as class names or pseudo-labelled texts.
    """

    corpus: Corpus
    settings: Settings
    sizes: Sizes
    add_rows: Callable[[Array], TrainingRows] | None = None
    # Whether the added rows are numerous enough to place the decision threshold better than the labels can.
    keeps_threshold: bool = False

    def training_rows(self, is_seen: Array) -> TrainingRows:
        """What a fit learns from, if it may see the labelled rows in this mask."""
        return self.add_rows(is_seen) if self.add_rows else TrainingRows(self.corpus, is_seen)

    def predict_hidden(self, is_hidden: Array) -> tuple[HeldOut, list[TermFit]]:
        """The scores of the labelled rows in this mask, and the fits to the other rows that gave them."""
        corpus, is_used = self.training_rows(~is_hidden)
        fits = TermFitter(corpus, is_used, self.settings).fits(self.sizes)
        is_scored = np.pad(is_hidden, (0, len(is_used) - len(is_hidden)))
        return HeldOut.of_fits(fits, corpus.vocabulary, is_scored), fits

    def draft(self, step: int, terms_from: TermFit | None = None) -> Draft:
        """The model of all the rows at one of the sizes. With `terms_from`, it keeps that fit's terms."""
        corpus, is_used = self.training_rows(self.corpus.everything)
        fitter = TermFitter(corpus, is_used, self.settings)
        if terms_from:
            fit = fitter.fit(terms_from.columns, terms_from.scales)
        else:
            (fit,) = fitter.fits(self.sizes.only(step))
        return Draft(draft_of(corpus, self.settings, fit, is_used), corpus)
