"""Read a labelled table into a corpus, and point out what would mislead."""

from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.progress import counted
from termsift.files import label_key, merge_spellings
from termsift.jobs.datasets import TableDataset
from termsift.learn.corpus import Corpus
from termsift.learn.passes import read_corpus
from termsift.learn.settings import Settings
from termsift.learn.trials import N_TRIALS

_NAMED_CLASSES = 10


def load_corpus(dataset: TableDataset, settings: Settings) -> tuple[Corpus, dict[Any, int]]:
    """The corpus, and the class number of each label as the file spells it."""
    corpus, class_of = read_corpus(dataset, settings, label_key, merge_spellings)
    rows = corpus.rows
    where = " in the sample" if corpus.unsampled else ""
    _, labels_per_text = np.unique(rows.keys, return_counts=True)
    if n_repeats := rows.counts.sum() - len(labels_per_text):
        progress.note(
            f"Found {counted(n_repeats, 'repeat')} of other rows' texts{where}. "
            "Copies share a fold, so none is scored by a model that saw it."
        )
    if n_conflicts := int((labels_per_text > 1).sum()):
        progress.note(f"Found {counted(n_conflicts, 'text')}{where} under more than one label.")
    sizes = np.bincount(rows.y)
    if small := [f"{corpus.classes[k]!r} ({sizes[k]})" for k in np.flatnonzero(sizes < N_TRIALS)]:
        more = f" and {len(small) - _NAMED_CLASSES} more" if len(small) > _NAMED_CLASSES else ""
        progress.note(
            f"Too small to evaluate, with under {N_TRIALS} different texts: "
            f"{', '.join(small[:_NAMED_CLASSES])}{more}. They stay in the model, but their scores say little."
        )
    return corpus, class_of
