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
from termsift.select.contingency import ContingencyTable
from termsift.select.formulas import find_score
from termsift.select.ranking import EXCLUDED, best_first
from termsift.semisupervised.encoder import Teacher
from termsift.text.characters import is_punctuation
from termsift.text.terms.counting import count_terms
from termsift.text.terms.matching import Matcher
from termsift.text.words.nouns import has_function_word_at_edge
from termsift.training.settings import Settings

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
    counts, terms = _topic_terms(texts, settings)
    with_terms = np.flatnonzero(counts.getnnz(axis=1))
    if not len(with_terms):
        raise TermsiftError(
            f"No word occurs in two texts of {dataset.name}, so there are no themes. Check the texts."
        )
    counts = counts[with_terms]
    n_themes = n_themes or min(round(np.sqrt(len(with_terms)) / 2.5), _MOST_THEMES)
    if teacher:
        vectors = teacher.encode([texts[at] for at in with_terms])
        vectors -= vectors.mean(axis=0)
    else:
        vectors = TfidfTransformer(sublinear_tf=True).fit_transform(counts.astype(np.float32))
    clusters, distances = _clusters(vectors, max(n_themes, 1), settings.random_state)
    contingency = ContingencyTable.count(counts, clusters, clusters.max() + 1, np.ones(len(with_terms)))
    themes = []
    for k in np.argsort(-contingency.class_sizes, kind="stable").tolist():
        leading = _leading_terms(contingency, k, terms)
        if not leading:
            continue
        members = np.flatnonzero(clusters == k)
        nearest_first = with_terms[members[np.argsort(distances[members], kind="stable")]]
        typical_texts = [texts[at] for at in nearest_first[:_CANDIDATES]]
        quotes = _quotes(Matcher(leading, settings.rules), typical_texts)
        split = sample.split(with_terms[members])
        themes.append(Theme(leading, len(members), len(members) / len(texts), quotes, split))
    return Themes(len(texts), themes, sample.split(np.arange(len(texts))))


def _as_one_class(batch: Batch) -> tuple[Array, Array]:
    return np.arange(len(batch)), np.zeros(len(batch), int)


def _topic_terms(texts: list[str], settings: Settings) -> tuple[Matrix, list[str]]:
    """The whole words and phrases that are in two texts and could name a topic, with their CSR counts."""
    support = np.full(len(texts), 0.5)
    found = count_terms(texts, settings.rules, settings.shape, support, settings.n_jobs)
    columns = np.flatnonzero(
        found.usable(np.ones(len(texts), bool), support, singles=not settings.whole_words)
    )
    terms = found.spell(columns)
    is_usable = ~settings.rules_out(terms)
    is_usable &= np.array(
        [not is_punctuation(term) and not has_function_word_at_edge(term) for term in terms], bool
    )
    return found.counts[:, columns[is_usable]].tocsr(), [terms[at] for at in np.flatnonzero(is_usable)]


def _clusters(vectors: Matrix, n: int, seed: int) -> tuple[Array, Array]:
    """Each text's cluster, and its distance from that cluster's centre.

    This is k-means after latent semantic analysis, which brings together texts with related words.
    """
    left, sizes, _ = randomized_svd(vectors, _DIMENSIONS_PER_THEME * n, random_state=seed)
    reduced = normalize(left * sizes)
    n = min(n, len(np.unique(reduced.round(3), axis=0)))
    distances = KMeans(n, n_init=3, random_state=seed).fit_transform(reduced)
    return distances.argmin(axis=1), distances.min(axis=1)


def _leading_terms(contingency: ContingencyTable, k: int, terms: list[str]) -> list[str]:
    present = np.sort(contingency.present[k].indices)
    table = contingency.of_class(k, present)
    scores = find_score("chi2").formula(table)
    odds = contingency.class_sizes[k] / max(contingency.class_sizes.sum() - contingency.class_sizes[k], 1)
    best = best_first(np.where(table.association >= 0, scores, EXCLUDED), table.a, _CANDIDATES)
    ranked = (
        RankedTerm(terms[present[at]], float(scores[at]), table.a[at], table.b[at], odds) for at in best
    )
    return [row[0].term for row in fold_variants(ranked, _TERMS)]


def _quotes(matcher: Matcher, texts: list[str]) -> list[Excerpt]:
    """A few excerpts, from texts that contain the theme's terms, each with another set if possible."""
    counts = matcher.count(texts)[0]
    first: dict[tuple[int, ...], str] = {}
    for at in np.flatnonzero(counts.getnnz(axis=1)).tolist():
        first.setdefault(tuple(counts[at].indices), texts[at])
    chosen = list(dict.fromkeys([*first.values(), *texts]))[:_QUOTES]
    quotes = []
    for text in chosen:
        # The excerpt is centred on the highest-ranked term that the text contains.
        marks = [(*span, 1 / (1 + rank)) for rank, spans in matcher.locate(text).items() for span in spans]
        quotes.append(excerpt(text, marks, _QUOTE_BYTES))
    return quotes
