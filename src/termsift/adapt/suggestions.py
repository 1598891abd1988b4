"""Choose the target texts that are worth labelling."""

from numbers import Integral
from typing import Any

import numpy as np

from termsift.adapt.holding import leads
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.learn.rows import content_keys, is_blank
from termsift.model.model import Model
from termsift.text.inputs import as_texts

_GOLDEN = (5**0.5 - 1) / 2
_BATCH_SCORES = 2_000_000


def suggest(model: Any, target_texts: Any, n: int = 50) -> Array:
    """The positions of `n` different texts whose labels say most about a new domain.

    They are spread evenly over the model's classes and its confidence, so their labels show the class mix
    more exactly than a random sample's. The first few are spread too, for a user who stops early.
    `model` is a `Model` or a fitted estimator. Blank texts are never chosen.

    >>> model = Model(["bad", "good"], ["差", "好"], [[4, 0], [0, 4]], bias=[0, 0], priors=[0.5, 0.5])
    >>> sorted(suggest(model, ["好", "", "差", "好"], n=5).tolist())
    [0, 2]
    """
    model = getattr(model, "model_", model)
    if not isinstance(model, Model):
        raise TermsiftError(
            "suggest takes a fitted classifier or a model from termsift.load, then the texts."
        )
    check_count(n)
    texts = as_texts(target_texts)
    usable = np.flatnonzero(~is_blank(texts))
    if not len(usable):
        raise TermsiftError("The target has no texts to suggest. Check the input.")
    distinct = usable[np.unique(content_keys(texts)[usable], return_index=True)[1]]

    calls, margins = [], []
    for part in np.array_split(distinct, 1 + len(distinct) * len(model.classes_) // _BATCH_SCORES):
        scores = model.score_texts([texts[at] for at in part.tolist()])[0]
        calls.append(scores.argmax(axis=1))
        margins.append(leads(scores).max(axis=1))
    call, margin = np.concatenate(calls), np.concatenate(margins)
    # Every other class runs backwards, so that two classes make one line from surest to surest.
    ranked = distinct[np.lexsort((np.where(call % 2, margin, -margin), call))]
    n = min(n, len(ranked))
    chosen = ranked[(2 * np.arange(n) + 1) * len(ranked) // (2 * n)]
    return chosen[np.argsort(np.argsort((0.5 + np.arange(n) * _GOLDEN) % 1))]


def check_count(n: Any) -> None:
    if not isinstance(n, Integral) or isinstance(n, bool) or int(n) < 1:
        raise TermsiftError(f"The number of texts to suggest must be 1 or more; got {n!r}.")
