"""Read a few labels and many unlabelled texts, and guess a label for each of those."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label, Matrix
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_CLASSES
from termsift.core.wording import counted
from termsift.data.dataset import Dataset, content_keys
from termsift.data.labels import label_key, name_classes, number_labels
from termsift.data.sampling import Rows, Sample
from termsift.learn.corpus import Corpus, read_corpus
from termsift.learn.settings import Settings
from termsift.learn.vocabulary import Vocabulary, count_rows
from termsift.linear.metrics import macro_f1
from termsift.linear.svm import Svm
from termsift.teach.boundaries import tilted
from termsift.teach.domains import commonest_columns
from termsift.teach.encoder import MAX_ENCODED, Teacher
from termsift.teach.scorers import BayesScorer, Scorer, VectorScorer, fit_scaled, tf_idf
from termsift.teach.self_training import LABELLED_WEIGHT, QUICK, joint_scores, self_train
from termsift.teach.target import MIN_TARGET_TEXTS, sample_unlabelled, text_key

# More unlabelled texts than this teach little more, and the model is fitted on them once for each fold.
_MAX_UNLABELLED = 50_000
# The labels' class mix is smoothed by so many rows of each class.
_SMOOTHING = 2
# From standardised scores to the log-odds whose mean probabilities are held at that mix.
_SLOPE = 2.5


def read_labels(dataset: Dataset, settings: Settings, has_unlabelled: bool) -> Corpus:
    """The corpus of the labelled rows. With `has_unlabelled`, the user has given unlabelled texts too."""
    if has_unlabelled and settings.teacher is not None and (names := _class_names(dataset)):
        support = names.rows.support()
        return Corpus(names, Vocabulary(count_rows(names.texts, support, settings), support, settings))
    corpus = read_corpus(dataset, settings, warn_unlabelled=False)
    if (n_left_out := corpus.sample.n_unlabelled) and not has_unlabelled:
        is_many = n_left_out >= max(MIN_TARGET_TEXTS, corpus.n_texts / 2)
        progress.warn(
            f"Left out {counted(n_left_out, 'row')} with no label."
            + " To learn from those too, give the same texts as `X_unlabelled=`." * is_many
        )
    return corpus


def read_pool(dataset: Dataset, corpus: Corpus, settings: Settings) -> "Pool | None":
    """The dataset's texts, less those that the corpus has labels for. None if too few are left."""
    labelled = [*corpus.sample.texts, *corpus.outside_texts]
    most = _MAX_UNLABELLED if settings.teacher is None else MAX_ENCODED
    texts, known = sample_unlabelled(dataset, len(corpus.classes), most).texts, set(map(text_key, labelled))
    texts = [text for text in texts if text_key(text) not in known]
    if len(texts) < MIN_TARGET_TEXTS:
        if corpus.membership is not None and (~corpus.membership.any(axis=1)).sum() >= MIN_TARGET_TEXTS:
            raise TermsiftError(
                "With tags, an empty cell means that a text has no tag, and not that nobody has read it. "
                "Put the rows that are not tagged yet in a file of their own, for `X_unlabelled=`."
            )
        progress.warn(
            f"Without a label, {dataset.name} has only {counted(len(texts), 'different text')}. "
            f"It takes {MIN_TARGET_TEXTS} to learn from, so they are not used."
        )
        return None
    return Pool(corpus, texts, settings)


