"""What each class is about: the nouns in the clauses that speak for it, and what is said of them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Label, Matrix
from termsift.core.results import TableResult
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import LabelMatcher
from termsift.explore.breakdown import Split, split_columns, split_document, split_rows
from termsift.explore.grouping import group_rows
from termsift.explore.quotes import Excerpt, excerpt, label_pairs
from termsift.explore.text_sample import TEXT_CHARACTERS, TextSample, sample_texts
from termsift.model.answers import Scored
from termsift.model.model import Model
from termsift.text.matching import Matcher
from termsift.text.nouns import NounMatcher, clauses_of, words_in

_SCORES_AT_ONCE = 2_000_000
_MIN_TEXTS = 2
_MOST_NOUNS = 5_000
# The name of a shop or a brand says where a text is from, more than what it is about.
_NAME_WEIGHT = 0.5
# A clause that leads by this much, in log-odds, counts in full.
_FULL_LEAD = 2
_REMARKS = 3
_QUOTES = 3
_QUOTE_BYTES = 150
# A clause shorter than this is seldom more than the subject and "bad".
_TELLING_BYTES = 21


@dataclass(frozen=True)
class Subject:
    word: str
    texts: int  # those with the word in a clause that speaks for the class
    said: list[str]  # the words that those clauses most often judge it with
    quotes: list[Excerpt]
    by: Split[int] = field(default_factory=dict)


@dataclass(frozen=True)
class ClassSubjects:
    label: Label
    texts: int  # the different texts of the class that were read
    subjects: list[Subject]
    n_subjects: int = 0  # all that recur, of which those are the first
    by: Split[int] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Subjects(TableResult, view="terms.show_subjects"):
    """What each class is about. As a table, it has a row for each subject, or for each subject and value.

    Attributes
    ----------
    classes
        Each class's `label`, number of `texts` read, and `subjects`. Those have their `word`, `texts`, what
        is `said` of them, and `quotes`.
    by
        The columns that split the counts.
    gives_tags
        Whether the classes are tags.
    """

    classes: list[ClassSubjects]
    by: list[str]
    gives_tags: bool

    def to_columns(self) -> Mapping[str, Any]:
        rows = [
            (values, [entry.label, subject.word, texts, " · ".join(subject.said), quotes])
            for entry in self.classes
            for subject in entry.subjects
            for quotes in ["\n".join(map(str, subject.quotes))]
            for values, texts in split_rows(subject.by, subject.texts)
        ]
        return split_columns(["class", "subject", "texts", "said", "quotes"], self.by, rows)

    def _document(self) -> Mapping[str, Any]:
        def described(subject: Subject) -> dict[str, Any]:
            quotes = list(map(str, subject.quotes))
            return {"word": subject.word, "texts": subject.texts, "said": subject.said, "quotes": quotes}

        classes = [
            {"label": entry.label, "texts": entry.texts}
            | split_document(entry.by)
            | {"subjects": [described(subject) | split_document(subject.by) for subject in entry.subjects]}
            for entry in self.classes
        ]
        return {"classes": classes}


class Mentions(NamedTuple):
    """Uses of nouns in clauses that speak for a label of their text. The arrays have shape (n_mentions,)."""

    clauses: list[str]  # all those of the texts
    clause: Array
    text: Array
    label: Array
    noun: Array
    lead: Array  # how strongly the clause speaks for the label, shared among its nouns

    def by_text(self, n_texts: int, n_labels: int, n_nouns: int) -> Matrix:
        """A CSR matrix with 1 where a text has a mention, in the column `label * n_nouns + noun`."""
        cells = self.text, self.label * n_nouns + self.noun
        return sparse.csr_matrix((np.ones(len(self.text), bool), cells), (n_texts, n_labels * n_nouns))


def find_subjects(
    model: Model, dataset: Dataset, top: int = 20, by: Sequence[str] = (), day_first: bool | None = None
) -> Subjects:
    """Each class's first `top` subjects. A text with no label that the model knows goes by its prediction."""
    groupings = group_rows(dataset, by, day_first=day_first)
    sample = sample_texts(dataset, partial(_labelled_or_predicted, model), len(model.labels_), groupings)
    reader, classes = SubjectReader(model, sample), []
    for k, label in enumerate(model.labels_.tolist()):
        own = np.flatnonzero(sample.labels == k)
        if k < len(model.classes_) or len(own):
            ranked = reader.ranked(k)
            subjects = reader.describe(k, ranked[:top])
            classes.append(ClassSubjects(label, len(own), subjects, len(ranked), sample.split(own)))
    return Subjects(classes, [grouping.column for grouping in groupings], model.gives_tags)


