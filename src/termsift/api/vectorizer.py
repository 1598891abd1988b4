"""Texts to sparse term counts, for scikit-learn pipelines."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from termsift.api.estimator import TextEstimator
from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError, check_count
from termsift.core.threads import map_threads
from termsift.text.inputs import as_texts, as_words
from termsift.text.rules import TextRules
from termsift.text.terms.counting import BEGINNINGS, TermShape, count_terms
from termsift.text.terms.matching import Matcher, contains_any


class TermVectorizer(TransformerMixin, TextEstimator, auto_wrap_output_keys=None):  # type: ignore[misc, call-arg]
    """Count the terms of Chinese, English or mixed texts.

    Parameters
    ----------
    min_texts
        Keep only terms that are in at least this many texts.
    max_characters, max_words
        The longest term, in characters of a script without spaces, and in words.
    readable
        Keep a Chinese term of several characters only if it is mostly used as one word or two.
    join_punctuation
        Let punctuation be part of longer terms. Otherwise each mark is a term by itself.
    beginnings
        Also count the beginnings of words, such as `refun*`.
    split, dictionary, stop_words, n_jobs
        As in `TermClassifier`.

    Examples
    --------
    >>> vectorizer = TermVectorizer()
    >>> vectorizer.fit_transform(["服务差", "Not bad, not bad"]).toarray()
    array([[0, 0, 0, 0, 1, 1, 1, 1, 1],
           [1, 2, 2, 2, 0, 0, 0, 0, 0]], dtype=int32)
    >>> vectorizer.get_feature_names_out().tolist()
    [',', 'bad', 'not', 'not bad', '务', '差', '服', '服务', '服务差']
    """

    terms_: list[str]
    matcher_: Matcher

    def __init__(
        self,
        *,
        min_texts: int = 1,
        max_characters: int = 4,
        max_words: int = 2,
        readable: bool = True,
        join_punctuation: bool = False,
        beginnings: bool = False,
        split: str = "units",
        dictionary: Any = None,
        stop_words: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.min_texts = min_texts
        self.max_characters = max_characters
        self.max_words = max_words
        self.readable = readable
        self.join_punctuation = join_punctuation
        self.beginnings = beginnings
        self.split = split
        self.dictionary = dictionary
        self.stop_words = stop_words
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the terms."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        """Learn the terms, and return their counts as a CSR matrix, texts by terms."""
        counts, spell = self._count(X)
        # Making strings holds the GIL and transposing does not, so the two overlap well.
        jobs: list[Callable[[], Any]] = [counts.tocsr, spell]
        matrix, self.terms_ = map_threads(lambda job: job(), jobs, self.n_jobs)
        self.matcher_ = Matcher(self.terms_, self._rules())
        return matrix

    def transform(self, X: Any) -> Matrix:
        """The counts of the learnt terms as a CSR matrix, texts by terms."""
        check_is_fitted(self)
        return self.matcher_.count(as_texts(X), self.n_jobs)[0]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The terms, in the order of the columns. `input_features` is ignored."""
        check_is_fitted(self)
        return np.array(self.terms_, dtype=object)

    def set_output(self, *, transform: Any = None) -> Self:
        """Lets a pipeline be configured as a whole. The counts stay sparse whatever `transform` asks for."""
        return self

    def _rules(self) -> TextRules:
        return TextRules(self.split, tuple(as_words(self.dictionary)), bool(self.beginnings))

    def _count(self, X: Any) -> tuple[Matrix, Callable[[], list[str]]]:
        check_count("min_texts", self.min_texts)
        texts, rules = as_texts(X), self._rules()
        if self.beginnings and (self.join_punctuation or self.split == "spaces"):
            raise TermsiftError(
                'With `join_punctuation=True` or `split="spaces"`, a term may end in a star of its own. '
                "Set no `beginnings=`."
            )
        lengths = BEGINNINGS if self.beginnings else ()
        shape = TermShape(
            self.max_characters,
            self.max_words,
            self.readable,
            self.join_punctuation,
            lengths,
            with_identifiers=True,
        )
        found = count_terms(texts, rules, shape, np.full(len(texts), 1 / self.min_texts), self.n_jobs)

        everything = np.ones(len(texts))
        columns = np.flatnonzero(found.usable(everything, everything) if self.readable else found.sizes)
        if stop_words := rules.as_terms(as_words(self.stop_words)):
            columns = columns[~contains_any(found.spell(columns), stop_words, rules)]
        if not len(columns):
            raise TermsiftError("The texts contain no term. Are they empty, or is min_texts too high?")
        counts = found.counts if len(columns) == found.counts.shape[1] else found.counts[:, columns]
        return counts, partial(found.spell, columns)
