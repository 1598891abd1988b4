"""The texts of the new domain, joined to such labels as the user has given them."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.dataset import Dataset, Place, content_keys
from termsift.data.labels import UNLABELLED, label_key, name_classes
from termsift.data.sampling import Rows, Sample, sample_texts
from termsift.teach.encoder import MAX_ENCODED
from termsift.teach.new_labels import find_new_classes

# Fewer texts than this cannot show which terms go together.
MIN_TARGET_TEXTS = 30
# Self-training holds several scores for each text and class.
_MAX_SCORES = 20_000_000


class Answer(NamedTuple):
    """A label that the user gave a target text."""

    text: str
    label: Label
    place: Place


@dataclass(frozen=True)
class Target:
    """Distinct texts in a canonical order. `rows.y` numbers `classes`, or is `UNLABELLED`."""

    texts: list[str]
    rows: Rows
    classes: list[Label]  # the source's and any new ones, sorted

    @property
    def labelled(self) -> Array:
        return self.rows.y != UNLABELLED


def sample_unlabelled(dataset: Dataset, n_classes: int, most: int = _MAX_SCORES) -> Sample:
    """As many of a dataset's distinct texts as self-training has room for, and `most` at the most."""
    return sample_texts(dataset, min(most, _MAX_SCORES // n_classes))


def read_target(
    dataset: Dataset,
    labelled: Dataset | None,
    source_classes: list[Label],
    declared: Collection[Label],
    is_encoded: bool,
) -> Target:
    """`labelled` has labels for some of the texts. `declared` are labels that the user vouches for as new."""
    answers = [] if labelled is None else _spelt_as_classes(labelled, source_classes)
    places: dict[Label, list[Place]] = {}
    for answer in answers:
        places.setdefault(answer.label, []).append(answer.place)
    vouched = {label_key(str(label)) for label in declared}
    new = find_new_classes(
        places, source_classes, [label for label in places if label_key(str(label)) in vouched]
    )
    classes = sorted([*source_classes, *new])

    sample = sample_unlabelled(dataset, len(classes), MAX_ENCODED if is_encoded else _MAX_SCORES)
    labelled_texts = _as_in_target(answers, sample, dataset.name)
    copies = Counter(labelled_texts)
    texts = [*sample.texts, *labelled_texts]
    counts = np.array([*(sample.rows.counts - [copies[text] for text in sample.texts]), *[1] * len(answers)])
    y = np.array([*[UNLABELLED] * len(sample.texts), *(classes.index(answer.label) for answer in answers)])
    used = np.flatnonzero(counts > 0)
    rows, sources = Rows.merge(content_keys(texts)[used], y[used], counts[used])
    if (n_texts := len(np.unique(rows.keys))) < MIN_TARGET_TEXTS:
        raise TermsiftError(
            f"The target has only {counted(n_texts, 'different text')}, and adapting takes at least "
            f"{MIN_TARGET_TEXTS}. Gather more, or use the source's model as it is."
        )
    return Target([texts[at] for at in used[sources].tolist()], rows, classes)


def read_answers(labelled: Dataset) -> list[Answer]:
    """The rows that have a label."""
    return [
        Answer(text, label, batch.place(at))
        for batch in labelled.batches()
        for at, (text, label) in enumerate(zip(batch.texts, batch.labels, strict=True))
        if label is not None
    ]


def text_key(text: str) -> str:
    """What is left of a text after any trip through a spreadsheet.

    >>> text_key("'=好\\r\\n 用 ") == text_key("=好\\n用")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", text).split()).lstrip("' ")


def _spelt_as_classes(labelled: Dataset, classes: list[Label]) -> list[Answer]:
    answers = [answer for answer in read_answers(labelled) if answer.text.strip()]
    if not labelled.merges_labels:
        # -1 is scikit-learn's mark for a row with no label.
        return [answer for answer in answers if answer.label != -1 or -1 in classes]
    known = {label_key(str(label)): label for label in classes}
    new = name_classes(
        Counter(one.label for one in answers if label_key(str(one.label)) not in known), merge=True
    )
    return [one._replace(label=new.get(one.label) or known[label_key(str(one.label))]) for one in answers]


def _as_in_target(answers: list[Answer], sample: Sample, name: str) -> list[str]:
    """The target text that each answer stands for, or its own text if the target has none like it."""
    exact = set(sample.texts)
    if all(answer.text in exact for answer in answers):
        return [answer.text for answer in answers]
    alike = {text_key(text): text for text in sample.texts}
    originals = [one.text if one.text in exact else alike.get(text_key(one.text)) for one in answers]
    if (n_lost := originals.count(None)) and sample.is_whole:
        progress.warn(
            f"Could not find {counted(n_lost, 'labelled text')} in {name}, starting with "
            f"{answers[originals.index(None)].place}. They are used as they are written there."
        )
    return [original or answer.text for original, answer in zip(originals, answers, strict=True)]
