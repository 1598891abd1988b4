"""Train a model, and say how good it is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from termsift.analysis.performance import Performance
from termsift.core.arrays import Label
from termsift.core.results import Result
from termsift.data.dataset import Dataset
from termsift.learn.corpus import Corpus, read_corpus
from termsift.learn.nested_score import NestedScore
from termsift.learn.settings import Settings
from termsift.learn.supervised import fit_model, note_weak_spots
from termsift.model.model import Model

_LEADING_TERMS = 8


@dataclass(frozen=True, repr=False)
class TrainingSummary(Result, view="scores.show_training"):
    """A model that has just been trained, with its held-out scores.

    Attributes
    ----------
    model
        The `Model`.
    scores
        As in `Evaluation`, from held-out texts. None if all the texts are the same.
    """

    model: Model
    scores: Performance | None
    # With these a report finds the held-out prediction of each row again.
    dataset: Dataset
    corpus: Corpus
    settings: Settings
    nested: NestedScore | None

    @property
    def leading_terms(self) -> dict[Label, list[str]]:
        return self.model.leading_terms(_LEADING_TERMS)

    def _document(self) -> Mapping[str, Any]:
        model, training = self.model, self.model.training
        return (self.scores.to_dict() if self.scores else {"macro_f1": None, "accuracy": None}) | {
            "n_terms": len(model.terms_),
            "texts": training.texts,
            "texts_fitted": training.texts_fitted,
            "curve": training.curve,
            "leading_terms": {str(label): terms for label, terms in self.leading_terms.items()},
        }


def train_model(dataset: Dataset, settings: Settings) -> TrainingSummary:
    corpus = read_corpus(dataset, settings)
    note_weak_spots(corpus)
    trained = fit_model(corpus, settings)
    model = trained.model.recording(reading=dict(dataset.reading))
    return TrainingSummary(model, Performance.held_out(model), dataset, corpus, settings, trained.nested)
