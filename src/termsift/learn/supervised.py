"""From a labelled corpus to a finished model."""

import numpy as np

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_MODEL_WEIGHTS
from termsift.core.wording import counted, first_few
from termsift.learn.budget import chooses_weights, term_budget, weight_budget
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import MIN_TEXTS, N_FOLDS, CrossValidation, FoldPlan
from termsift.learn.finishing import Trained, train_by
from termsift.learn.settings import Settings
from termsift.learn.term_fit import Sizes
from termsift.select.by_name import FORWARD, has_own_count

_NAMED_CLASSES = 10
# More held-out rows than these would change next to nothing.
_ROWS_TO_CALIBRATE, _ROWS_TO_CHOOSE = 2000, 6000
_TERM_COUNTS = (25, 50, 100, 200, 300, 500, 1000, 2000, 4000, 8000, 16_000)
# The largest size has so many weights, or so many for each class. Each other has half as many as the next.
_MOST_WEIGHTS = 20_000
_MOST_FOR_A_CLASS = 32
_MOST_FOR_A_TAG = 300
_HALVINGS = 5
# Each size has a score for every held-out row and class. With thousands of classes, fewer sizes are tried.
_HELD_SCORES = 60_000_000


def fit_model(corpus: Corpus, settings: Settings) -> Trained:
    """The finished model of a corpus, at the size that cross-validation chooses."""
    plan, choose = FoldPlan.usual(corpus, settings.random_state), settings.chooses_size
    if not plan.tunes and settings.sets_boundary:
        what = "a recall or precision" if settings.goals else "`other=`"
        raise TermsiftError(f"Setting {what} takes at least {MIN_TEXTS} different texts.")
    trials = CrossValidation(corpus, settings, sizes_to_try(corpus, settings), plan)
    if not settings.sets_boundary:
        plan = plan.enough_for(corpus, _ROWS_TO_CHOOSE if choose else _ROWS_TO_CALIBRATE)
    trained = train_by(trials, plan, choose, settings.assess)
    _note_idle_terms(corpus, settings)
    return trained


def _note_idle_terms(corpus: Corpus, settings: Settings) -> None:
    texts = corpus.texts_holding(np.arange(len(settings.keep)))
    if idle := [repr(term) for term, n_texts in zip(settings.keep, texts, strict=True) if not n_texts]:
        progress.warn(
            f"No training text holds {first_few(idle, _NAMED_CLASSES)}, so keeping it gives it no weight. "
            "To make a phrase decide the class, use `overrides=`."
        )


def counts_to_try(corpus: Corpus, settings: Settings) -> list[int] | None:
    """The rising term counts to fit, or None where the selector has its own."""
    n_kept, n_terms = corpus.vocabulary.n_fixed, corpus.vocabulary.frequencies.shape[1]
    if most := term_budget(corpus, settings):
        largest = min(most, n_terms)
    elif has_own_count(settings.selector):
        return None
    else:
        n_eligible = len(corpus.vocabulary.eligible(corpus.everything))
        largest = max(1, n_kept + min(n_eligible, _TERM_COUNTS[-1]))
    if largest * len(corpus.classes) > MAX_MODEL_WEIGHTS:
        raise TermsiftError(
            f"A model may have {MAX_MODEL_WEIGHTS:,} weights, terms times classes. Keep fewer terms."
        )
    if not settings.chooses_size and not settings.assess:
        return [largest]
    return [
        *(count for count in _TERM_COUNTS if max(n_kept, len(corpus.classes) - 1) < count < largest),
        largest,
    ]


def sizes_to_try(corpus: Corpus, settings: Settings) -> Sizes:
    """The sizes to cross-validate. With many classes and no `n_terms` they are numbers of weights."""
    n_classes = len(corpus.classes)
    if (
        settings.n_terms != "auto"
        or settings.selector not in FORWARD
        or not chooses_weights(corpus, settings)
    ):
        return Sizes(counts_to_try(corpus, settings) or ())
    usual = (
        _MOST_FOR_A_TAG * n_classes
        if corpus.membership is not None
        else max(_MOST_WEIGHTS, _MOST_FOR_A_CLASS * n_classes)
    )
    most = weight_budget(corpus, settings) or max(usual, corpus.vocabulary.n_fixed)
    most = min(most, corpus.vocabulary.frequencies.shape[1] * n_classes)
    if not settings.chooses_size and not settings.assess:
        return Sizes([most], count_weights=True)
    n_halvings = int(np.clip(_HELD_SCORES * N_FOLDS // (len(corpus.y) * n_classes) - 1, 1, _HALVINGS))
    fewest = max(4 * n_classes, corpus.vocabulary.n_fixed)
    return Sizes(
        [most >> step for step in range(n_halvings, -1, -1) if most >> step >= fewest or not step],
        count_weights=True,
    )


def note_weak_spots(corpus: Corpus) -> None:
    """Point out what could mislead: repeated texts, texts with several labels, and tiny classes."""
    rows, sample = corpus.rows, corpus.sample
    where = "" if sample.is_whole else " in the sample"
    _, labels_per_text = np.unique(rows.keys, return_counts=True)
    if n_repeats := (sample.n_rows if sample.is_whole else corpus.repeats.sum()) - len(labels_per_text):
        progress.note(
            f"Found {counted(n_repeats, 'repeat')} of other rows' texts{where}. "
            "Copies share a fold, so none is scored by a model that saw it."
        )
    if n_conflicts := int((labels_per_text > 1).sum()):
        progress.note(f"Found {counted(n_conflicts, 'text')}{where} under more than one label.")
    different = np.unique(corpus.vocabulary.groups * (rows.y.max() + 1) + rows.y, return_index=True)[1]
    truth = corpus.truth[different]
    sizes = np.bincount(truth) if truth.ndim == 1 else truth.sum(axis=0)
    if small := [f"{corpus.classes[k]!r} ({sizes[k]})" for k in np.flatnonzero(sizes < N_FOLDS)]:
        progress.note(
            f"Too small to evaluate, with under {N_FOLDS} different texts: "
            f"{first_few(small, _NAMED_CLASSES)}. They stay in the model, but their scores say little."
        )
