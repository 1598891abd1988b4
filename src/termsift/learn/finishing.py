"""Turn a fit on a corpus's columns into a model of terms."""

from dataclasses import replace

import numpy as np

from termsift.core.arrays import Array
from termsift.learn.corpus import Corpus
from termsift.learn.fitting import Fit
from termsift.learn.settings import Settings
from termsift.linear.calibration import Calibration
from termsift.model.model import Model
from termsift.model.records import Training
from termsift.model.tidy import tidy


def finish(
    corpus: Corpus,
    settings: Settings,
    fit: Fit,
    calibration: Calibration,
    priors: Array,
    training: Training | None = None,
) -> Model:
    terms, coef, term_texts = _terms_of(corpus, settings, fit)
    return tidy(
        Model(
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
        )
    )


def _terms_of(corpus: Corpus, settings: Settings, fit: Fit) -> tuple[list[str], Array, Array]:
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
