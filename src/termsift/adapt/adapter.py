"""The estimator that carries a classifier to a new domain."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, Literal, Self

from termsift.adapt.adapting import Recipe, adapt
from termsift.adapt.bayes import BayesOptions
from termsift.adapt.target import Target
from termsift.core.errors import TermsiftError
from termsift.learn.corpus import Corpus
from termsift.learn.estimator import ModelEstimator
from termsift.learn.rows import content_keys
from termsift.learn.settings import SETTING_NAMES, Settings
from termsift.text.inputs import as_texts


class DomainAdapter(ModelEstimator):
    """Learn a classifier for a new domain from its unlabelled texts and the labelled texts of another.

    Parameters
    ----------
    method
        "self-training", or "adapted-bayes" for the method of Tan and Cheng.
    class_mix
        Each label's share of the target, such as {"good": 0.8, "bad": 0.2}. Shares that are left out are
        estimated, from `y_target` if there is one.
    n_terms, n_jobs, random_state, split, dictionary, stop_words, ban, keep, whole_words
        As for `TermClassifier`.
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
    model_, classes_, terms_
    changes_
        The class mix that was assumed, and the general, learnt, dropped and flipped terms.

    Examples
    --------
    >>> hotels = [f"{word} room {n}" for n in range(20) for word in ("good", "bad")]
    >>> laptops = [f"{words} laptop {n}" for n in range(20) for words in ("good, fast", "bad, slow")]
    >>> adapter = DomainAdapter().fit(hotels, ["yes", "no"] * 20, X_target=laptops)
    >>> adapter.predict(["so fast", "so slow"]).tolist()
    ['yes', 'no']
    """

    def __init__(
        self,
        method: str = "self-training",
        class_mix: Mapping[Any, float] | None = None,
        n_terms: int | Literal["auto"] = "auto",
        n_jobs: int | None = -1,
        random_state: Any = 0,
        *,
        selector: Any = "auto",
        learner: str = "svm",
        split: str = "units",
        dictionary: Iterable[str] | None = None,
        stop_words: Iterable[str] | None = None,
        ban: Iterable[str] | None = None,
        keep: Iterable[str] | None = None,
        whole_words: bool = False,
        new_classes: Iterable[Any] | None = None,
        general_terms: int | Iterable[str] = 200,
        soft_labels: bool = False,
        hold_mix: bool = True,
        alpha: float = 0.0001,
        beta: float = 1.0,
        delta: float = 0.2,
    ) -> None:
        self.method = method
        self.class_mix = class_mix
        self.n_terms = n_terms
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.selector = selector
        self.learner = learner
        self.split = split
        self.dictionary = dictionary
        self.stop_words = stop_words
        self.ban = ban
        self.keep = keep
        self.whole_words = whole_words
        self.new_classes = new_classes
        self.general_terms = general_terms
        self.soft_labels = soft_labels
        self.hold_mix = hold_mix
        self.alpha = alpha
        self.beta = beta
        self.delta = delta

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_target: Any = None, y_target: Any = None
    ) -> Self:
        """Learn from the source's texts and labels, and the target's texts.

        `y_target` has a label, or None, for each target text. A label that `y` lacks becomes a new class.
        """
        if X_target is None:
            raise TermsiftError(
                "Adapting needs the new domain's texts: fit(texts, labels, X_target=new_texts)."
            )
        given = self.get_params(deep=False)
        settings = Settings(**{name: given[name] for name in SETTING_NAMES if name in given})
        bayes = BayesOptions(**{field.name: given[field.name] for field in fields(BayesOptions)})
        recipe = Recipe(self.method, self.class_mix, settings, bayes)

        texts = as_texts(X)
        source = Corpus.build(texts, y, sample_weight, settings)
        text_of = dict(zip(content_keys(texts).tolist(), texts, strict=True))
        target = Target.build(X_target, y_target, source.classes, self.new_classes)
        source_texts = [text_of[key] for key in source.rows.keys.tolist()]
        self.model_, self.changes_ = adapt(source, source_texts, target, recipe)
        return self
