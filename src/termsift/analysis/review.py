"""All that a report says of a model, with the source of every score."""

from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, Literal

import numpy as np

from termsift.analysis.adaptation import Changes
from termsift.analysis.cases import Case, find_examples, find_suspects
from termsift.analysis.evaluation import evaluate_model
from termsift.analysis.performance import Performance
from termsift.analysis.predictions import HeldOutPredictor, ModelPredictor, Predictor
from termsift.analysis.quotes import Excerpt, explained, find_uses, quote_uses
from termsift.analysis.subjects import ClassSubjects, find_subjects
from termsift.analysis.training_summary import TrainingSummary
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.data.dataset import Dataset
from termsift.learn.cross_validation import FoldPlan
from termsift.model.model import Model

ScoreSource = Literal[
    "training",  # held out while the model was trained
    "applied",  # its own predictions for texts that it was not trained on
    "seen",  # the same, for texts of which it was trained on many
    "unknown",  # the same, from a model that cannot tell which texts it was trained on
]

# The terms share this many quotes and bytes equally, which keeps a page small.
_ALL_QUOTES = 10_000
_MOST_QUOTES = 6
_ALL_BYTES = 1_200_000
_QUOTE_BYTES = 80, 240
# Past this many terms, the least influential go without.
_QUOTED_TERMS = 16_000
_SUSPECTS = 30
_CASE_BYTES = 420


@dataclass(frozen=True)
class TermQuote:
    excerpt: Excerpt
    label: str | None


@dataclass(frozen=True)
class QuotedCase:
    """One text with its label and prediction, as positions among the matrix's classes."""

    excerpt: Excerpt  # marked for the prediction and against it
    label: int
    predicted: int
    confidence: float
    file: str  # without its folders, which are no business of a page's readers
    row: int | None  # None for a text that is a file


@dataclass(frozen=True)
class Outcomes:
    """The texts behind a confusion matrix, and those whose labels are most in doubt."""

    scores: Performance
    source: ScoreSource
    cells: dict[tuple[int, int], list[QuotedCase]]
    suspects: list[QuotedCase]  # worst first


@dataclass(frozen=True)
class Evidence:
    """What some texts add to a report."""

    files: list[str]  # without their folders
    holding: Array  # (n_terms,): how many of the texts hold each of the model's terms
    quotes: dict[int, list[TermQuote]]  # by term
    subjects: list[ClassSubjects]
    outcomes: Outcomes | None  # None if the texts have no labels


@dataclass(frozen=True)
class Review:
    model: Model
    evidence: Evidence | None = None
    changes: Changes | None = None  # of a model that has just been adapted

    @property
    def matrix(self) -> tuple[Performance, ScoreSource] | None:
        """The scores of the given texts, or else the model's own held-out ones."""
        if self.evidence and (outcomes := self.evidence.outcomes):
            return outcomes.scores, outcomes.source
        return self._held_out

    @property
    def headline(self) -> tuple[Performance, ScoreSource] | None:
        """The same, unless the model was trained on the given texts, whose scores then flatter it."""
        return self._held_out if self.matrix and self.matrix[1] == "seen" else self.matrix

    @property
    def _held_out(self) -> tuple[Performance, ScoreSource] | None:
        scores = Performance.held_out(self.model)
        return (scores, "training") if scores else None

    def to_dict(self) -> dict[str, Any]:
        scores, source = self.headline or (None, None)
        head = {
            "n_terms": len(self.model.terms_),
            "files": self.evidence.files if self.evidence else [],
            "source": source,
        }
        return head | (scores.to_dict() if scores else {})


def review_training(summary: TrainingSummary) -> Review:
    """Of a model that has just been trained, with the held-out prediction of each row."""
    model, dataset, settings = summary.model, summary.dataset, summary.settings
    evidence, _ = _gather(model, dataset)
    if summary.nested is None or summary.scores is None:
        return Review(model, evidence)
    plan = FoldPlan.usual(summary.corpus, settings.random_state)
    predictor = HeldOutPredictor(summary.corpus, settings, plan, summary.nested, len(model.terms_))
    return Review(
        model, replace(evidence, outcomes=_outcomes(dataset, predictor, summary.scores, "training"))
    )


def review_model(model: Model, dataset: Dataset) -> Review:
    """Of a saved model and any texts, labelled or not."""
    evidence, has_labels = _gather(model, dataset)
    if not has_labels:
        return Review(model, evidence)
    scores = evaluate_model(model, dataset).scores
    predictor = ModelPredictor(model, [entry.label for entry in scores.classes])
    return Review(model, replace(evidence, outcomes=_outcomes(dataset, predictor, scores, "unknown")))


def _gather(model: Model, dataset: Dataset) -> tuple[Evidence, bool]:
    """The evidence that needs no labels, and whether there are any."""
    influence, n_terms = model.influence(), max(len(model.terms_), 1)
    quoted = np.argsort(-influence.strength, kind="stable")[:_QUOTED_TERMS].tolist()
    each = min(max(_ALL_QUOTES // n_terms, 1), _MOST_QUOTES)
    wanted = [(term, int(influence.favoured[term])) for term in quoted]
    found = find_uses(dataset, model.matcher, model.classes_.tolist(), wanted, each, model.n_jobs)
    if not found.texts:
        raise TermsiftError(f"There are no texts in {dataset.name}. Check that it is the right input.")

    uses = [(quoted[at], use) for at, examples in found.examples.groups().items() for use in examples]
    size = int(np.clip(_ALL_BYTES // (each * n_terms), *_QUOTE_BYTES))
    quotes: dict[int, list[TermQuote]] = {}
    for (term, use), quote in zip(
        uses, quote_uses(model.matcher, [(term, use.text) for term, use in uses], size), strict=True
    ):
        quotes.setdefault(term, []).append(TermQuote(quote, use.label))
    subjects = find_subjects(model, dataset).classes
    return Evidence(
        dataset.file_names or [dataset.name], found.holding, quotes, subjects, None
    ), found.labelled > 0


def _outcomes(dataset: Dataset, predictor: Predictor, scores: Performance, source: ScoreSource) -> Outcomes:
    def quoted(case: Case) -> QuotedCase:
        where, _, number = case.place
        file, row = (number, None) if isinstance(number, str) else (PurePath(where).name, number)
        marked = explained(case.text, case.reasons(predictor), _CASE_BYTES)
        return QuotedCase(marked, case.label, case.predicted, case.confidence, file, row)

    cells = {
        cell: list(map(quoted, cases)) for cell, cases in find_examples(dataset, predictor, scores).items()
    }
    suspects = find_suspects(dataset, predictor, _SUSPECTS, copies=False).worst
    return Outcomes(scores, source, cells, list(map(quoted, suspects)))
