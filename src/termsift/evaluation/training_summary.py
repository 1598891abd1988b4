"""How good a model is that has just been trained."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from termsift.core.arrays import Label
from termsift.core.results import Result
from termsift.data.dataset import Dataset
from termsift.evaluation.performance import Performance
from termsift.model.model import Model
from termsift.model.training_record import OrderedScores
from termsift.training.features.corpus import Corpus
from termsift.training.pipeline import Trained
from termsift.training.settings import Settings
from termsift.training.training_set import TrainingSet
from termsift.training.validation.nested_score import NestedScore

_LEADING_TERMS = 8


@dataclass(frozen=True, repr=False)
class TrainingSummary(Result, view="training"):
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
    def gives_tags(self) -> bool:
        return self.model.gives_tags

    @property
    def leading_terms(self) -> dict[Label, list[str]]:
        return self.model.leading_terms(_LEADING_TERMS)

    def _document(self) -> Mapping[str, Any]:
        model, training = self.model, self.model.training
        return (self.scores.to_dict() if self.scores else {"macro_f1": None, "accuracy": None}) | {
            **_sizes(model),
            "min_confidence": model.min_confidence,
            "promises": training.promises,
            "curve": training.curve,
            "leading_terms": {str(label): terms for label, terms in self.leading_terms.items()},
        }


@dataclass(frozen=True, repr=False)
class TeachingSummary(TrainingSummary, view="teaching"):
    """The same, where there was unlabelled text or a teacher to learn from.

    Attributes
    ----------
    teaching
        The `teacher` and the number of `unlabelled_texts` that were used. Under `tried` are the same for each
        way of learning: first the labels alone, or none if labels are too few. Each has its held-out
        `macro_f1`, which is None where that of `scores` is.
        `unfit` names either that did not suit the texts, and `mix` is what the labels were reweighted to.
    unseen_terms
        How many of the model's terms are in no training text.
    """

    @property
    def teaching(self) -> Mapping[str, Any]:
        teaching = self.model.training.teaching
        if self.scores is None or self.scores.macro_f1 is not None:
            return teaching
        return teaching | {"tried": [attempt | {"macro_f1": None} for attempt in teaching["tried"]]}

    @property
    def unseen_terms(self) -> int:
        return int((self.model.term_texts_ == 0).sum())

    def _document(self) -> Mapping[str, Any]:
        return {**super()._document(), "teaching": self.teaching, "unseen_terms": self.unseen_terms}


@dataclass(frozen=True, repr=False)
class OrderedSummary(Result, view="ordered_model"):
    """A model of ordered labels that has just been trained, with its held-out scores.

    Attributes
    ----------
    model
        The `Model`.
    scores
        As in `OrderedEvaluation`, from held-out texts. None if there are too few different texts.
    """

    model: Model
    scores: OrderedScores | None
    dataset: Dataset  # for a report to quote

    def _document(self) -> Mapping[str, Any]:
        scores = self.scores.to_dict() if self.scores else {"spearman": None, "mae": None}
        leading_terms = self.model.leading_terms(_LEADING_TERMS)
        return scores | _sizes(self.model) | {"scale": self.model.scale, "leading_terms": leading_terms}


def _sizes(model: Model) -> dict[str, int]:
    return {
        "n_terms": len(model.terms_),
        "n_weights": model.n_weights_,
        "texts": model.training.texts,
        "texts_fitted": model.training.texts_fitted,
    }


def summarise(data: TrainingSet, trained: Trained) -> TrainingSummary:
    """The summary of a model of classes or tags that was trained on this set."""
    model = trained.model
    summary = TeachingSummary if "tried" in model.training.teaching else TrainingSummary
    return summary(
        model, Performance.held_out(model), data.dataset, data.corpus, data.settings, trained.nested
    )
