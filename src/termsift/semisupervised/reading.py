"""Read labelled texts, and any unlabelled ones, into a training set."""

from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_CLASSES
from termsift.core.wording import counted
from termsift.data.dataset import Dataset, content_keys
from termsift.data.labels import UNLABELLED, label_key, name_classes, number_labels
from termsift.data.sampling import Rows, Sample, sample_texts
from termsift.semisupervised.encoder import MAX_ENCODED, Teacher, open_teacher
from termsift.training.features.class_words import with_class_words
from termsift.training.features.corpus import read_labelled
from termsift.training.settings import Settings
from termsift.training.training_set import MIN_POOL, TrainingSet

# More unlabelled texts than this teach little more, and the model is fitted on them once for each fold.
MAX_UNLABELLED = 50_000
# Self-training holds several scores for each text and class.
_MAX_SCORES = 20_000_000


def read_training_set(
    dataset: Dataset, settings: Settings, unlabelled: Dataset | None = None, teacher: Teacher | None = None
) -> TrainingSet:
    """The dataset's labelled rows, the texts of `unlabelled`, and the settings' teacher unless it is open."""
    if dataset.is_ordered:
        if unlabelled is not None:
            raise TermsiftError("Ordered labels are learnt from the labels alone. Leave out `X_unlabelled=`.")
        return TrainingSet(dataset, read_labelled(dataset, settings), settings)
    if unlabelled is None and dataset.holds_pool:
        unlabelled = dataset
    teacher = teacher or open_teacher(settings.teacher, unlabelled or dataset, settings.n_jobs)
    if unlabelled is None:
        labelled = read_labelled(dataset, settings)
        if n_left_out := labelled.n_unlabelled:
            is_many = n_left_out >= max(MIN_POOL, labelled.n_rows / 2)
            progress.warn(
                f"Left out {counted(n_left_out, 'row')} with no label."
                + " To learn from those too, give the same texts as `X_unlabelled=`." * is_many
            )
        settings = with_class_words(settings, labelled, [], dataset.background.words)
        return TrainingSet(dataset, labelled, settings, teacher=teacher)

    labelled = (_class_names(dataset) if teacher else None) or read_labelled(dataset, settings)
    texts = sample_unlabelled(unlabelled, len(labelled.classes), MAX_ENCODED if teacher else MAX_UNLABELLED)
    settings = with_class_words(settings, labelled, texts.texts, dataset.background.words)
    data = TrainingSet(dataset, labelled, settings, texts, teacher)
    if labelled.combinations is not None:
        _note_unused_with_tags(data)
        return data.without_pool()
    if not data.pool.texts:
        left = counted(len(data.left_unlabelled.texts), "different text")
        progress.warn(
            f"Without a label, {unlabelled.name} has only {left}. "
            f"It takes {MIN_POOL} to learn from, so they are not used."
        )
    return data


def _note_unused_with_tags(data: TrainingSet) -> None:
    """Say what a model of tags learns from. Self-training costs tags more often than it helps them."""
    labelled = data.labelled
    assert labelled.combinations is not None
    has_no_tag = ~labelled.combinations[labelled.rows.y].any(axis=1)
    if not data.pool.texts and has_no_tag.sum() >= MIN_POOL:
        raise TermsiftError(
            "With tags, an empty cell means that a text has no tag, and not that nobody has read it. "
            "Leave out the rows that are not tagged yet, or put them in a file of their own."
        )
    used = "the labels and the teacher" if data.teacher else "the labels alone"
    progress.note(f"Tags are learnt from {used}. The unlabelled texts are not used.")


def sample_unlabelled(dataset: Dataset, n_classes: int, most: int | None = None) -> Sample:
    """As many of a dataset's distinct texts as self-training has room for, and `most` at the most."""
    sample = sample_texts(dataset, min(most or _MAX_SCORES, _MAX_SCORES // n_classes))
    return replace(sample, rows=replace(sample.rows, y=np.full(len(sample.texts), UNLABELLED)))


def _class_names(dataset: Dataset) -> Sample | None:
    """The rows, if there is about one for each class. Without a teacher that suggests a wrong column."""
    texts, labels = list[str](), list[Label]()
    for batch in [] if dataset.has_tags else dataset.batches():
        used = batch.has_text & (batch.row_weights > 0) & [label is not None for label in batch.labels]
        texts += compress(batch.texts, used)
        labels += compress(batch.labels, used)
        if len(texts) > MAX_CLASSES:
            return None
    if not 1 < len(texts) < 1.5 * len({label_key(str(label)) for label in labels}):
        return None
    names = name_classes(Counter(labels), dataset.merges_labels)
    classes, numbers = number_labels(list(names.values()))
    class_of = dict(zip(names, numbers.tolist(), strict=True))
    y = np.array([class_of[label] for label in labels])
    rows, sources = Rows.merge(content_keys(texts), y, np.ones(len(y)))
    return Sample(classes, class_of, rows, [texts[at] for at in sources], len(texts), is_whole=True)
