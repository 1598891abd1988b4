"""The themes of texts that have no labels: clusters of texts that share their words, or their meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from termsift.core import progress
from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult
from termsift.data.dataset import Batch, Dataset
from termsift.explore.breakdown import Split, split_columns, split_document, split_rows
from termsift.explore.grouping import group_rows
from termsift.explore.quotes import Excerpt, excerpt
from termsift.explore.text_sample import sample_texts
from termsift.explore.variants import RankedTerm, fold_variants
from termsift.learn.settings import Settings
from termsift.select.formulas import find_score
from termsift.select.ranking import EXCLUDED, best_first
from termsift.select.tally import Tally
from termsift.teach.encoder import Teacher
from termsift.text.characters import is_punctuation
from termsift.text.counting import count_terms
from termsift.text.matching import Matcher
from termsift.text.nouns import is_empty_word

_MOST_THEMES = 20
_DIMENSIONS_PER_THEME = 2
_TERMS = 6
_CANDIDATES = 60
_QUOTES = 3
_QUOTE_BYTES = 120


@dataclass(frozen=True)
class Theme:
    terms: list[str]  # those that set it apart most
    texts: int
    share: float
    quotes: list[Excerpt]  # of its most typical texts
    by: Split[int]


@dataclass(frozen=True, repr=False)
class Themes(TableResult, view="themes"):
    """What unlabelled texts are about. As a table, it has a row for each theme, or each theme and value.

    Attributes
    ----------
    texts
        The different texts that were read.
    themes
        The largest first, each with its `terms`, its number and `share` of the `texts`, and `quotes`.
    by
        For each splitting column, how many of the texts have each value.
    """

    texts: int
    themes: list[Theme]
    by: Split[int]

    def to_columns(self) -> Mapping[str, Any]:
        rows = [
            (values, [number, " · ".join(theme.terms), texts, "\n".join(map(str, theme.quotes))])
            for number, theme in enumerate(self.themes, 1)
            for values, texts in split_rows(theme.by, theme.texts)
        ]
        return split_columns(["theme", "terms", "texts", "quotes"], list(self.by), rows)

    def _document(self) -> Mapping[str, Any]:
        themes = [
            {"terms": one.terms, "texts": one.texts, "share": one.share, "quotes": list(map(str, one.quotes))}
            | split_document(one.by)
            for one in self.themes
        ]
        return {"texts": self.texts, "themes": themes} | split_document(self.by)


def find_themes(
    dataset: Dataset,
    settings: Settings,
    n_themes: int | None,
    by: Sequence[str] = (),
    day_first: bool | None = None,
    teacher: Teacher | None = None,
) -> Themes:
    """The themes of a sample. With `n_themes` None, there are more of them the more texts there are."""
    sample = sample_texts(dataset, _as_one_class, 1, group_rows(dataset, by, day_first=day_first))
    texts = sample.texts or [""]
    progress.advance("Finding themes", 0)
    counts, terms = _telling_terms(texts, settings)
    placed = np.flatnonzero(counts.getnnz(axis=1))
    if not len(placed):
        raise TermsiftError(
            f"No word occurs in two texts of {dataset.name}, so there are no themes. Check the texts."
        )
    counts = counts[placed]
    n_themes = n_themes or min(round(np.sqrt(len(placed)) / 2.5), _MOST_THEMES)
    if teacher:
        vectors = teacher.encode([texts[at] for at in placed])
        vectors -= vectors.mean(axis=0)
    else:
        vectors = TfidfTransformer(sublinear_tf=True).fit_transform(counts.astype(np.float32))
    clusters, distances = _clusters(vectors, max(n_themes, 1), settings.random_state)
    tally = Tally.count(counts, clusters, clusters.max() + 1, np.ones(len(placed)))
    themes = []
    for k in np.argsort(-tally.class_sizes, kind="stable").tolist():
        own, leading = np.flatnonzero(clusters == k), _leading_terms(tally, k, terms)
        if leading:
            typical = placed[own[np.argsort(distances[own], kind="stable")]]
            quotes = _quotes(Matcher(leading, settings.rules), [texts[at] for at in typical[:_CANDIDATES]])
            themes.append(Theme(leading, len(own), len(own) / len(texts), quotes, sample.split(placed[own])))
    return Themes(len(texts), themes, sample.split(np.arange(len(texts))))


def _as_one_class(batch: Batch) -> tuple[Array, Array]:
    return np.arange(len(batch)), np.zeros(len(batch), int)


def _telling_terms(texts: list[str], settings: Settings) -> tuple[Matrix, list[str]]:
    """The whole words and phrases that are in two texts and could name a topic, with their CSR counts."""
    support = np.full(len(texts), 0.5)
    found = count_terms(texts, settings.rules, settings.shape, support, settings.n_jobs)
    columns = np.flatnonzero(
        found.usable(np.ones(len(texts), bool), support, singles=not settings.whole_words)
    )
    terms = found.spell(columns)
    is_telling = ~settings.rules_out(terms)
    is_telling &= np.array([not is_punctuation(term) and not is_empty_word(term) for term in terms], bool)
    return found.counts[:, columns[is_telling]].tocsr(), [terms[at] for at in np.flatnonzero(is_telling)]


def _clusters(vectors: Matrix, n: int, seed: int) -> tuple[Array, Array]:
    """Each text's cluster, and its distance from that cluster's centre.

    The vectors are reduced first, which brings texts together that use different words for one thing.
    """
    left, sizes, _ = randomized_svd(vectors, _DIMENSIONS_PER_THEME * n, random_state=seed)
    reduced = normalize(left * sizes)
    n = min(n, len(np.unique(reduced.round(3), axis=0)))
    distances = KMeans(n, n_init=3, random_state=seed).fit_transform(reduced)
    return distances.argmin(axis=1), distances.min(axis=1)


def _leading_terms(tally: Tally, k: int, terms: list[str]) -> list[str]:
    held = np.sort(tally.present[k].indices)
    table = tally.of_class(k, held)
    scores = find_score("chi2").formula(table)
    odds = tally.class_sizes[k] / max(tally.class_sizes.sum() - tally.class_sizes[k], 1)
    best = best_first(np.where(table.association >= 0, scores, EXCLUDED), table.a, _CANDIDATES)
    ranked = (RankedTerm(terms[held[at]], float(scores[at]), table.a[at], table.b[at], odds) for at in best)
    return [row[0].term for row in fold_variants(ranked, _TERMS)]


def _quotes(matcher: Matcher, texts: list[str]) -> list[Excerpt]:
    """A few excerpts, from texts that hold the theme's terms, each with another set if possible."""
    counts = matcher.count(texts)[0]
    first: dict[tuple[int, ...], str] = {}
    for at in np.flatnonzero(counts.getnnz(axis=1)).tolist():
        first.setdefault(tuple(counts[at].indices), texts[at])
    chosen = list(dict.fromkeys([*first.values(), *texts]))[:_QUOTES]
    return [
        excerpt(
            text,
            [(*span, 1 / (1 + term)) for term, spans in matcher.locate(text).items() for span in spans],
            _QUOTE_BYTES,
        )
        for text in chosen
    ]
