"""Learn from a teacher with no unlabelled text, through its vectors for single words.

A text's vector is the weighted sum of its words' vectors. A linear fit on those therefore folds back into
weights for each word, also for common words that training never saw. The teacher's own vectors for the texts
lie in the same space, and are fitted beside the sums as a second, cleaner view of each text.
"""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix
from termsift.model.model import Model
from termsift.select.candidates import idf
from termsift.semisupervised.encoder import MAX_ENCODED
from termsift.semisupervised.scorers import spread, stratified_order, whitening
from termsift.text.characters import is_punctuation
from termsift.text.terms.matching import Matcher
from termsift.training.features.corpus import Corpus
from termsift.training.fitting.learner import Draft, Learner
from termsift.training.fitting.term_fit import TermFit, TermFitter, draft_of
from termsift.training.pipeline import choose_size
from termsift.training.settings import Settings
from termsift.training.training_set import Encoder, TrainingSet
from termsift.training.validation.held_out import HeldOut

# Of the training texts' own words, and again of the teacher's common ones.
_MAX_WORDS = 10_000
_MAX_CELLS = 10_000_000
# The teacher's words are of use if their script has this share of the training texts' letters.
_SCRIPT_SHARE = 0.2
_RIDGE = 3.0
# The second view helps where texts are few, and encoding them is slow.
_ENCODED_TEXTS = 3000
# With this many rows, the vectors and the terms have an equal say. It shifts as the root of the rows.
_EVEN_ROWS = 400
# The vectors give every word a weight for every class. This many for each class are kept, in bounds.
_WEIGHTS_FOR_A_CLASS = 400
_WEIGHTS = 3_000, 60_000
# In choosing those, a word that no row contains counts as if this many did.
_UNSEEN_TEXTS = 0.25


