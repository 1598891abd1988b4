"""Notes about labelled rows that could mislead whoever trains on them."""

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Label
from termsift.core.wording import counted, first_few
from termsift.data.ordered import are_numbers
from termsift.training.features.corpus import Corpus
from termsift.training.settings import Settings
from termsift.training.validation.folds import N_FOLDS

_NAMED = 10


def note_weak_spots(corpus: Corpus) -> None:
    """Point out repeated texts, texts with several labels, and tiny classes."""
    sample = corpus.sample
    where = "" if sample.is_whole else " in the sample"
    _, labels_per_text = np.unique(corpus.rows.keys, return_counts=True)
    n_rows = sample.n_rows if sample.is_whole else corpus.repeats.sum()
    if n_repeats := n_rows - len(labels_per_text):
        progress.note(
            f"Found {counted(n_repeats, 'repeat')} of other rows' texts{where}. "
            "Copies share a fold, so none is scored by a model that saw it."
        )
    if n_conflicts := int((labels_per_text > 1).sum()):
        progress.note(f"Found {counted(n_conflicts, 'text')}{where} under more than one label.")
    if corpus.scale:
        return
    sizes = corpus.distinct_class_sizes()
    if small := [f"{corpus.classes[k]!r} ({sizes[k]})" for k in np.flatnonzero(sizes < N_FOLDS)]:
        progress.note(
            f"Too small to evaluate, with under {N_FOLDS} different texts: "
            f"{first_few(small, _NAMED)}. They stay in the model, but their scores say little."
        )


def note_numeric_classes(classes: list[Label]) -> None:
    """Point to ordered labels if the classes are all numbers. Two classes have no more order to learn."""
    if len(classes) > 2 and are_numbers(classes):
        progress.note(
            "The labels are all numbers, and each is taken as a separate class. "
            "If they are stars, grades or other scores, train with `ordered=True`."
        )


def warn_of_unused_terms(corpus: Corpus, settings: Settings) -> None:
    """Warn of the terms to keep that no text contains."""
    text_counts = corpus.document_frequencies(np.arange(len(settings.keep)))
    if unused := [
        repr(term) for term, n_texts in zip(settings.keep, text_counts, strict=True) if not n_texts
    ]:
        progress.warn(
            f"No training text contains {first_few(unused, _NAMED)}, so keeping it gives it no weight. "
            "To make a phrase decide the class, use `overrides=`."
        )