class Pool:
    """The rows of a labelled corpus and then some unlabelled texts, counted in one vocabulary.

    `seen` is always a mask over the labelled rows. The others, and unlabelled copies of them, play no part.
    """

    def __init__(self, labelled: Corpus, texts: list[str], settings: Settings) -> None:
        self.labelled, self.n_unlabelled, self._n_classes = labelled, len(texts), len(labelled.classes)
        self._texts, self._unlabelled = [*labelled.sample.texts, *texts], slice(len(labelled.y), None)
        self._keys = np.concatenate([labelled.rows.keys, content_keys(texts)])
        self._weights = np.pad(
            labelled.weights / np.median(labelled.weights), (0, len(texts)), constant_values=1
        )
        progress.advance("Counting terms", 0)
        support = np.pad(labelled.rows.support(), (0, len(texts)), constant_values=0.5)
        self.vocabulary = Vocabulary(count_rows(self._texts, support, settings), support, settings)
        everything = np.ones(len(support), bool)
        columns = commonest_columns(self.vocabulary, self.vocabulary.eligible(everything), self._n_classes)
        self._values = self.vocabulary.values(columns, everything).tocsr()

    def vectors(self, teacher: Teacher) -> VectorScorer:
        return VectorScorer.of(teacher, self._texts, self.labelled.y, self._n_classes)

    def score_of(self, vectors: VectorScorer) -> float:
        """The macro-F1 of the vectors alone on the labelled rows, each left out in turn. Not for tags."""
        labelled = self.labelled
        scores = vectors(*self._known(labelled.everything))[: len(labelled.y)]
        return macro_f1(labelled.y, scores.argmax(axis=1), labelled.score_weights)

    def guessed(self, seen: Array, vectors: VectorScorer | None) -> tuple[Corpus, Array]:
        """All the texts as one labelled corpus, and a mask of the rows to fit on."""
        groups = self.vocabulary.groups
        rows = np.concatenate([seen, ~np.isin(groups[self._unlabelled], groups[: len(seen)][~seen])])
        if self.labelled.membership is None:
            y, combinations = self._guess_classes(seen, rows, vectors), None
        else:
            tags = self._guess_tags(seen, vectors)
            _, firsts, y = np.unique(np.packbits(tags, 1), axis=0, return_index=True, return_inverse=True)
            combinations = tags[firsts]
        sample = replace(
            self.labelled.sample,
            rows=Rows(self._keys, y.ravel(), self._weights),
            texts=self._texts,
            combinations=combinations,
        )
        return Corpus(sample, self.vocabulary, None, self.labelled.outside_texts), rows

    def _guess_classes(self, seen: Array, rows: Array, vectors: VectorScorer | None) -> Array:
        y, known = self._known(seen)
        sizes = np.bincount(y, known, self._n_classes)
        mix = np.where(sizes > 0, sizes + _SMOOTHING, 1e-9)
        scorers: list[Scorer] = [self._bayes, *filter(None, [vectors])]
        starters = scorers if vectors else [*scorers, self._svm]

        def hold(scores: Array) -> Array:
            return tilted(_SLOPE * scores, mix / mix.sum(), rows[self._unlabelled])

        is_labelled = np.arange(len(y)) < len(seen)
        weights = np.where(is_labelled, LABELLED_WEIGHT * known, rows)
        first = joint_scores(starters, y, known, self._unlabelled)
        return self_train(scorers, y, weights, is_labelled, first, hold, QUICK)

    def _guess_tags(self, seen: Array, vectors: VectorScorer | None) -> Array:
        """Each tag against the rest: it goes to the highest scores, as often as the labels have it."""
        tags, known = self._known(seen)
        used = np.flatnonzero(known)
        coef, bias = Svm(tags[used], self._n_classes, known[used]).fit(self._tf_idf[used])
        views = [self._tf_idf @ coef + bias, *([vectors(tags, known)] if vectors else [])]
        scores = np.add.reduce(
            [view[self._unlabelled] / (view[self._unlabelled].std(axis=0) + 1e-9) for view in views]
        )
        quotas = np.rint(np.average(tags, axis=0, weights=known) * (len(scores) - 1)).astype(int)
        tags[self._unlabelled] = scores > np.sort(scores, axis=0)[-1 - quotas, np.arange(self._n_classes)]
        return tags

    def _known(self, seen: Array) -> tuple[Array, Array]:
        """Every row's class or tags, and its weight. Both are 0 where the row is unlabelled or not `seen`."""
        truth, rows = self.labelled.truth, np.flatnonzero(seen)
        y = np.zeros((len(self._keys), *truth.shape[1:]), truth.dtype)
        y[rows] = truth[rows]
        return y, self._weights * np.pad(seen, (0, self.n_unlabelled))

    def _svm(self, y: Array, weights: Array) -> Array:
        used = np.flatnonzero(weights)
        coef, bias = fit_scaled(self._values[used], y[used], self._n_classes, weights[used], sharpness=1)
        return self._values @ coef + bias

    @cached_property
    def _bayes(self) -> BayesScorer:
        return BayesScorer(self._values, self._n_classes)

    @cached_property
    def _tf_idf(self) -> Matrix:
        return tf_idf(self._values)


def _class_names(dataset: Dataset) -> Sample | None:
    """The rows, if there is about one for each class. Without a teacher that suggests a wrong column."""
    texts, labels = list[str](), list[Label]()
    for batch in [] if dataset.has_tags else dataset.batches():
        used = batch.has_text & (batch.row_weights > 0) & [label is not None for label in batch.labels]
        texts += compress(batch.texts, used)
        labels += compress(batch.labels, used)
        if len(texts) > MAX_CLASSES:
            return None
    if not 1 < len(texts) < 1.5 * len({label_key(str(label)) for label in labels}):
        return None
    names = name_classes(Counter(labels), dataset.merges_labels)
    classes, numbers = number_labels(list(names.values()))
    class_of = dict(zip(names, numbers.tolist(), strict=True))
    y = np.array([class_of[label] for label in labels])
    rows, sources = Rows.merge(content_keys(texts), y, np.ones(len(y)))
    return Sample(classes, class_of, rows, [texts[at] for at in sources], len(texts), is_whole=True)
