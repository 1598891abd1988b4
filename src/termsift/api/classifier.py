"""The classifier: texts and labels in, a short list of terms and weights out."""

from dataclasses import dataclass
from typing import Any, Self

from termsift.api.estimator import SingleLabelEstimator
from termsift.api.inputs import as_model, has_own_tags
from termsift.api.training import train
from termsift.core.errors import TermsiftError
from termsift.training.parameters import TrainingParameters
from termsift.training.settings import settings_like


@dataclass(repr=False, eq=False)
class TermClassifier(TrainingParameters, SingleLabelEstimator):
    """A text classifier that selects the terms that matter, and learns a weight for each.

    Parameters
    ----------
    n_terms
        How many terms to keep. "auto" chooses the size of the model by cross-validation.
    n_weights
        The most weights that the model may have, a lexicon's included. With `n_terms`, both limits hold.
    selector
        "auto" for forward selection, the name of another method, or a scikit-learn selector.
    n_jobs
        How many threads to use, or -1 for every core. The model is the same with any number.
    random_state
        The random seed for cross-validation.
    learner
        "svm", "logistic" or "naive-bayes".
    split
        "units" for raw text, "words" to segment Chinese, or "spaces" for text that is already split.
    dictionary
        Words that the segmenter must know, with `split="words"`.
    stop_words, ban
        Words that no term may contain.
    keep
        Terms that the model must have.
    teacher
        A sentence encoder to learn from: "auto", a name or folder for sentence-transformers, or any object
        with `encode(texts)`. Only training uses it, and the model is still a plain list of terms.
    whole_words
        Leave out single Chinese characters that are not words.
    beginnings
        Let the beginnings of words be terms, such as `refun*`. They cover inflections and many typos.
    lexicon
        A strength for each word of a sentiment lexicon, so that words unseen in training count too.
    recall, precision
        A level for one class, such as {"negative": 0.9}. Its threshold is set by an exact bound at 95% on
        held-out texts. If they are too few for that, a warning says so.
    max_error
        The largest share of all texts that may get a wrong answer, by the same bound. `predict` gives None
        for the texts that the model is too unsure of. `score` still counts their likeliest class.
    other
        The label for out-of-scope texts, which belong to no class. Rows with this label help, but are not
        needed. `predict_proba` has no column for it, so a scorer of probabilities, such as "neg_log_loss",
        must be given only rows of the classes.
    other_rate
        The share of in-scope texts that may be given `other`, as measured on held-out texts. By default it is
        0.05, plus the share that any examples of `other` would take as an ordinary class.
    overrides
        Phrases that decide a text's label whatever its terms say: a mapping from phrase to label, or a table
        of phrases, labels and optional exceptions. A phrase follows the text rules, and may end in `*`.
    assess
        Also score the whole procedure by nested cross-validation, as `termsift train` does, and record the
        result in `model_.training`. It takes about twice as long and changes no weight.

    Attributes
    ----------
    model_, classes_, terms_, coef_, intercept_

    Examples
    --------
    >>> texts = ["good", "not good", "bad", "not bad"] * 10
    >>> classifier = TermClassifier().fit(texts, ["yes", "no", "no", "yes"] * 10)
    >>> classifier.predict(["Not bad", "NOT GOOD"]).tolist()
    ['yes', 'no']
    """

    @classmethod
    def like(cls, model: Any, **changes: Any) -> Self:
        """A new classifier with a model's settings. Lists of words in `changes` add to the model's."""
        return cls(**settings_like(as_model(model), changes))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, X_unlabelled: Any = None) -> Self:
        """The classifier, fitted to columns of texts and labels or to a table. See `termsift.train`."""
        if has_own_tags(X, y):
            raise TermsiftError(f"{X.name} has tags, and this gives each text one class. Use TagClassifier.")
        settings = self.get_params(deep=False)
        with self._explaining_renumbering(y):
            self.model_ = train(X, y, sample_weight, X_unlabelled=X_unlabelled, **settings).model
        return self
