"""The review of a model that has just been trained, for which each fold is fitted again."""

from dataclasses import replace

from termsift.diagnostics.held_out import HeldOutPredictor, fit_each_split
from termsift.evaluation.review import Review, gather_evidence, quote_outcomes
from termsift.evaluation.training_summary import TrainingSummary
from termsift.model.model import Model
from termsift.training.fitting.sizes import Sizes, sizes_to_try
from termsift.training.validation.folds import FoldPlan


def review_training(summary: TrainingSummary) -> Review:
    """The review of a model that has just been trained, with the held-out prediction of each row."""
    model, dataset, settings = summary.model, summary.dataset.for_several_passes(), summary.settings
    review = Review.of(model)
    evidence, _ = gather_evidence(review, dataset)
    if summary.nested is None or summary.scores is None:
        return replace(review, evidence=evidence)
    corpus = summary.corpus
    plan = FoldPlan.usual(corpus, settings.random_state)
    fits = fit_each_split(corpus, settings, plan, _sizes_like(model, sizes_to_try(corpus, settings)))
    predictor = HeldOutPredictor(corpus, settings, plan, [summary.nested], fits)
    outcomes = quote_outcomes(model, dataset, predictor, summary.scores, None)
    return replace(review, evidence=replace(evidence, outcomes=outcomes))


def _sizes_like(model: Model, tried: Sizes) -> Sizes:
    """The one size that is about the model's."""
    size = model.n_weights_ if tried.count_weights else len(model.terms_)
    return replace(tried, counts=[min(max(size, 1), tried.counts[-1])] if tried.counts else ())
