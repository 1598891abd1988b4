"""The number by which a model ranks texts, for keeping the best."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError, check_choice
from termsift.core.wording import first_few
from termsift.model.model import Model
from termsift.model.scale import needs_classes


def ranking_score(model: Model, keep_class: Label | None) -> tuple[Callable[[Any], Array], str]:
    """A function that gives each text's number, and what that number is called.

    It is the score of ordered labels, or else the probability of `keep_class`. Neither is rounded.
    """
    if model.is_ordered:
        if keep_class is not None:
            raise needs_classes("`keep_class=`")
        return model.predict, "score"
    names = list(map(str, model.classes_.tolist()))
    if keep_class is None:
        raise TermsiftError(
            f"`keep_top=` ranks rows by the probability of one class. Name it with `keep_class=`: "
            f"{first_few(names, 10)}."
        )
    check_choice("class", str(keep_class), names)
    return partial(_probability, model, names.index(str(keep_class))), f"probability for {keep_class!r}"


def _probability(model: Model, position: int, texts: Any) -> Array:
    """One class's probability. Where an override or "none of these" decides it instead, it is 1 or 0."""
    if not model.overrides and not model.other:
        return model.predict_proba(texts)[:, position]
    scored = model.score_texts(texts)
    if model.gives_tags:
        is_given = scored.predicted[:, position]
        # An override only adds tags, so it decided those that are given below their threshold.
        assert model.thresholds_ is not None
        is_decided = is_given & (scored.probabilities[:, position] < model.thresholds_[position])
        is_decided &= scored.is_overridden
    else:
        is_given = scored.predicted == position
        is_decided = scored.is_overridden | (scored.predicted >= len(model.classes_))
    return np.where(is_decided, is_given, scored.probabilities[:, position])
