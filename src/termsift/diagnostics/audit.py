"""Find the rows whose labels are most likely wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult, columns_of
from termsift.core.threads import map_threads
from termsift.core.wording import free_name
from termsift.data.dataset import Dataset, Place
from termsift.diagnostics.held_out import HeldOutPredictor, fit_each_split
from termsift.evaluation.cases import Case, find_suspects
from termsift.model.answers import DECIMALS, Reason, leading_reasons
from termsift.model.explain.columns import in_brief
from termsift.training.features.corpus import Corpus, read_corpus
from termsift.training.fitting.learner import Learner
from termsift.training.fitting.sizes import sizes_to_try
from termsift.training.fitting.term_fit import TermFit
from termsift.training.notes import note_weak_spots
from termsift.training.pipeline import fit_model
from termsift.training.sampling_design import SamplingDesign
from termsift.training.settings import Settings
from termsift.training.validation.cross_validation import CrossValidation
from termsift.training.validation.folds import MIN_TEXTS, FoldPlan, Split
from termsift.training.validation.nested_score import NestedScore, score_nested

_FEW_ROWS = 2000


@dataclass(frozen=True)
class Suspect:
    where: str
    text: str
    label: Label | list[Label]
    suggested: Label | list[Label]  # for tags, the row's own with one added or removed
    confidence: float  # in the suggestion
    label_probability: float
    terms: list[str]  # the words of the text that speak most for the suggestion
    reasons: list[Reason]  # those, and the pieces for the label, by a fit that did not see the row
    cells: dict[str, Any]
    place: Place  # what `where` says


@dataclass(frozen=True, repr=False)
class Audit(TableResult, view="audit"):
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
        findings = [
            vars(one)
            | {"terms": "; ".join(one.terms), "reasons": in_brief(leading_reasons(one.reasons).items())}
            for one in self.suspects
        ]
        names = "suggested", "confidence", "label_probability", "terms", "where", "reasons"
        for name, values in columns_of(findings, names).items():
            cells[free_name(name, cells)] = values
        return cells

    def _document(self) -> Mapping[str, Any]:
        suspects = [
            {name: value for name, value in vars(one).items() if name not in ("cells", "place")}
            for one in self.suspects
        ]
        return {"texts": self.texts, "disputed": self.disputed, "suspects": suspects}


def audit_labels(dataset: Dataset, settings: Settings, top: int) -> Audit:
    """The `top` least probable labels. Each row is judged by a fit that saw neither it nor a copy of it."""
    corpus = read_corpus(dataset, settings)
    note_weak_spots(corpus)
    if len(np.unique(corpus.vocabulary.groups)) < MIN_TEXTS:
        raise TermsiftError(f"Checking labels takes at least {MIN_TEXTS} different texts. Label more rows.")
    finished = fit_model(corpus, settings).model if corpus.unsampled else None
    predictor = HeldOutPredictor(corpus, settings, *_hold_out_every_row(corpus, settings), finished)

    found = find_suspects(dataset, predictor, top)
    suspects = [
        Suspect(
            str(case.place),
            case.text,
            *_labels_of(case, corpus),
            round(case.confidence, DECIMALS),
            round(case.label_probability, DECIMALS),
            [text for text, amount in leading_reasons(reasons).items() if amount > 0],
            reasons,
            case.cells,
            case.place,
        )
        for case in found.worst
        for reasons in [case.reasons(predictor)]
    ]
    return Audit(found.texts, found.disputed, suspects, dataset.columns)


def _hold_out_every_row(
    corpus: Corpus, settings: Settings
) -> tuple[FoldPlan, list[NestedScore], list[TermFit]]:
    """A plan with its scores and fits that holds out all rows, where training may hold out only a fifth."""
    # Nobody reads the model behind an audit, so it may as well be the largest that training would try.
    sizes = sizes_to_try(corpus, settings)
    sizes = replace(sizes, counts=sizes.counts[-1:])
    plan = FoldPlan.usual(corpus, settings.random_state)
    # Half a fold of a small corpus is too little to calibrate on.
    if len(corpus.y) < _FEW_ROWS and len(plan.splits) > 1:
        nested = score_nested(CrossValidation(Learner(corpus, settings, sizes), plan), SamplingDesign())
        return plan, [nested], fit_each_split(corpus, settings, plan, sizes)

    def run(hidden: Split) -> tuple[NestedScore, TermFit]:
        """One split by itself, whose scores for every class are dropped as soon as it ends."""
        validation = CrossValidation(
            Learner(corpus, replace(settings, n_jobs=1), sizes), replace(plan, splits=[hidden])
        )
        with progress.silenced():
            return score_nested(validation, SamplingDesign()), validation.first_fits[0]

    plan = FoldPlan.in_pairs(corpus, settings.random_state)
    scores, fits = zip(*map_threads(run, plan.splits, settings.n_jobs, "Cross-validating"), strict=True)
    return plan, list(scores), list(fits)


def _labels_of(case: Case, corpus: Corpus) -> tuple[Any, Any]:
    """The row's label and the suggested one; or its tags, and those with one added or removed."""
    if (combinations := corpus.sample.combinations) is None:
        return corpus.classes[case.label], corpus.classes[case.predicted]
    given = set(np.flatnonzero(combinations[corpus.sample.class_of[case.given]]).tolist())
    suggested = given ^ {max(case.label, case.predicted)}
    return [corpus.classes[k] for k in sorted(given)], [corpus.classes[k] for k in sorted(suggested)]
