"""The words that a language model has sorted into classes, as one pooled column for each class."""

from collections.abc import Mapping, Sequence
from copy import copy
from itertools import chain, compress, islice

from termsift.core.arrays import Label
from termsift.core.interleaving import interleave
from termsift.data.sampling import Sample
from termsift.text.terms.matching import Matcher
from termsift.training.features.class_names import classes_with_words
from termsift.training.features.pooling import PooledColumn, Pooling
from termsift.training.settings import Settings


def with_class_words(
    settings: Settings, labelled: Sample, unlabelled: list[str], words: Mapping[Label, Sequence[str]]
) -> Settings:
    """The settings with a pooled column for each class's `words`. They take up to half of any budget."""
    classes = [label for label in classes_with_words(settings, labelled) if label in words]
    terms = {label: _allowed_terms(words[label], settings) for label in classes}
    n_texts = _text_counts(sorted({*chain(*terms.values())}), [*labelled.texts, *unlabelled], settings)

    def commonest_first(label: Label) -> list[tuple[Label, str]]:
        # A word that has lost its second text since it was sorted may be all that is left of a removed one.
        kept = sorted(term for term in terms[label] if n_texts[term] > 1)
        return [(label, term) for term in sorted(kept, key=lambda term: -n_texts[term])]

    strengths = dict[Label, dict[str, float]]()
    for label, term in islice(interleave(*map(commonest_first, classes)), _word_budget(settings, labelled)):
        strengths.setdefault(label, {})[term] = 1.0
    lexicon = [column for column in settings.pooling.columns if column.label is None]
    of_classes = [PooledColumn(own, label) for label, own in strengths.items()]
    changed = copy(settings)
    changed.pooling = Pooling([*lexicon, *of_classes], settings.pooling.first)
    return changed


def _allowed_terms(words: Sequence[str], settings: Settings) -> set[str]:
    terms = settings.rules.as_terms(words, segment=True)
    return set(compress(terms, ~settings.rules_out(terms)))


def _text_counts(terms: list[str], texts: list[str], settings: Settings) -> dict[str, int]:
    """How many different texts contain each term."""
    if not terms:
        return {}
    counts, _ = Matcher(terms, settings.rules).count(list(set(texts)), settings.n_jobs)
    return dict(zip(terms, counts.getnnz(axis=0).tolist(), strict=True))


def _word_budget(settings: Settings, labelled: Sample) -> int | None:
    """How many words there may be in all. None with no budget."""
    budgets = [] if settings.n_terms == "auto" else [settings.n_terms - bool(settings.strengths)]
    if settings.n_weights != "auto":
        budgets.append(settings.n_weights - (len(settings.strengths) + 1) * len(labelled.classes))
    return max(min(budgets) - len(settings.keep), 0) // 2 if budgets else None
