"""The words that speak for each class before any text does: those of its name, and a language model's."""

from collections.abc import Mapping
from copy import copy
from itertools import chain, islice

import numpy as np

from termsift.core.arrays import Label
from termsift.core.turns import in_turns
from termsift.data.background import Background
from termsift.data.labels import label_key
from termsift.data.sampling import Sample
from termsift.learn.pooling import PooledColumn, Pooling
from termsift.learn.settings import Settings
from termsift.learn.whole_words import whole_words
from termsift.select.by_name import FORWARD
from termsift.text.matching import Matcher
from termsift.text.rules import STAR

# With more texts than this for each class, its name has nothing to add. A tag's name does harm sooner.
_FEW_FOR_A_CLASS, _FEW_FOR_A_TAG = 30, 8
# A name's word stands for its beginning, so that "arrival" finds "arrived".
_SHORTEST_BEGINNING, _LONGEST_BEGINNING = 4, 5


def class_texts(settings: Settings, labelled: Sample, background: Background) -> dict[Label, str]:
    """Each class's name and description as a text. Empty with many labels, or a published method."""
    few = _FEW_FOR_A_CLASS if labelled.combinations is None else _FEW_FOR_A_TAG
    if len(labelled.texts) > few * len(labelled.classes):
        return {}
    texts = {
        label: f"{str(label).replace('_', ' ')}\n{background.descriptions.get(label, '')}".strip()
        for label in _classes_with_words(settings, labelled)
    }
    return {label: text for label, text in texts.items() if any(map(str.isalpha, text))}


def with_class_words(
    settings: Settings, labelled: Sample, pool: list[str], background: Background
) -> Settings:
    """The settings with a pooled column for each class's words. They take up to half of any budget."""
    named = _named_words(class_texts(settings, labelled, background), settings)
    listed = {
        label: _allowed(settings.rules.as_terms(background.words[label], segment=True), settings)
        for label in _classes_with_words(settings, labelled)
        if label in background.words
    }
    if not (terms := sorted({*chain(*named.values(), *listed.values())})):
        return _with_columns(settings, [])
    counts = Matcher(terms, settings.rules).count(list({*labelled.texts, *pool}), settings.n_jobs)[0]
    n_texts = dict(zip(terms, counts.getnnz(axis=0).tolist(), strict=True))
    # Names that the texts seldom use, such as "negative" over reviews, say nothing of them.
    if 2 * sum(any(n_texts[term] > 1 for term in own) for own in named.values()) < len(named):
        named = {}
    # A word that has lost its second text since it was sorted may be all that is left of a removed one.
    words = {
        label: {*named.get(label, ()), *(term for term in listed.get(label, ()) if n_texts[term] > 1)}
        for label in labelled.classes
    }
    ranked = (
        [(label, term) for term in sorted(sorted(own), key=lambda term: -n_texts[term])]
        for label, own in words.items()
    )
    strengths = dict[Label, dict[str, float]]()
    for label, term in islice(in_turns(*ranked), _room(settings, labelled)):
        strengths.setdefault(label, {})[term] = 1.0
    return _with_columns(settings, [PooledColumn(own, label) for label, own in strengths.items()])


def _with_columns(settings: Settings, columns: list[PooledColumn]) -> Settings:
    """The settings with these columns for classes, in place of any that they had."""
    lexicon = [column for column in settings.pooling.columns if column.label is None]
    changed = copy(settings)
    changed.pooling = Pooling([*lexicon, *columns], settings.pooling.first)
    return changed


def _classes_with_words(settings: Settings, labelled: Sample) -> list[Label]:
    """All but "none of these", which has no words of its own. A published method takes none at all."""
    if settings.selector not in FORWARD or settings.learner != "svm":
        return []
    other = None if settings.other is None else label_key(str(settings.other))
    return [label for label in labelled.classes if label_key(str(label)) != other]


def _named_words(texts: Mapping[Label, str], settings: Settings) -> dict[Label, list[str]]:
    if not texts:
        return {}
    words, counts = whole_words(list(texts.values()), settings.rules, least=1)
    terms = {
        word: _beginning(word) if settings.shape.beginnings else word for word in _allowed(words, settings)
    }
    allowed, counts = set(_allowed(list(terms.values()), settings)), counts.tocsr()
    return {
        label: sorted({terms.get(words[at], "") for at in counts[k].indices} & allowed)
        for k, label in enumerate(texts)
    }


def _beginning(word: str) -> str:
    is_long = len(word) >= _SHORTEST_BEGINNING and word.isascii() and word.isalpha()
    return word[:_LONGEST_BEGINNING] + STAR if is_long else word


def _allowed(terms: list[str], settings: Settings) -> list[str]:
    return [terms[at] for at in np.flatnonzero(~settings.rules_out(terms))]


def _room(settings: Settings, labelled: Sample) -> int | None:
    """How many words there may be in all. None with no budget."""
    budgets = [] if settings.n_terms == "auto" else [settings.n_terms - bool(settings.strengths)]
    if settings.n_weights != "auto":
        budgets.append(settings.n_weights - (len(settings.strengths) + 1) * len(labelled.classes))
    return max(min(budgets) - len(settings.keep), 0) // 2 if budgets else None
