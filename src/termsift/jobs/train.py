"""Train a model from a labelled table."""

from dataclasses import dataclass
from typing import Any

from termsift.jobs.datasets import TableDataset
from termsift.jobs.labelled import load_corpus
from termsift.jobs.scores import Scores
from termsift.learn.assessment import Assessment
from termsift.learn.corpus import Corpus
from termsift.learn.settings import Settings
from termsift.learn.training import train
from termsift.model.model import Model


@dataclass(frozen=True)
class TrainResult:
    model: Model
    scores: Scores | None  # held-out; None if all texts are the same
    # For finding the held-out predictions of the table's rows again.
    corpus: Corpus
    class_of: dict[Any, int]
    assessment: Assessment | None


def train_model(dataset: TableDataset, settings: Settings) -> TrainResult:
    corpus, class_of = load_corpus(dataset, settings)
    trained = train(corpus, settings)
    return TrainResult(trained.model, Scores.held_out(trained.model), corpus, class_of, trained.assessment)
