"""Build a corpus from a dataset of any size, in bounded memory.

One pass chooses a sample, a second finds its terms, and a third counts those terms in the sample and
tallies them in all the rest. A term that the sample lacks could get no weight, so no other is counted.
"""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError
from termsift.learn import sampling
from termsift.learn.corpus import Corpus
from termsift.learn.dataset import Batch, Dataset
from termsift.learn.labels import UNLABELLED, check_classes, number_labels
from termsift.learn.rows import Rows, content_keys, is_blank
from termsift.learn.sampling import Survey
from termsift.learn.settings import Settings
from termsift.learn.vocabulary import Counted, Vocabulary, count_rows
from termsift.model.records import Label
from termsift.select.tally import Tally
from termsift.text import merging
from termsift.text.matching import Matcher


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
    classes, _ = number_labels(list(names.values()))
    check_classes(classes, survey.labels.total())
    place = {label: k for k, label in enumerate(classes)}
    class_of = {label: place[name] for label, name in names.items()}
    rows = survey.sample({stratum_of(label): k for label, k in class_of.items()})

    reader = _Reader(rows, class_of, settings)
    terms, sizes = merging.settle(dataset.each_part(reader.propose, "Finding terms"), settings.rules)
    count_part = partial(reader.count, matcher=Matcher(terms, settings.rules))
    parts, rest = [], _no_tally(len(classes), len(terms))
    for part, tally in dataset.each_part(count_part, "Counting terms"):
        parts.append(part)
        rest += tally

    held, order = np.unique(np.concatenate([part.rows for part in parts]), return_index=True)
    if len(held) < len(rows.y):
        raise TermsiftError("The input changed while it was being read. Run the command again.")
    counted = Counted(
        merging.stack([part.share for part in parts], order, terms, sizes),
        sparse.vstack([part.fixed for part in parts], "csc")[order],
    )
    vocabulary = Vocabulary(counted, rows.support(), settings)
    present = sparse.hstack([sparse.csr_matrix((len(classes), vocabulary.n_fixed)), rest.present], "csr")
    unsampled = Tally(present, rest.class_sizes) if rest.class_sizes.any() else None
    return Corpus(classes, rows, vocabulary, unsampled), class_of


def classes_of(batch: Batch, class_of: Mapping[Any, int]) -> Array:
    """Each text's class, or `UNLABELLED` if training leaves it out."""
    y = np.array([class_of.get(label, UNLABELLED) for label in batch.labels], int)
    y[is_blank(batch.texts)] = UNLABELLED
    return y


def locate(batch: Batch, rows: Rows, class_of: Mapping[Any, int]) -> tuple[Array, Array]:
    """`classes_of` the texts, and each one's row in the sample, or -1."""
    y = classes_of(batch, class_of)
    return y, rows.find(content_keys(batch.texts), y)


class _Part(NamedTuple):
    """The rows of the sample that one part of the dataset holds, counted."""

    rows: Array
    share: merging.Share
    fixed: Matrix


@dataclass(frozen=True)
class _Reader:
    """What runs on the batches of one part, wherever that is."""

    rows: Rows
    class_of: Mapping[Any, int]
    settings: Settings

    def propose(self, batches: Iterable[Batch]) -> merging.Proposal:
        texts: dict[int, str] = {}
        for batch in batches:
            self._collect(batch, texts)
        held, _, counted = self._count(texts)
        return merging.propose(counted.found, self.rows.support()[held])

    def count(self, batches: Iterable[Batch], matcher: Matcher) -> tuple[_Part, Tally]:
        """The counts of the sampled texts, and the tally of the rest."""
        n_classes, n_jobs = max(self.class_of.values()) + 1, self.settings.n_jobs
        sampled: dict[int, str] = {}
        tally = _no_tally(n_classes, len(matcher.terms))
        for batch in batches:
            rest, y = self._collect(batch, sampled)
            if rest:
                tally += Tally.count(matcher.count(rest, n_jobs)[0], y, n_classes, np.ones(len(rest)))
        held, texts, counted = self._count(sampled)
        return _Part(held, merging.share(counted.found, texts, matcher, n_jobs), counted.fixed), tally

    def _collect(self, batch: Batch, sampled: dict[int, str]) -> tuple[list[str], Array]:
        """Put the batch's sampled texts under their rows. Returns its other texts and their classes."""
        y, found = locate(batch, self.rows, self.class_of)
        sampled.update((int(found[at]), batch.texts[at]) for at in np.flatnonzero(found >= 0))
        rest = np.flatnonzero((y != UNLABELLED) & (found < 0))
        return [batch.texts[at] for at in rest.tolist()], y[rest]

    def _count(self, sampled: dict[int, str]) -> tuple[Array, list[str], Counted]:
        held = sorted(sampled)
        texts = [sampled[row] for row in held]
        # Only a part that holds the whole sample can tell that a term is rare.
        support = self.rows.support() if len(held) == len(self.rows.y) else np.ones(len(held))
        return np.array(held, int), texts, count_rows(texts, support, self.settings)


def _stratum(label_key: Callable[[Any], str], label: Any) -> int:
    return int(content_keys([label_key(label)])[0])


def _no_tally(n_classes: int, n_terms: int) -> Tally:
    return Tally(sparse.csr_matrix((n_classes, n_terms)), np.zeros(n_classes))
