"""The texts of the new domain, joined to such labels as the user has given them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from termsift.adaptation.new_labels import find_new_classes
from termsift.core import progress
from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.dataset import Dataset, Place, content_keys
from termsift.data.labels import UNLABELLED, label_key, name_classes
from termsift.data.sampling import Rows, Sample, text_key
from termsift.semisupervised.encoder import MAX_ENCODED
from termsift.semisupervised.reading import sample_unlabelled
from termsift.training.settings import Settings
from termsift.training.training_set import MIN_POOL


class GivenLabel(NamedTuple):
    """A label that the user gave a target text."""

    text: str
    label: Label
    place: Place


def read_target(
    dataset: Dataset,
    labelled: Dataset | None,
    source_classes: list[Label],
    declared: Collection[Label],
    settings: Settings,
) -> Sample:
    """The target's distinct texts. Its `classes` are the source's and any new ones, sorted.

    `labelled` has labels for some of the texts. `declared` are labels that the user vouches for as new.
    """
    answers = [] if labelled is None else _spelt_as_classes(labelled, source_classes)
    # A few out-of-scope texts have nothing in common, and as a new class they would attract other texts.
    other = None if settings.other is None else label_key(str(settings.other))
    left_out = {other} - {label_key(str(label)) for label in source_classes}
    outside = {text_key(one.text) for one in answers if label_key(str(one.label)) in left_out}
    answers = [one for one in answers if label_key(str(one.label)) not in left_out]
    places: dict[Label, list[Place]] = {}
    for answer in answers:
        places.setdefault(answer.label, []).append(answer.place)
    vouched = {label_key(str(label)) for label in declared}
    new = find_new_classes(
        places, source_classes, [label for label in places if label_key(str(label)) in vouched]
    )
    classes = sorted([*source_classes, *new])

    sample = sample_unlabelled(dataset, len(classes), None if settings.teacher is None else MAX_ENCODED)
    if outside:
        sample = sample.take(np.array([text_key(text) not in outside for text in sample.texts]))
    labelled_texts = _as_in_target(answers, sample, dataset.name)
    copies = Counter(labelled_texts)
    texts = [*sample.texts, *labelled_texts]
    counts = np.array([*(sample.rows.counts - [copies[text] for text in sample.texts]), *[1] * len(answers)])
    y = np.array([*[UNLABELLED] * len(sample.texts), *(classes.index(answer.label) for answer in answers)])
    used = np.flatnonzero(counts > 0)
    rows, sources = Rows.merge(content_keys(texts)[used], y[used], counts[used])
    if (n_texts := len(np.unique(rows.keys))) < MIN_POOL:
        raise TermsiftError(
            f"The target has only {counted(n_texts, 'different text')}, and adapting takes at least "
            f"{MIN_POOL}. Gather more, or use the source's model as it is."
        )
    texts = [texts[at] for at in used[sources].tolist()]
    return replace(sample, classes=classes, rows=rows, texts=texts)


def read_answers(labelled: Dataset) -> list[GivenLabel]:
    """The rows that have a label."""
    return [
        GivenLabel(text, label, batch.place(at))
        for batch in labelled.batches()
        for at, (text, label) in enumerate(zip(batch.texts, batch.labels, strict=True))
        if label is not None
    ]


def _spelt_as_classes(labelled: Dataset, classes: list[Label]) -> list[GivenLabel]:
    answers = [answer for answer in read_answers(labelled) if answer.text.strip()]
    if not labelled.merges_labels:
        # -1 is scikit-learn's mark for a row with no label.
        return [answer for answer in answers if answer.label != -1 or -1 in classes]
    known = {label_key(str(label)): label for label in classes}
    new = name_classes(
        Counter(one.label for one in answers if label_key(str(one.label)) not in known), merge=True
    )
    return [one._replace(label=new.get(one.label) or known[label_key(str(one.label))]) for one in answers]


def _as_in_target(answers: list[GivenLabel], sample: Sample, name: str) -> list[str]:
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
