"""All that a report says of a model, with the source of every score."""

import math
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.files import Table
from termsift.jobs.datasets import TableDataset
from termsift.jobs.evaluate import evaluate
from termsift.jobs.like import settings_like
from termsift.jobs.outcomes import Outcomes, find_outcomes
from termsift.jobs.scores import Scores
from termsift.jobs.subjects import ClassSubjects, find_subjects
from termsift.jobs.term_uses import TermUses, find_term_uses
from termsift.jobs.train import TrainResult, train_model
from termsift.jobs.verdicts import HeldOutJudge, ModelJudge
from termsift.learn.audit import BlindModels
from termsift.learn.settings import Settings
from termsift.learn.trials import Plan
from termsift.model.model import Model

ScoreSource = Literal[
    "training",  # held out while the model was trained
    "refit",  # held out while it was trained again on the table, which it seems to have seen
    "applied",  # its own predictions for the table, which show no sign of that
    "doubtful",  # the same, but better than they should be, where a refit is unwarranted or impossible
    "adapted",  # an adapted model's predictions; it may have been given any of these labels
]

# A table counts as seen if the model makes under this share of the errors that it should, beyond chance.
_TOO_FEW_ERRORS = 0.75
_STANDARD_ERRORS = 2.5
# A table over this many times the size of the training set holds its terms often enough by chance.
_MOST_GROWTH = 3


@dataclass(frozen=True)
class Evidence:
    """What a table adds to a report."""

    files: list[str]  # without their folders
    uses: TermUses
    subjects: list[ClassSubjects]
    source: ScoreSource | None  # of the outcomes; None if the table has no labels
    outcomes: Outcomes | None  # None too if the table could not be scored honestly


@dataclass(frozen=True)
class Review:
    model: Model
    evidence: Evidence | None = None

    @property
    def headline(self) -> tuple[Scores, ScoreSource] | None:
        """The scores that can best be trusted: the model's own held-out ones, if it has them."""
        held_out = Scores.held_out(self.model)
        if held_out:
            return held_out, "training"
        # A table of the new domain most likely holds the very rows whose labels an adapted model was given.
        was_told = self.model.training.settings.get("target_labels")
        return None if was_told or (self.evidence and self.evidence.source == "doubtful") else self._of_table

    @property
    def matrix(self) -> tuple[Scores, ScoreSource] | None:
        """The scores whose texts can be shown, or else the headline."""
        return self._of_table or self.headline

    @property
    def _of_table(self) -> tuple[Scores, ScoreSource] | None:
        if self.evidence and self.evidence.outcomes and self.evidence.source:
            return self.evidence.outcomes.scores, self.evidence.source
        return None


def review_training(result: TrainResult, dataset: TableDataset, settings: Settings) -> Review:
    """Of a model that has just been trained on the dataset with these settings."""
    model = result.model
    outcomes = _held_out_outcomes(result, dataset, settings)
    return _review(model, dataset, find_term_uses(model, dataset), "training", outcomes)


def review_model(model: Model, dataset: TableDataset) -> Review:
    """Of a saved model and any table, labelled or not, which may hold the texts that it was trained on."""
    uses = find_term_uses(model, dataset)
    if not uses.texts:
        raise TermsiftError(f"There are no texts in {dataset.table.name}. Check that it is the right file.")
    if not uses.labelled:
        return _review(model, dataset, uses, None, None)

    # An adapted model counts its terms in texts whose labels it never saw, and no refit would resemble it.
    is_adapted = model.training.method != "supervised"
    scores = evaluate(model, dataset.table).scores
    if is_adapted or not _holds_training_texts(model, uses):
        judge = ModelJudge(model, [entry.label for entry in scores.classes])
        source = _source_by_errors(scores, model, judge, dataset.table)
        if is_adapted:
            source = "adapted" if source == "applied" else "doubtful"
        if source != "refit":
            return _review(model, dataset, uses, source, find_outcomes(dataset, judge, scores))
    progress.note(
        f"The model seems to have been trained on texts of {dataset.table.name}, so they are cross-validated."
    )
    return _review(model, dataset, uses, "refit", _refit(model, dataset))


def _review(
    model: Model, dataset: TableDataset, uses: TermUses, source: ScoreSource | None, outcomes: Outcomes | None
) -> Review:
    files = list(dict.fromkeys(PurePath(part.name).name for part in dataset.table.parts()))
    return Review(model, Evidence(files, uses, find_subjects(model, dataset), source, outcomes))


def _held_out_outcomes(result: TrainResult, dataset: TableDataset, settings: Settings) -> Outcomes | None:
    if result.assessment is None or result.scores is None:
        return None
    plan = Plan.usual(result.corpus, settings.random_state)
    blind = BlindModels.fit(result.corpus, settings, plan, len(result.model.terms_))
    judge = HeldOutJudge(result.corpus.rows, result.class_of, result.assessment, blind)
    return find_outcomes(dataset, judge, result.scores)


def _refit(model: Model, dataset: TableDataset) -> Outcomes | None:
    recorded = model.training.settings
    if recorded.get("lexicon_terms") or str(recorded.get("selector")).startswith("<"):
        progress.note(
            "The page has no scores for these texts: a model file holds no lexicon or Python selector."
        )
        return None
    try:
        settings = Settings(**settings_like(model, {"n_jobs": model.n_jobs, "assess": True}))
        result = train_model(dataset, settings)
    except TermsiftError as error:
        progress.note(f"The page has no scores for these texts, which cannot be cross-validated. {error}")
        return None
    return _held_out_outcomes(result, dataset, settings)


def _holds_training_texts(model: Model, uses: TermUses) -> bool:
    """Whether the table seems to be the training set, perhaps with more rows.

    A model keeps no text, but it counts the texts that hold each term. New texts fall short for some term.
    """
    is_near = model.training.texts <= uses.labelled <= _MOST_GROWTH * model.training.texts
    return is_near and bool((uses.labelled_holding >= model.term_texts_).all())


def _source_by_errors(scores: Scores, model: Model, judge: ModelJudge, table: Table) -> ScoreSource:
    """A model that errs much less here than on new texts has probably seen many of these."""
    n_known = len(model.classes_)
    classes = scores.classes[:n_known]
    errors = sum(entry.texts * (1 - entry.recall) for entry in classes)
    if held_out := Scores.held_out(model):
        pairs = zip(classes, held_out.classes, strict=True)
        expected = sum(here.texts * (1 - there.recall) for here, there in pairs if there.texts)
    else:
        # Probabilities are calibrated on held-out texts, so they too say how many errors to expect.
        verdicts = map(judge, table.batches())
        expected = sum(float((1 - judged.confidence[judged.y < n_known]).sum()) for judged in verdicts)
    if errors > _TOO_FEW_ERRORS * expected:
        return "applied"
    return "refit" if errors < expected - _STANDARD_ERRORS * math.sqrt(expected) else "doubtful"
