"""The estimator that carries a classifier to a new domain."""

from dataclasses import dataclass
from typing import Any, Self

from termsift.adaptation.settings import adapting_settings_like
from termsift.api.adapting import adapt
from termsift.api.estimator import SingleLabelEstimator
from termsift.api.inputs import as_model
from termsift.core.errors import TermsiftError
from termsift.training.parameters import AdaptingParameters


@dataclass(repr=False, eq=False)
class DomainAdapter(AdaptingParameters, SingleLabelEstimator):
    """Learn a classifier for a new domain from its unlabelled texts and the labelled texts of another.

    Parameters
    ----------
    method
        "self-training", or "adapted-bayes" for the method of Tan and Cheng.
    class_mix
        Each label's share of the target, such as {"good": 0.8, "bad": 0.2}. Shares that are left out are
        estimated, from `y_target` if there is one. Where the estimates disagree widely, `fit` raises an
        error that asks for the shares. With "estimate" it goes on.
    n_terms, n_weights, n_jobs, random_state
        As for `TermClassifier`.
    split, dictionary, stop_words, ban, keep, whole_words, beginnings
        As for `TermClassifier`.
    other, other_rate, overrides
        As for `TermClassifier`. The share that `other` may take is of the target's texts.
    recall, precision
        As for `TermClassifier`, but estimated on the target's texts from the model's own probabilities.
    teacher
        A sentence encoder for self-training to learn from, as for `TermClassifier`.
    selector, learner
        As for `TermClassifier`, in the model that self-training ends in. The learner is "svm" or "logistic".
    new_classes
        Labels in `y_target` that are classes of their own, though they look like misspellings.
    general_terms
        For adapted-bayes: how many general terms to find by FCE, or a list of them.
    soft_labels
        For adapted-bayes: count a target text in every class, by its probability.
    hold_mix
        For adapted-bayes: False gives the published form, which often collapses towards one class.
    alpha, beta, delta
        For adapted-bayes: FCE's two smoothing terms, and the share by which the source fades at each step.

    Attributes
    ----------
    model_, classes_, terms_, coef_, intercept_
    changes_
        The class distribution that was assumed, and the general, learnt, dropped and flipped terms.

    Examples
    --------
    >>> hotels = [f"{word} room {n}" for n in range(20) for word in ("good", "bad")]
    >>> laptops = [f"{words} laptop {n}" for n in range(20) for words in ("good, fast", "bad, slow")]
    >>> adapter = DomainAdapter().fit(hotels, ["yes", "no"] * 20, X_target=laptops)
    >>> adapter.predict(["so fast", "so slow"]).tolist()
    ['yes', 'no']
    """

    @classmethod
    def like(cls, model: Any, **changes: Any) -> Self:
        """An unfitted adapter with whichever of a model's settings apply, as in `TermClassifier.like`."""
        return cls(**adapting_settings_like(as_model(model), changes))

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, X_target: Any = None, y_target: Any = None
    ) -> Self:
        """Learn from the source's texts and labels, and the target's texts.

        `y_target` has a label, or None, for each text of `X_target`. One that `y` lacks becomes a new class.
        """
        if X_target is None:
            raise TermsiftError(
                "Adapting needs the new domain's texts: fit(texts, labels, X_target=new_texts)."
            )
        with self._explaining_renumbering(y):
            result = adapt(
                X, y, sample_weight, X_target=X_target, y_target=y_target, **self.get_params(deep=False)
            )
        self.model_, self.changes_ = result.model, result.changes
        return self
