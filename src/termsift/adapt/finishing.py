"""Set an adapted model's confidence and boundaries on the target texts."""

import numpy as np
from scipy.optimize import brentq

from termsift.adapt.domains import Domains
from termsift.adapt.holding import offsets_for
from termsift.core.arrays import Array
from termsift.model.model import Model, softmax
from termsift.model.records import Training
from termsift.model.tidy import tidy
from termsift.model.weighting import trust

_LEAST_FACTOR = 0.01


def finish(
    draft: Model, domains: Domains, mix: Array, hold: bool, confidence: float, training: Training
) -> Model:
    """The model with `mix` as its priors and, with `hold`, as the mix of its calls on the target.

    A model that learnt from its own guesses is too sure of them, and there are no labels to calibrate on.
    So its mean confidence on the target is brought down to `confidence`, that of the source's model there.
    """
    settings, rows = domains.settings, domains.target.rows
    counts, lengths = draft.matcher.count(domains.texts, settings.n_jobs)
    values = draft.weighting.scale_rows(draft.weighting.of_matrix(counts), lengths).tocsr()[
        domains.n_source :
    ]
    reach = trust(values.getnnz(axis=1))
    # A text with no term gets the priors, whatever the bias.
    matched = reach > 0
    reach, weights = reach[matched], rows.counts[matched]
    evidence = values[matched] @ draft.weights_ + np.outer(reach, draft.bias_)
    from_priors = np.outer(1 - reach, np.log(mix))

    def offsets(factor: float) -> Array:
        return (
            offsets_for(factor * evidence + from_priors, mix, weights, reach) if hold else np.zeros(len(mix))
        )

    held = evidence + np.outer(reach, offsets(1))

    def excess(factor: float) -> float:
        return np.average(softmax(factor * held + from_priors).max(axis=1), weights=weights) - confidence

    factor = 1.0
    if matched.any() and excess(1) > 0:
        factor = brentq(excess, _LEAST_FACTOR, 1, rtol=0.01) if excess(_LEAST_FACTOR) < 0 else _LEAST_FACTOR
    return tidy(
        Model(
            domains.classes,
            draft.terms_,
            factor * draft.weights_,
            factor * draft.bias_ + offsets(factor),
            mix,
            term_texts=counts.getnnz(axis=0),
            rules=draft.rules,
            weighting=draft.weighting,
            training=training,
            n_jobs=settings.n_jobs,
        )
    )
