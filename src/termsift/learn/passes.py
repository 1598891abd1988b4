"""Build a corpus from a dataset of any size, in bounded memory.

One pass chooses a sample, a second counts its terms, and a third, if any text was left out, tallies those
terms in all the rest. A term that the sample lacks could get no weight, so nothing else is ever counted.
"""

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.learn import sampling
from termsift.learn.corpus import Corpus
from termsift.learn.dataset import Batch, Dataset
from termsift.learn.labels import UNLABELLED, check_classes
from termsift.learn.rows import Rows, content_keys, is_blank
from termsift.learn.sampling import Survey
from termsift.learn.settings import Settings
from termsift.learn.vocabulary import Counted, Vocabulary, count_rows
from termsift.model.records import Label
from termsift.select.tally import Tally
from termsift.text.matching import Matcher
from termsift.text.merging import merge_counts, portable


def _as_written(counts: Mapping[Any, int]) -> Mapping[Any, Label]:
    return {label: label for label in counts}


def read_corpus(
    dataset: Dataset,
    settings: Settings,
    label_key: Callable[[Any], str] = repr,
    name_classes: Callable[[Mapping[Any, int]], Mapping[Any, Label]] = _as_written,
) -> tuple[Corpus, dict[Any, int]]:
    """The corpus, and the class number of each label as written.

    Labels with one `label_key` are one class, which `name_classes` names from the count of each.
    """
    stratum_of = partial(_stratum, label_key)
    take = partial(Survey.take, stratum_of=stratum_of, cap=sampling.SAMPLE_BYTES)
    survey = reduce(operator.add, dataset.each_part(take, "Reading"))
    for count, lack in ((survey.n_unlabelled, "label"), (survey.n_blank, "text")):
        if count:
            progress.note(f"Left out {progress.counted(count, 'row')} with no {lack}.")
    names = name_classes(survey.labels)
    classes = sorted(set(names.values()))
    check_classes(classes, survey.labels.total())
    place = {label: k for k, label in enumerate(classes)}
    class_of = {label: place[name] for label, name in names.items()}
    rows = survey.sample({stratum_of(label): k for label, k in class_of.items()})

    parts = list(
        dataset.each_part(
            partial(_count_sample, rows=rows, class_of=class_of, settings=settings), "Counting terms"
        )
    )
    vocabulary = Vocabulary(_join(parts, rows, settings), rows.support(), settings)
    del parts
    if rows.counts.sum() == survey.labels.total():
        return Corpus(classes, rows, vocabulary), class_of

    matcher = Matcher(vocabulary.found.spell(np.arange(vocabulary.found.counts.shape[1])), settings.rules)
    tally_rest = partial(_tally_rest, rows=rows, class_of=class_of, matcher=matcher, n_jobs=settings.n_jobs)
    rest = reduce(operator.add, dataset.each_part(tally_rest, "Tallying"))
    present = sparse.hstack([sparse.csr_matrix((len(classes), vocabulary.n_fixed)), rest.present], "csr")
    return Corpus(classes, rows, vocabulary, Tally(present, rest.class_sizes)), class_of


def locate(batch: Batch, rows: Rows, class_of: Mapping[Any, int]) -> tuple[Array, Array]:
    """Each text's class, or `UNLABELLED` if training leaves it out; and its row in the sample, or -1."""
    y = np.array([class_of.get(label, UNLABELLED) for label in batch.labels], int)
    y[is_blank(batch.texts)] = UNLABELLED
    return y, rows.find(content_keys(batch.texts), y)


def _stratum(label_key: Callable[[Any], str], label: Any) -> int:
    return int(content_keys([label_key(label)])[0])


def _count_sample(
    batches: Iterable[Batch], rows: Rows, class_of: Mapping[Any, int], settings: Settings
) -> tuple[Array, Counted]:
    """The rows of the sample that these batches hold, and their counts."""
    texts: dict[int, str] = {}
    for batch in batches:
        found = locate(batch, rows, class_of)[1]
        texts.update((int(found[at]), batch.texts[at]) for at in np.flatnonzero(found >= 0))
    held = np.array(sorted(texts), int)
    is_whole = len(held) == len(rows.y)
    # A term that is rare in one part may be common over all of them.
    support = rows.support() if is_whole else np.ones(len(held))
    counted = count_rows([texts.pop(row) for row in held.tolist()], support, settings)
    return held, counted._replace(found=portable(counted.found))


def _join(parts: list[tuple[Array, Counted]], rows: Rows, settings: Settings) -> Counted:
    for held, counted in parts:
        if len(held) == len(rows.y):
            return counted
    held, order = np.unique(np.concatenate([held for held, _ in parts]), return_index=True)
    if len(held) < len(rows.y):
        raise TermsiftError("The input changed while it was being read. Run the command again.")
    found = merge_counts([counted.found for _, counted in parts], order, rows.support(), settings.rules)
    return Counted(found, sparse.vstack([counted.fixed for _, counted in parts], "csc")[order])


def _tally_rest(
    batches: Iterable[Batch], rows: Rows, class_of: Mapping[Any, int], matcher: Matcher, n_jobs: int | None
) -> Tally:
    n_classes = max(class_of.values()) + 1
    total = Tally(sparse.csr_matrix((n_classes, len(matcher.terms))), np.zeros(n_classes))
    for batch in batches:
        y, found = locate(batch, rows, class_of)
        rest = np.flatnonzero((y != UNLABELLED) & (found < 0))
        counts = matcher.count([batch.texts[at] for at in rest.tolist()], n_jobs)[0]
        total += Tally.count(counts, y[rest], n_classes, np.ones(len(rest)))
    return total