class SubjectReader:
    """Learns the nouns of a sample, and tells which of them set each label apart, and what is said of them.

    The sample's classes are positions in `Model.labels_`.
    """

    def __init__(self, model: Model, sample: TextSample) -> None:
        progress.advance("Finding subjects", 0)
        self.model, self.texts, self.labels, self._split = model, sample.texts, sample.labels, sample.split
        clauses, self.sources = _cut(self.texts)
        self.words = words_in(clauses, model.rules.dictionary)
        uses = Counter(chain.from_iterable(self.words.nouns))
        common = sorted((noun for noun in uses if uses[noun] >= _MIN_TEXTS), key=lambda n: (-uses[n], n))
        self.nouns = common[:_MOST_NOUNS]
        self.matcher = NounMatcher(self.nouns, self.words)

        membership = sparse.identity(len(model.labels_), bool, "csr")[self.labels]
        self._mentions = mentions = _mentions(model, self.matcher, clauses, self.sources, membership)
        self._places: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for at, pair in enumerate(zip(mentions.label.tolist(), mentions.noun.tolist(), strict=True)):
            self._places[pair].append(at)
        n_nouns, self._sizes = len(self.nouns), np.bincount(self.labels, minlength=len(model.labels_))
        # A text counts once for a noun, by its strongest mention.
        order = np.argsort(-mentions.lead, kind="stable")
        first = order[np.unique((mentions.text * n_nouns + mentions.noun)[order], return_index=True)[1]]
        cells, shape = (mentions.label[first], mentions.noun[first]), (len(self._sizes), n_nouns)
        self._counts = sparse.csr_matrix((np.ones(len(first)), cells), shape)
        self._strengths = sparse.csr_matrix((mentions.lead[first].clip(max=_FULL_LEAD), cells), shape)
        self._totals = np.bincount(mentions.noun[first], mentions.lead[first].clip(max=_FULL_LEAD), n_nouns)
        # What most texts name, as reviews of hotels name the hotel, is the setting and no subject.
        holding = Counter(noun for nouns in self.words_of_texts(self.words.nouns) for noun in nouns)
        self._weights = np.array(
            [
                (1 - holding[noun] / (len(self.texts) + 1)) ** 2
                * (_NAME_WEIGHT if noun in self.words.names else 1)
                for noun in self.nouns
            ]
        )
        self._remarks = _Remarks(model, self.words.remarks)

    def words_of_texts(self, of_clauses: list[set[str]]) -> list[set[str]]:
        """Some of `words`, gathered by text."""
        gathered: list[set[str]] = [set() for _ in self.texts]
        for source, words in zip(self.sources.tolist(), of_clauses, strict=True):
            gathered[source] |= words
        return gathered

    def ranked(self, k: int) -> list[int]:
        """A label's recurring nouns. Those come first that are common in it and not in the others."""
        cells = slice(*self._counts.indptr[k : k + 2])
        nouns, texts, inside = (
            self._counts.indices[cells],
            self._counts.data[cells],
            self._strengths.data[cells],
        )
        own = inside / max(self._sizes[k], 1)
        other = (self._totals[nouns] - inside + 1) / (len(self.texts) - self._sizes[k] + 1)
        order = np.lexsort((nouns, -(inside**0.7) * (own / (own + other)) ** 2 * self._weights[nouns]))
        return nouns[order][texts[order] >= _MIN_TEXTS].tolist()

    def describe(self, k: int, nouns: Sequence[int]) -> list[Subject]:
        """These nouns as subjects of one label. No two lead with the same quote, if that can be helped."""
        mentions, subjects, quoted = self._mentions, [], set[str]()
        for noun in nouns:
            own, word = np.array(self._places.get((k, noun), []), int), self.nouns[noun]
            said = self._remarks.of(k, word, mentions.clause[own].tolist())
            is_typical = [not self.words.remarks[at].isdisjoint(said) for at in mentions.clause[own].tolist()]
            best = most_telling(mentions, own, quoted, is_typical)
            quoted.update(best[:1])
            rows = np.unique(mentions.text[own])
            quotes = marked_clauses(word, best)
            subjects.append(Subject(word, len(rows), said, quotes, self._split(rows)))
        return subjects


class _Remarks:
    """Chooses what is said of a subject: the words of its clauses that themselves speak for the label."""

    def __init__(self, model: Model, remarks: list[set[str]]) -> None:
        self._model, self._remarks = model, remarks
        self._uses = Counter(chain.from_iterable(remarks))

    def of(self, k: int, noun: str, clauses: list[int]) -> list[str]:
        counts = Counter(chain.from_iterable(self._remarks[at] for at in clauses))
        words = sorted(word for word, n in counts.items() if n >= _MIN_TEXTS and noun not in word)
        leads = _leads(self._model, words, np.arange(len(words)), np.full(len(words), k))
        # A word that is said of everything counts for less than one that is said of this subject alone.
        merits = {
            word: counts[word] * (counts[word] / self._uses[word]) ** 0.25 * min(lead, 1)
            for word, lead in zip(words, leads.tolist(), strict=True)
            if lead > 0
        }
        return sorted(merits, key=lambda word: -merits[word])[:_REMARKS]


