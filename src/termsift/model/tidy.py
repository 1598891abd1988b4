"""Put a newly fitted model into the form in which people read it."""

import numpy as np

from termsift.model.model import Model, rank_terms


def tidy(model: Model) -> Model:
    """Round the numbers and order the terms. Done before first use, so that saving changes no answer.

    Softmax ignores what all classes share, so with two classes a term keeps one weight, for its own class.
    """
    weights, bias = model.weights_, model.bias_
    if len(bias) == 2:
        weights, bias = weights - weights.min(axis=1, keepdims=True), bias - bias.min()
    weights = weights.round(3) + 0.0
    by_spelling = np.array(sorted(range(len(weights)), key=model.terms_.__getitem__), int)
    order = by_spelling[rank_terms(weights[by_spelling], model.term_texts_[by_spelling])[2]]
    return Model(
        model.classes_.tolist(),
        [model.terms_[term] for term in order],
        weights[order],
        bias.round(4) + 0.0,
        [float(f"{prior:.8g}") for prior in model.priors_],
        term_texts=model.term_texts_[order],
        rules=model.rules,
        weighting=model.weighting,
        training=model.training,
        n_jobs=model.n_jobs,
    )