class WordVectors:
    """The words of a corpus and the teacher's common words, with their vectors."""

    def __init__(self, corpus: Corpus, teacher: Encoder, settings: Settings) -> None:
        self._corpus, self._settings = corpus, settings
        most = min(_MAX_WORDS, _MAX_CELLS // len(corpus.classes) // 2)
        own, common = _own_words(corpus, settings, most), _common_words(corpus, teacher, settings, most)
        self._words = sorted({*own, *common})
        self._is_common = np.isin(self._words, common)
        self._vectors = teacher.encode(self._words, "Encoding words")
        self._vectors -= self._vectors.sum(axis=0) / max(len(self._words), 1)
        counts, lengths = Matcher(self._words, settings.rules).count(corpus.sample.texts, settings.n_jobs)
        self._values = settings.weighting.scale_rows(settings.weighting.of_matrix(counts), lengths).tocsr()
        self._texts = np.rint(corpus.repeats @ (self._values != 0))
        self._encoded = np.sort(stratified_order(corpus.y)[:_ENCODED_TEXTS])
        self._text_vectors = teacher.encode(corpus.texts_at(self._encoded))

    def blend(self, model: Model, seen: Array) -> Model:
        """An uncalibrated model of the rows in the mask `seen`, averaged with a fit to their vectors."""
        corpus, rows = self._corpus, np.flatnonzero(seen)
        rows = np.sort(rows[stratified_order(corpus.y[rows])[:MAX_ENCODED]])
        texts, values = corpus.texts_at(rows), self._values[rows]
        by_terms, coef = model.score_texts(texts).scores, self._fit(values, rows)
        by_terms = by_terms if model.gives_tags else by_terms - by_terms.mean(axis=1, keepdims=True)
        say = 1 / (1 + np.sqrt(seen.sum() / _EVEN_ROWS))
        coef = _strongest(coef * (say * spread(by_terms) / spread(values @ coef)), values.getnnz(axis=0))

        words = np.flatnonzero(coef.getnnz(axis=1))
        terms = list(dict.fromkeys([*model.terms_, *(self._words[word] for word in words.tolist())]))
        position = {term: at for at, term in enumerate(terms)}
        places = np.array([position[self._words[word]] for word in words.tolist()], int)
        old, new = model.sparse_weights, coef[words].tocoo()
        cells = np.concatenate([old.terms, places[new.row]]), np.concatenate([old.classes, new.col])
        weights = sparse.csr_matrix(
            (np.concatenate([(1 - say) * old.values, new.data]), cells), (len(terms), old.n_classes)
        )
        term_texts = np.pad(model.term_texts_, (0, len(terms) - len(model.terms_)))
        term_texts[places] = np.maximum(term_texts[places], self._texts[words])
        # Each class's mean score stays where the terms had it.
        bias = (1 - say) * model.bias_ + say * by_terms.mean(axis=0) - np.ravel(values.mean(axis=0) @ coef)
        blended = model.replace(terms=terms, weights=weights, bias=bias, term_texts=term_texts)
        return blended if self._settings.chooses_size else _cut(blended.canonical(), model, self._settings)

    def _fit(self, values: Matrix, rows: Array) -> Array:
        """Ridge regression on the rows' vectors, as weights for the words, shape (n_words, n_classes)."""
        corpus, texts = self._corpus, values.getnnz(axis=0)
        scales = idf(texts, len(rows)) * (self._is_common | (texts > 0))
        words = self._vectors * scales.astype(np.float32)[:, None]
        weights = corpus.weights[rows]
        if corpus.membership is None:
            y = corpus.y[rows]
            weights = weights / np.sqrt(np.bincount(y, weights)[y])
            targets = y[:, None] == np.arange(len(corpus.classes))
        else:
            targets = corpus.membership[rows]
        targets = np.sqrt(weights).astype(np.float32)[:, None] * targets
        _, encoded, places = np.intersect1d(rows, self._encoded, return_indices=True)
        vectors = np.vstack(
            [_centred(values @ words, weights), _centred(self._text_vectors[places], weights[encoded])]
        )
        axes = whitening(vectors, _RIDGE)
        return words @ (axes @ (axes.T @ (vectors.T @ np.vstack([targets, targets[encoded]]))))


@dataclass(frozen=True)
class WordVectorLearner(Learner):
    """A learner whose every fit is blended with one on the words' vectors."""

    words: WordVectors = field(kw_only=True)

    @staticmethod
    def of(data: TrainingSet) -> "WordVectorLearner":
        assert data.teacher
        corpus, settings = data.corpus, data.settings
        size = choose_size(corpus, settings)
        words = WordVectors(corpus, data.teacher, settings)
        return WordVectorLearner(corpus, settings, size, data.with_class_names, words=words)

    def predict_hidden(self, is_hidden: Array) -> tuple[HeldOut, list[TermFit]]:
        model = self._blended(~is_hidden).model
        return HeldOut.of_model(model, self.corpus, np.flatnonzero(is_hidden)), []

    def draft(self, step: int, terms_from: TermFit | None = None) -> Draft:
        return self._blended(self.corpus.everything)

    def _blended(self, is_seen: Array) -> Draft:
        corpus, is_used = self.training_rows(is_seen)
        (fit,) = TermFitter(corpus, is_used, self.settings).fits(self.sizes)
        by_terms = draft_of(corpus, self.settings, fit, is_used).canonical()
        return Draft(self.words.blend(by_terms, is_seen), corpus)


def _centred(vectors: Array, weights: Array) -> Array:
    """The vectors less their weighted mean, scaled by the roots of the weights to a mean square of 1."""
    vectors = np.sqrt(weights)[:, None] * (vectors - np.average(vectors, axis=0, weights=weights))
    return (vectors / (np.sqrt(np.mean(vectors**2)) or 1)).astype(np.float32)


def _own_words(corpus: Corpus, settings: Settings, most: int) -> list[str]:
    """The commonest of the corpus's terms that are whole, and have no space in them."""
    vocabulary = corpus.vocabulary.without_beginnings()
    columns = vocabulary.eligible(corpus.everything)
    texts = np.diff(vocabulary.frequencies.indptr)[columns]
    terms = vocabulary.spell(columns[np.argsort(-texts, kind="stable")[: 10 * most]])
    return [term for term in terms if " " not in term and not is_punctuation(term)][:most]


def _common_words(corpus: Corpus, teacher: Encoder, settings: Settings, most: int) -> list[str]:
    letters = Counter(filter(str.isalpha, "".join(text[:100] for text in corpus.sample.texts[:1000])))
    scripts = Counter[str]()
    for letter, count in letters.items():
        scripts[_script(letter)] += count
    used = {script for script, count in scripts.items() if count >= _SCRIPT_SHARE * scripts.total()}
    words = [word for word in teacher.common_words if _script(word[0]) in used][:most]
    words = settings.rules.as_terms(words, segment=True)
    return list(compress(words, ~settings.rules_out(words)))


def _script(letter: str) -> str:
    """The letter's script, such as "LATIN" or "CJK"."""
    return unicodedata.name(letter, "").partition(" ")[0]


def _strongest(coef: Array, texts: Array) -> Matrix:
    """As CSR, the weights that would move most scores, given how many `texts` hold each word."""
    saliency = coef**2 * (texts + _UNSEEN_TEXTS).astype(np.float32)[:, None]
    n_weights = int(np.clip(_WEIGHTS_FOR_A_CLASS * coef.shape[1], *_WEIGHTS))
    least = np.partition(saliency.ravel(), -n_weights)[-n_weights] if saliency.size > n_weights else 0
    return sparse.csr_matrix(coef * (saliency >= least))


def _cut(blended: Model, own: Model, settings: Settings) -> Model:
    """The most influential terms of the blend that the settings have room for, with all those to keep."""
    strength = np.where(np.isin(blended.terms_, settings.keep), np.inf, blended.influence().strength)
    kept = np.argsort(-strength, kind="stable")
    if settings.n_terms != "auto":
        kept = kept[: max(settings.n_terms, len(own.terms_))]
    if settings.n_weights != "auto":
        sizes = np.bincount(blended.sparse_weights.terms, minlength=len(strength))
        kept = kept[sizes[kept].cumsum() <= settings.n_weights]
    return blended.replace(
        terms=[blended.terms_[term] for term in kept],
        weights=blended.sparse_weights.rows(kept),
        term_texts=blended.term_texts_[kept],
    )
