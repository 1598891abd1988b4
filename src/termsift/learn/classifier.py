"""The classifier: texts and labels in, a short list of terms and weights out."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from termsift.core.cluster import is_collection
from termsift.learn.corpus import Corpus
from termsift.learn.estimator import ModelEstimator
from termsift.learn.partitions import read_partitions
from termsift.learn.settings import Settings
from termsift.learn.training import train


class TermClassifier(ModelEstimator):
    """Find the terms that matter in labelled text, and classify with them alone.

    Parameters
    ----------
    n_terms
        How many terms to keep. "auto" takes the fewest that cross-validate as well as any number does.
    selector
        "auto" for forward selection, the name of another method, or a scikit-learn selector.
    n_jobs
        Threads; -1 is one for each core. The model is the same with any number.
    random_state
        The seed that deals the folds.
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
    whole_words
        Leave out single Chinese characters that are not words.
    lexicon
        A strength for each word of a sentiment lexicon, so that words unseen in training count too.
    recall, precision
        A level for one class, such as {"negative": 0.9}. Its boundary is set there on held-out scores.
    assess
        Also score the whole procedure by nested cross-validation, as `termsift train` does, and record the
        result in `model_.training`. It takes about twice as long and changes no weight.

    Attributes
    ----------
    model_, classes_, terms_

    Examples
    --------
    >>> texts = ["good", "not good", "bad", "not bad"] * 10
    >>> classifier = TermClassifier().fit(texts, ["yes", "no", "no", "yes"] * 10)
    >>> classifier.predict(["Not bad", "NOT GOOD"]).tolist()
    ['yes', 'no']
    """

    def __init__(
        self,
        n_terms: int | Literal["auto"] = "auto",
        selector: Any = "auto",
        n_jobs: int | None = -1,
        random_state: Any = 0,
        *,
        learner: str = "svm",
        split: str = "units",
        dictionary: Iterable[str] | None = None,
        stop_words: Iterable[str] | None = None,
        ban: Iterable[str] | None = None,
        keep: Iterable[str] | None = None,
        whole_words: bool = False,
        lexicon: Mapping[str, float] | None = None,
        recall: Mapping[Any, float] | None = None,
        precision: Mapping[Any, float] | None = None,
        assess: bool = False,
    ) -> None:
        self.n_terms = n_terms
        self.selector = selector
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.learner = learner
        self.split = split
        self.dictionary = dictionary
        self.stop_words = stop_words
        self.ban = ban
        self.keep = keep
        self.whole_words = whole_words
        self.lexicon = lexicon
        self.recall = recall
        self.precision = precision
        self.assess = assess

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a column of texts, or a Dask collection. Rows with no label or no text are left out."""
        settings = Settings(**self.get_params(deep=False))
        read = read_partitions if is_collection(X) else Corpus.build
        self.model_ = train(read(X, y, sample_weight, settings), settings).model
        return self
