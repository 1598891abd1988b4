"""The sizes of model that are worth trying, within the user's `n_terms` and `n_weights`.

Some terms are fixed: the user has asked to keep them. Some are pooled: the words of a lexicon, or those that
a language model gave for a class, share one column in a fit, and each has its own weights in the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_MODEL_WEIGHTS
from termsift.core.wording import counted
from termsift.select.by_name import FORWARD, has_own_count
from termsift.training.features.corpus import Corpus
from termsift.training.settings import Settings
from termsift.training.validation.folds import N_FOLDS

_TERM_COUNTS = (25, 50, 100, 200, 300, 500, 1000, 2000, 4000, 8000, 16_000)
# The largest size, in weights. It is more where the classes are many.
_MOST_WEIGHTS = 20_000
_MOST_FOR_A_CLASS = 32
_MOST_FOR_A_TAG = 300
# The smaller sizes come from halving the largest, as long as each class still has a few weights.
_FEWEST_FOR_A_CLASS = 4
_HALVINGS = 5
# Each size has a score for every held-out row and class. With thousands of classes, fewer sizes are tried.
_HELD_OUT_SCORES = 60_000_000


@dataclass(frozen=True)
class Sizes:
    """The rising sizes of the models to fit: numbers of terms or, with `count_weights`, of weights.

    With no `counts` there is one model, whose size the selector chooses. A position among them is a "step".
    """

    counts: Sequence[int] = ()
    count_weights: bool = False

    def __len__(self) -> int:
        return len(self.counts) or 1

    def only(self, step: int) -> "Sizes":
        """The size at one step."""
        return replace(self, counts=self.counts[step : step + 1])


def sizes_to_try(corpus: Corpus, settings: Settings) -> Sizes:
    """The sizes to cross-validate. With many classes and no `n_terms` they are numbers of weights."""
    if settings.n_terms == "auto" and settings.selector in FORWARD and chooses_weights(corpus, settings):
        return Sizes(_weight_counts(corpus, settings), count_weights=True)
    return Sizes(term_counts(corpus, settings))


def term_counts(corpus: Corpus, settings: Settings) -> list[int]:
    """The rising numbers of terms to fit. Empty where the selector has its own."""
    vocabulary = corpus.vocabulary
    if budget := _term_budget(corpus, settings):
        largest = min(budget, vocabulary.frequencies.shape[1])
    elif has_own_count(settings.selector):
        return []
    else:
        n_eligible = len(vocabulary.eligible(corpus.everything))
        largest = max(1, vocabulary.n_fixed + min(n_eligible, _TERM_COUNTS[-1]))
    if largest * len(corpus.classes) > MAX_MODEL_WEIGHTS:
        raise TermsiftError(
            f"A model may have {MAX_MODEL_WEIGHTS:,} weights, terms times classes. Keep fewer terms."
        )
    if not settings.chooses_size and not settings.assess:
        return [largest]
    too_few = max(vocabulary.n_fixed, len(corpus.classes) - 1)
    return [*(count for count in _TERM_COUNTS if too_few < count < largest), largest]


def _weight_counts(corpus: Corpus, settings: Settings) -> list[int]:
    """The rising numbers of weights to fit."""
    vocabulary, n_classes = corpus.vocabulary, len(corpus.classes)
    if corpus.membership is None:
        usual = max(_MOST_WEIGHTS, _MOST_FOR_A_CLASS * n_classes)
    else:
        usual = _MOST_FOR_A_TAG * n_classes
    budget = weight_budget(corpus, settings) or max(usual, vocabulary.n_fixed)
    largest = min(budget, vocabulary.frequencies.shape[1] * n_classes)
    if not settings.chooses_size and not settings.assess:
        return [largest]
    n_affordable = _HELD_OUT_SCORES * N_FOLDS // (len(corpus.y) * n_classes)
    n_halvings = min(max(n_affordable - 1, 1), _HALVINGS)
    smaller = [largest // 2**halvings for halvings in range(n_halvings, 0, -1)]
    fewest = max(_FEWEST_FOR_A_CLASS * n_classes, vocabulary.n_fixed)
    return [*(count for count in smaller if count >= fewest), largest]


def chooses_weights(corpus: Corpus, settings: Settings) -> bool:
    """Whether a term may have weights for only some classes.

    With two classes it has just one weight in any case. Learners other than the SVM give it every weight.
    """
    return settings.learner == "svm" and _full_row(corpus) > 1


def weight_budget(corpus: Corpus, settings: Settings) -> int | None:
    """The most weights that a fit may have, once pooled words have theirs. None with no budget."""
    if settings.n_weights == "auto":
        return None
    pooled = len(settings.strengths) * _full_row(corpus)
    n_words = sum(settings.pooling.class_sizes)
    least = pooled + n_words + max(corpus.vocabulary.n_fixed, 1) * _fewest_for_a_term(corpus, settings)
    if settings.n_weights < least:
        lexicon = f" The lexicon's words and phrases take {pooled:,} of them." if pooled else ""
        raise TermsiftError(
            f"With these classes and settings a model needs at least {counted(least, 'weight')}, "
            f"but `n_weights=` is {settings.n_weights:,}.{lexicon}"
        )
    return settings.n_weights - pooled - n_words


def _term_budget(corpus: Corpus, settings: Settings) -> int | None:
    """The most terms that `n_terms` and `n_weights` both allow. None if both are "auto"."""
    # The pooled words of a class take several terms of the model, and only one column of the fit.
    n_shared = sum(size - 1 for size in settings.pooling.class_sizes)
    limits = [] if settings.n_terms == "auto" else [settings.n_terms - n_shared]
    if budget := weight_budget(corpus, settings):
        limits.append(budget // _fewest_for_a_term(corpus, settings))
    return min(limits, default=None)


def _full_row(corpus: Corpus) -> int:
    """How many weights a term has at most."""
    return 1 if len(corpus.classes) == 2 and corpus.membership is None else len(corpus.classes)


def _fewest_for_a_term(corpus: Corpus, settings: Settings) -> int:
    return 1 if chooses_weights(corpus, settings) else _full_row(corpus)
