"""The classifiers that termsift is measured against. Each is built the way its users would build it."""

import re
import tempfile
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks.common import Split

# A Han character, a run of other letters or digits, or any other visible character.
_UNIT = r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+|\S"


def ngram_vectorizer(beginnings: bool = False) -> TfidfVectorizer:
    """Log-tf-idf on units and pairs seen twice or more, and if asked on the beginnings of words too."""
    vectorizer = TfidfVectorizer(token_pattern=_UNIT, ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    if not beginnings:
        return vectorizer
    ngrams = vectorizer.build_analyzer()

    def with_beginnings(text: str) -> list[str]:
        terms = ngrams(text)
        return terms + [
            f"{word[:n]}*" for word in filter(str.isalpha, terms) for n in (3, 4, 5, 7) if len(word) >= n
        ]

    return TfidfVectorizer(analyzer=with_beginnings, min_df=2, sublinear_tf=True)


def ngram_svm(k: int | None = None, beginnings: bool = False) -> Pipeline:
    """Those features, cut to `k` by chi2 if asked, and a class-balanced SVM."""
    vectorizer = ngram_vectorizer(beginnings)
    selection = [] if k is None else [SelectKBest(chi2, k=k)]
    return make_pipeline(vectorizer, *selection, LinearSVC(class_weight="balanced", random_state=0))


def character_svm(tags: bool = False) -> Pipeline:
    """A class-balanced SVM on log-tf-idf of units, their pairs, and runs of 2 to 5 characters in a word."""
    units = TfidfVectorizer(token_pattern=_UNIT, ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    svm = LinearSVC(class_weight="balanced", random_state=0)
    return make_pipeline(make_union(units, characters), OneVsRestClassifier(svm) if tags else svm)


def ngram_options(chinese: bool) -> dict[str, Any]:
    """Character pairs for Chinese, word pairs for English."""
    return {"analyzer": "char" if chinese else "word", "ngram_range": (1, 2)}


def plain_svm(chinese: bool) -> Pipeline:
    return make_pipeline(TfidfVectorizer(**ngram_options(chinese)), LinearSVC(random_state=0))


def split_for_fasttext(texts: list[str]) -> list[str]:
    return [" ".join(re.findall(_UNIT, text.lower())) for text in texts]


class FastText:
    """25 epochs at rate 1.0 in 50 dimensions, on one thread."""

    def __init__(self, train: Split, word_ngrams: int) -> None:
        import fasttext

        self._classes = sorted(set(train.labels))
        lines = (
            f"__label__{self._classes.index(label)} {text}\n"
            for label, text in zip(train.labels, split_for_fasttext(train.texts), strict=True)
        )
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            path.write_text("".join(lines), encoding="utf-8")
            options = {"epoch": 25, "lr": 1.0, "dim": 50, "thread": 1, "verbose": 0}
            self.model = fasttext.train_supervised(str(path), wordNgrams=word_ngrams, **options)

    def predict(self, texts: list[str]) -> list[str]:
        labels, _ = self.model.predict(split_for_fasttext(texts))
        return [self._classes[int(label.removeprefix("__label__"))] for (label,) in labels]
