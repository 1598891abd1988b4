"""Each class's name as one more training row, which helps where a class has only a few texts."""

from collections.abc import Mapping

from termsift.core.arrays import Label
from termsift.data.labels import label_key
from termsift.data.sampling import Sample
from termsift.select.by_name import FORWARD
from termsift.text.terms.matching import Matcher
from termsift.training.features.whole_words import whole_words
from termsift.training.settings import Settings

# With more texts than this for each class, one more row changes nothing and only costs time.
_FEW_TEXTS_PER_CLASS = 30


def class_name_texts(
    settings: Settings, labelled: Sample, unlabelled: list[str], descriptions: Mapping[Label, str]
) -> dict[Label, str]:
    """A text for each class whose name has a letter: the name, and then words from its description.

    A description may name a person, so it gives only words that two texts contain as well.
    """
    if len(labelled.texts) > _FEW_TEXTS_PER_CLASS * len(labelled.classes) or not labelled.is_whole:
        return {}
    classes = classes_with_words(settings, labelled)
    words = _shared_words([descriptions.get(label, "") for label in classes], labelled, unlabelled, settings)
    texts = {
        label: "\n".join([str(label).replace("_", " "), *own_words])
        for label, own_words in zip(classes, words, strict=True)
    }
    return {label: text for label, text in texts.items() if any(map(str.isalpha, text))}


def classes_with_words(settings: Settings, labelled: Sample) -> list[Label]:
    """All classes but "none of these", which has no words of its own. A published method takes none."""
    if settings.selector not in FORWARD or settings.learner != "svm" or labelled.numbers is not None:
        return []
    other = None if settings.other is None else label_key(str(settings.other))
    return [label for label in labelled.classes if label_key(str(label)) != other]


def _shared_words(
    descriptions: list[str], labelled: Sample, unlabelled: list[str], settings: Settings
) -> list[list[str]]:
    """For each description, those of its words that two different texts contain."""
    if not any(descriptions):
        return [[] for _ in descriptions]
    words, in_descriptions = whole_words(descriptions, settings.rules, least=1)
    texts = list({*labelled.texts, *unlabelled})
    in_texts, _ = Matcher(words, settings.rules).count(texts, settings.n_jobs)
    is_shared = in_texts.getnnz(axis=0) > 1
    return [[words[at] for at in row.indices if is_shared[at]] for row in in_descriptions.tocsr()]
