"""Find the rows whose labels are most likely wrong."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from termsift.analysis.cases import find_suspects
from termsift.analysis.predictions import HeldOutPredictor
from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult, columns_of
from termsift.core.wording import free_name
from termsift.data.dataset import Dataset
from termsift.learn.corpus import read_corpus
from termsift.learn.cross_validation import MIN_TEXTS, CrossValidation, FoldPlan
from termsift.learn.nested_score import score_nested
from termsift.learn.settings import Settings
from termsift.learn.supervised import counts_to_try, fit_model, note_weak_spots
from termsift.model.answers import DECIMALS

# Nobody reads the model behind an audit, so it may as well have the terms that make it most accurate.
AUDIT_TERMS = 16_000
_NAMED_TERMS = 5
_FEW_ROWS = 2000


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


@dataclass(frozen=True, repr=False)
class Audit(TableResult, view="scores.show_audit"):
    """The rows whose labels are least probable. As a table, it has their own columns and then the findings.

    Attributes
    ----------
    texts, disputed
        How many rows were checked, and for how many the out-of-fold prediction is not the label.
    suspects
        The worst of those, first to last.
    """

    texts: int
    disputed: int
    suspects: list[Suspect]
    columns: list[str]  # of the input

    def to_columns(self) -> Mapping[str, Any]:
        cells = columns_of([suspect.cells for suspect in self.suspects], self.columns)
        for name in ("suggested", "confidence", "label_probability", "terms", "where"):
            values = [getattr(suspect, name) for suspect in self.suspects]
            cells[free_name(name, cells)] = list(map("; ".join, values)) if name == "terms" else values
        return cells

    def _document(self) -> Mapping[str, Any]:
        suspects = [
            {name: value for name, value in vars(one).items() if name != "cells"} for one in self.suspects
        ]
        return {"texts": self.texts, "disputed": self.disputed, "suspects": suspects}


def audit_labels(dataset: Dataset, settings: Settings, top: int) -> Audit:
    """Every row is judged by a fit that saw neither it nor a copy of it."""
    corpus = read_corpus(dataset, settings)
    note_weak_spots(corpus)
    if len(np.unique(corpus.vocabulary.groups)) < MIN_TEXTS:
        raise TermsiftError(f"Checking labels takes at least {MIN_TEXTS} different texts. Label more rows.")
    # Training holds out only a fifth of a large corpus; this holds out each fifth in turn. Half a fold of a
    # small corpus is too little to calibrate on.
    plan = (FoldPlan.usual if len(corpus.y) < _FEW_ROWS else FoldPlan.in_pairs)(corpus, settings.random_state)
    nested = score_nested(
        CrossValidation(corpus, settings, counts_to_try(corpus, settings), plan), choose=False
    )
    finished = fit_model(corpus, settings).model if corpus.unsampled else None
    predictor = HeldOutPredictor(corpus, settings, plan, nested, nested.curve[-1].terms, finished)

    found = find_suspects(dataset, predictor, top)
    suspects = [
        Suspect(
            str(case.place),
            case.text,
            corpus.classes[case.label],
            corpus.classes[case.predicted],
            round(case.confidence, DECIMALS),
            round(case.label_probability, DECIMALS),
            [part.term for part in case.reasons(predictor) if part.contribution > 0][:_NAMED_TERMS],
            case.cells,
        )
        for case in found.worst
    ]
    return Audit(found.texts, found.disputed, suspects, dataset.columns)
