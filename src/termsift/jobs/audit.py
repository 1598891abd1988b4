"""Find the rows of a labelled table whose labels are most likely wrong."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from termsift.files import Batch
from termsift.jobs.datasets import TableDataset
from termsift.jobs.labelled import load_corpus
from termsift.jobs.quotes import deciding_terms
from termsift.jobs.verdicts import HeldOutJudge
from termsift.learn.audit import assess_every_row
from termsift.learn.rows import content_keys
from termsift.learn.settings import Settings
from termsift.learn.training import train
from termsift.model.model import Model
from termsift.model.records import Label

# Nobody reads the model behind an audit, so it may as well have the terms that make it most accurate.
N_TERMS = 16_000
_NAMED_TERMS = 5
_DECIMALS = 4


@dataclass(frozen=True)
class Suspect:
    where: str
    text: str
    label: Label
    suggested: Label
    confidence: float  # in the suggested class
    label_probability: float
    terms: list[str]  # those that speak most for the suggested class
    cells: dict[str, Any]


@dataclass(frozen=True)
class Audit:
    texts: int
    disputed: int  # the rows whose out-of-fold prediction is not their label
    suspects: list[Suspect]  # those of them whose labels are least probable, worst first


class _Dispute(NamedTuple):
    rank: tuple[float, int, int]
    suspect: Suspect  # as yet without its terms, which are found only for those that stay in
    label: int
    predicted: int
    reader: int


@dataclass
class _Findings:
    texts: int = 0
    disputed: int = 0
    worst: list[_Dispute] = field(default_factory=list)

    def add(self, other: "_Findings", top: int) -> None:
        self.texts += other.texts
        self.disputed += other.disputed
        self.worst = heapq.nsmallest(top, self.worst + other.worst, key=lambda dispute: dispute.rank)


def audit(dataset: TableDataset, settings: Settings, top: int) -> Audit:
    """Every row is judged by a fit that saw neither it nor a copy of it."""
    corpus, class_of = load_corpus(dataset, settings)
    assessment, blind = assess_every_row(corpus, settings)
    outsider = train(corpus, settings).model if corpus.unsampled else None
    judge = HeldOutJudge(corpus.rows, class_of, assessment, blind, outsider)
    found = _Findings()
    for part in dataset.each_part(partial(_search, judge, corpus.classes, top), "Checking labels"):
        found.add(part, top)
    return Audit(found.texts, found.disputed, [_explained(judge.readers, dispute) for dispute in found.worst])


def _search(judge: HeldOutJudge, classes: list[Label], top: int, batches: Iterable[Batch]) -> _Findings:
    found = _Findings()
    for batch in batches:
        judged = judge(batch)
        wrong = judged.take(judged.y != judged.predicted)
        keys = content_keys([batch.texts[at] for at in wrong.positions.tolist()])
        worst = np.lexsort((wrong.y, keys, wrong.belief))[:top]
        disputes = []
        for key, at, y, predicted, confidence, belief, reader in zip(
            *(column[worst].tolist() for column in (keys, *wrong)), strict=True
        ):
            suspect = Suspect(
                batch.where(at),
                batch.texts[at],
                classes[y],
                classes[predicted],
                round(confidence, _DECIMALS),
                round(belief, _DECIMALS),
                terms=[],
                cells={name: column[at] for name, column in batch.cells.items()},
            )
            disputes.append(_Dispute((belief, key, y), suspect, y, predicted, reader))
        found.add(_Findings(len(judged.y), len(wrong.y), disputes), top)
    return found


def _explained(readers: list[Model], dispute: _Dispute) -> Suspect:
    pulls = deciding_terms(readers[dispute.reader], dispute.suspect.text, dispute.predicted, dispute.label)
    return replace(dispute.suspect, terms=[pull.term for pull in pulls if pull.amount > 0][:_NAMED_TERMS])
