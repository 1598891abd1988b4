"""Set an adapted model's confidence and boundaries on the target texts."""

from bisect import bisect_left

import numpy as np

from termsift.core.arrays import Array, softmax
from termsift.model.model import Model
from termsift.model.training_record import Training
from termsift.model.weighting import bias_share, intercepts
from termsift.teach.boundaries import class_shares, offsets_for
from termsift.teach.domains import Domains

_FACTORS = 0.9 ** np.arange(50)
_MOST_CHANGED = 0.01


def settle_on_target(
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
    bias_shares = bias_share(values.getnnz(axis=1), draft.weighting.terms_for_bias)
    matched = bias_shares > 0
    bias_shares, weights = bias_shares[matched], rows.counts[matched]
    evidence = values[matched] @ draft.weights_ + intercepts(bias_shares, draft.bias_)
    from_priors = intercepts(bias_shares, log_priors=np.log(mix))
    left = _left_to_call(mix, rows.counts[~matched].sum() / rows.counts.sum())

    def offsets(factor: float) -> Array:
        scores = factor * evidence + from_priors
        if not hold or not matched.any():
            return np.zeros(len(mix))
        called = class_shares(scores.argmax(axis=1), weights, len(mix))
        return offsets_for(
            scores, called if _is_near(called, left, len(scores)) else left, weights, bias_shares
        )

    factor = _tempering(evidence + intercepts(bias_shares, offsets(1)), from_priors, weights, confidence)
    return Model(
        domains.classes,
        draft.terms_,
        factor * draft.weights_,
        factor * draft.bias_ + offsets(factor),
        mix,
        term_texts=counts.getnnz(axis=0),
        forms=draft.forms_,
        rules=draft.rules,
        weighting=draft.weighting,
        training=training,
        n_jobs=settings.n_jobs,
    ).tidied()


def _is_near(called: Array, mix: Array, n_texts: int) -> bool:
    """Whether the calls are in the mix, within sampling error.

    A fit leaves a wide gap between the classes of its own texts. To call one text more, a boundary would
    cross half of that gap, and many unseen texts with it.
    """
    return bool((abs(called - mix) <= np.sqrt(mix * (1 - mix) / n_texts)).all())


def _tempering(evidence: Array, from_priors: Array, weights: Array, confidence: float) -> float:
    """What to scale the evidence by, so that the mean confidence comes down to `confidence`.

    It stops short where the priors, which a text with few terms starts from, would begin to overrule it.
    """
    if not len(evidence):
        return 1.0
    calls = (evidence + from_priors).argmax(axis=1)

    def is_too_far(factor: float) -> bool:
        chances = softmax(factor * evidence + from_priors)
        changed = np.average(chances.argmax(axis=1) != calls, weights=weights)
        return bool(changed > _MOST_CHANGED or np.average(chances.max(axis=1), weights=weights) < confidence)

    return float(_FACTORS[max(bisect_left(_FACTORS, True, key=is_too_far) - 1, 0)])


def _left_to_call(mix: Array, unmatched: float) -> Array:
    """The mix of the texts that hold a term. The others go to the largest class, and fill part of its share.

    >>> _left_to_call(np.array([0.75, 0.25]), unmatched=0.2).round(4).tolist()
    [0.6875, 0.3125]
    """
    left = mix.copy()
    left[mix.argmax()] -= min(unmatched, 0.75 * mix.max())
    return left / left.sum()
