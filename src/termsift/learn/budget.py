"""What `n_weights` leaves room for."""

from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.learn.corpus import Corpus
from termsift.learn.settings import Settings


def chooses_weights(corpus: Corpus, settings: Settings) -> bool:
    """Whether a term has only some of its weights. Two classes need one, and published learners keep all."""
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


def term_budget(corpus: Corpus, settings: Settings) -> int | None:
    """The most terms that `n_terms` and `n_weights` both allow. None if both are "auto"."""
    # In a fit, all of a class's words are one column.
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
