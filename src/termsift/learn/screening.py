"""Keep a pool's out-of-scope texts from being taught as in scope."""

from copy import copy
from dataclasses import replace

from termsift.core import progress
from termsift.core.wording import counted
from termsift.data.labels import position_among
from termsift.learn.supervised import fit_model
from termsift.learn.training_set import TrainingSet

# A stranger that is taught opens the door to all of its kind, so the pool is screened far more strictly than
# new texts are: this share of the texts in scope is given up.
_GIVEN_UP = 0.25


def without_strangers(data: TrainingSet) -> TrainingSet:
    """The set less those texts of its pool that a model of the labels alone finds out of scope.

    Where "none of these" has examples the pool stays whole, since that is then a class to guess.
    """
    other = data.settings.other
    if other is None or not data.pool.texts or position_among(data.classes, other) is not None:
        return data
    strict = copy(data.settings.unfinished())
    strict.other, strict.other_rate, strict.assess = other, _GIVEN_UP, False
    with progress.silenced():
        model = fit_model(data.corpus, strict).model
    is_stranger = model.score_texts(data.pool.texts).predicted == len(model.classes_)
    progress.note(f"Left out {counted(is_stranger.sum(), 'unlabelled text')} that may be out of scope.")
    return replace(data, unlabelled=data.pool.take(~is_stranger))