def find_mentions(model: Model, matcher: NounMatcher, texts: list[str], membership: Matrix) -> Mentions:
    """`membership` is CSR, texts by `Model.labels_`."""
    return _mentions(model, matcher, *_cut([text[:TEXT_CHARACTERS] for text in texts]), membership)


def most_telling(
    mentions: Mentions, own: Array, quoted: Collection[str] = (), is_typical: Sequence[bool] | None = None
) -> list[str]:
    """The clauses of a few of these mentions, from different texts, and if possible not those `quoted`."""
    ranked = [
        (clause not in quoted, _TELLING_BYTES <= size <= _QUOTE_BYTES, typical, lead, clause, source)
        for at, source, lead, typical in zip(
            mentions.clause[own].tolist(),
            mentions.text[own].tolist(),
            mentions.lead[own].tolist(),
            is_typical or [True] * len(own),
            strict=True,
        )
        for clause in [mentions.clauses[at]]
        for size in [len(clause.encode(errors="replace"))]
    ]
    best: dict[int, str] = {}
    for *_, clause, source in sorted(ranked, reverse=True):
        if len(best) < _QUOTES and clause not in best.values():
            best.setdefault(source, clause)
    return list(best.values())


def marked_clauses(noun: str, clauses: Iterable[str]) -> list[Excerpt]:
    matcher = Matcher([noun, f"{noun}s"])
    return [
        excerpt(clause, [(*span, 1.0) for span in chain(*matcher.locate(clause).values())], _QUOTE_BYTES)
        for clause in clauses
    ]


def scored_in_steps(model: Model, texts: list[str]) -> Iterator[Scored]:
    """A few texts at a time where the classes are many, so that their scores take little memory."""
    step = _SCORES_AT_ONCE // len(model.classes_)
    return (model.score_texts(texts[start : start + step]) for start in range(0, len(texts) or 1, step))


def membership_of(model: Model, predicted: Array) -> Matrix:
    """`Scored.predicted` as a CSR matrix, texts by `Model.labels_`."""
    if model.gives_tags:
        return sparse.csr_matrix(predicted)
    return sparse.identity(len(model.labels_), bool, "csr")[predicted]


def _labelled_or_predicted(model: Model, batch: Batch) -> tuple[Array, Array]:
    """Pairs of a row and a position in `Model.labels_`."""
    rows, y = label_pairs(LabelMatcher(model.labels_.tolist()), batch)
    is_known = y < len(model.labels_)
    # An empty set of tags is an answer too.
    rest = np.setdiff1d(np.flatnonzero([labels != () for labels in batch.labels]), rows[is_known])
    predicted = np.concatenate([scored.predicted for scored in scored_in_steps(model, batch.texts_at(rest))])
    guessed, guesses = membership_of(model, predicted).nonzero()
    return np.concatenate([rows[is_known], rest[guessed]]), np.concatenate([y[is_known], guesses])


def _cut(texts: list[str]) -> tuple[list[str], Array]:
    """The clauses of the texts, and the text that each is from."""
    pieces = list(map(clauses_of, texts))
    return list(chain.from_iterable(pieces)), np.repeat(np.arange(len(texts)), list(map(len, pieces)))


def _mentions(
    model: Model, matcher: NounMatcher, clauses: list[str], sources: Array, membership: Matrix
) -> Mentions:
    nouns = matcher.find(clauses, model.n_jobs)
    n_nouns = np.diff(nouns.indptr)
    holding = np.flatnonzero(n_nouns)
    at, labels = membership[sources[holding]].nonzero()
    leads = _leads(model, [clauses[clause] for clause in holding.tolist()], at, labels)
    speaking, labels, leads = holding[at[leads > 0]], labels[leads > 0].astype(int), leads[leads > 0]
    pair, noun = nouns[speaking].nonzero()
    clause = speaking[pair]
    return Mentions(clauses, clause, sources[clause], labels[pair], noun, leads[pair] / n_nouns[clause])


def _leads(model: Model, clauses: list[str], rows: Array, labels: Array) -> Array:
    """For pairs of a clause and a label, in order of clause: how much more it raises that than any other.

    It is measured from the priors, or nearly every clause would speak for the commonest class. So it is 0
    for a clause with no term. A label that terms do not decide, such as "none of these", gets 1.
    """
    leads, start = np.ones(len(rows)), 0
    for scored in scored_in_steps(model, clauses):
        pairs = np.arange(*np.searchsorted(rows, [start, start + len(scored.scores)]))
        pairs = pairs[labels[pairs] < len(model.classes_)]
        at, own = rows[pairs] - start, labels[pairs]
        gains = scored.scores[at] - model.intercepts[0]
        leads[pairs] = gains[np.arange(len(at)), own]
        if model.gives_tags:
            is_given = scored.predicted[at, own]
        else:
            gains[np.arange(len(at)), own] = -np.inf
            leads[pairs] -= gains.max(axis=1)
            is_given = scored.predicted[at] == own
        leads[pairs[is_given & scored.is_overridden[at]]] = 1
        start += len(scored.scores)
    return leads
