"""What each class is about: the nouns in the clauses that favour it, and what is said of them."""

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
from termsift.text.terms.matching import Matcher
from termsift.text.words.nouns import ClauseWords, NounMatcher, clauses_of, words_in

_SCORES_AT_ONCE = 2_000_000
_MIN_TEXTS = 2
_MOST_NOUNS = 5_000
# A clause with this margin, in log-odds, counts in full.
_FULL_MARGIN = 2
_REMARKS = 3
_QUOTES = 3
# A clause with under this share of the best one's margin may be praise that the model misjudges.
_QUOTED_MARGIN_SHARE = 0.5
_QUOTE_BYTES = 150
# A clause shorter than this is seldom more than the subject and "bad".
_MIN_QUOTE_BYTES = 21


@dataclass(frozen=True)
class Subject:
    word: str
    texts: int  # those with the word in a clause that favours the class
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
class Subjects(TableResult, view="subjects"):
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
        rows = []
        for entry in self.classes:
            for subject in entry.subjects:
                said = " · ".join(subject.said)
                quotes = "\n".join(map(str, subject.quotes))
                for values, texts in split_rows(subject.by, subject.texts):
                    rows.append((values, [entry.label, subject.word, texts, said, quotes]))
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
    """Uses of nouns in clauses that favour a label of their text. The arrays have shape (n_mentions,)."""

    clauses: list[str]  # all those of the texts
    clause: Array
    text: Array
    label: Array
    noun: Array
    margin: Array  # how strongly the clause favours the label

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
    """Learns the nouns of a sample, and tells which of them each label is about, and what is said of them.

    The sample's classes are positions in `Model.labels_`.
    """

    def __init__(self, model: Model, sample: TextSample) -> None:
        progress.advance("Finding subjects", 0)
        self.model = model
        self.texts, self.labels, self._split = sample.texts, sample.labels, sample.split
        clauses, sources = _split_clauses(self.texts)
        self.words = words_in(clauses, model.rules.dictionary)
        self._clauses_by_text = sparse.identity(len(self.texts), bool, "csr")[sources].T.tocsr()

        n_clauses = self.words.nouns.getnnz(axis=0)
        n_nouns = min((n_clauses >= _MIN_TEXTS).sum(), _MOST_NOUNS)
        common = np.argsort(-n_clauses, kind="stable")[:n_nouns]
        self.nouns = [self.words.spellings[noun] for noun in common.tolist()]
        self.matcher = NounMatcher(self.nouns, self.words)

        membership = sparse.identity(len(model.labels_), bool, "csr")[self.labels]
        mentions = self._mentions = _mentions(model, self.matcher, clauses, sources, membership)
        counted = _strongest_in_each_text(mentions, len(self.nouns))
        labels, nouns = mentions.label[counted], mentions.noun[counted]
        shape = len(model.labels_), len(self.nouns)
        self._counts = sparse.csr_matrix((np.ones(len(counted)), (labels, nouns)), shape)

        # A noun that most texts contain, such as "hotel" in reviews of hotels, says little of any class.
        share_of_texts = self.by_text(self.words.nouns[:, common]).getnnz(axis=0) / (len(self.texts) + 1)
        rarity = (1 - share_of_texts[nouns]) ** 3
        scores = mentions.margin[counted].clip(max=_FULL_MARGIN) * rarity
        self._noun_scores = sparse.csr_matrix((scores, (labels, nouns)), shape)

    def by_text(self, words: Matrix) -> Matrix:
        """One of the matrices of `words`, with a row for each text in place of each clause."""
        return self._clauses_by_text @ words

    def ranked(self, k: int) -> list[int]:
        """A label's recurring nouns, as positions in `nouns`: first those whose clauses speak most for it.

        A noun loses nothing by being a subject of another label too, as breakfast is of praise and blame.
        """
        nouns = np.flatnonzero(self._counts[k].toarray()[0] >= _MIN_TEXTS)
        return nouns[np.argsort(-self._noun_scores[k].toarray()[0, nouns], kind="stable")].tolist()

    def describe(self, k: int, nouns: Sequence[int]) -> list[Subject]:
        """These nouns as subjects of one label. No two start with the same quote, if that can be helped."""
        mentions, subjects, quoted = self._mentions, [], set[str]()
        of_label = np.flatnonzero(mentions.label == k)
        for noun in nouns:
            word = self.nouns[noun]
            own = of_label[mentions.noun[of_label] == noun]
            rows = np.unique(mentions.text[own])
            best = most_informative(mentions, own, quoted)
            quoted.update(best[:1])
            said = said_of(self.model, k, word, self.words, mentions.clause[own])
            subjects.append(Subject(word, len(rows), said, marked_clauses(word, best), self._split(rows)))
        return subjects


def _strongest_in_each_text(mentions: Mentions, n_nouns: int) -> Array:
    """The position of the mention with the largest margin, for each pair of a text and a noun."""
    strongest_first = np.argsort(-mentions.margin, kind="stable")
    pairs = mentions.text * n_nouns + mentions.noun
    _, first = np.unique(pairs[strongest_first], return_index=True)
    return strongest_first[first]


def said_of(model: Model, k: int, noun: str, words: ClauseWords, clauses: Array) -> list[str]:
    """The commonest remarks in these rows of `words` that themselves favour the label."""
    remarks, counts = np.unique(words.remarks[clauses].indices, return_counts=True)
    spelt = [words.spellings[at] for at in remarks[counts >= _MIN_TEXTS].tolist()]
    margins = _margins(model, spelt, np.arange(len(spelt)), np.full(len(spelt), k))
    scores = counts[counts >= _MIN_TEXTS] * margins.clip(max=1)
    order = np.argsort(-scores, kind="stable").tolist()
    return [spelt[at] for at in order if scores[at] > 0 and noun not in spelt[at]][:_REMARKS]


def find_mentions(model: Model, matcher: NounMatcher, texts: list[str], membership: Matrix) -> Mentions:
    """The mentions in some texts. `membership` is CSR, texts by `Model.labels_`."""
    return _mentions(model, matcher, *_split_clauses([text[:TEXT_CHARACTERS] for text in texts]), membership)


def most_informative(mentions: Mentions, own: Array, quoted: Collection[str] = ()) -> list[str]:
    """The clauses of a few of these mentions, from different texts, and if possible not those `quoted`."""
    own = own[mentions.margin[own] >= _QUOTED_MARGIN_SHARE * mentions.margin[own].max(initial=0)]
    ranked = []
    for at in own.tolist():
        clause = mentions.clauses[mentions.clause[at]]
        margin, source = float(mentions.margin[at]), int(mentions.text[at])
        has_good_size = _MIN_QUOTE_BYTES <= len(clause.encode(errors="replace")) <= _QUOTE_BYTES
        ranked.append((clause not in quoted, has_good_size, margin, clause, source))
    best: dict[int, str] = {}
    for *_, clause, source in sorted(ranked, reverse=True):
        if len(best) < _QUOTES and clause not in best.values():
            best.setdefault(source, clause)
    return list(best.values())


def marked_clauses(noun: str, clauses: Iterable[str]) -> list[Excerpt]:
    """An excerpt of each clause, with the noun marked."""
    matcher = Matcher([noun, f"{noun}s"])
    return [
        excerpt(clause, [(*span, 1.0) for span in chain(*matcher.locate(clause).values())], _QUOTE_BYTES)
        for clause in clauses
    ]


def scored_in_steps(model: Model, texts: list[str]) -> Iterator[Scored]:
    """The texts' scores, in steps where the classes are many, so that they take little memory."""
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
    predicted_rows, predicted_labels = membership_of(model, predicted).nonzero()
    return np.concatenate([rows[is_known], rest[predicted_rows]]), np.concatenate(
        [y[is_known], predicted_labels]
    )


def _split_clauses(texts: list[str]) -> tuple[list[str], Array]:
    """The clauses of the texts, and the text that each is from."""
    pieces = list(map(clauses_of, texts))
    return list(chain.from_iterable(pieces)), np.repeat(np.arange(len(texts)), list(map(len, pieces)))


def _mentions(
    model: Model, matcher: NounMatcher, clauses: list[str], sources: Array, membership: Matrix
) -> Mentions:
    nouns = matcher.find(clauses, model.n_jobs)
    with_noun = np.flatnonzero(np.diff(nouns.indptr))
    # Each of those clauses is paired with each label of its text.
    rows, labels = membership[sources[with_noun]].nonzero()
    margins = _margins(model, [clauses[clause] for clause in with_noun.tolist()], rows, labels)

    supports = margins > 0
    supporting = with_noun[rows[supports]]
    pair, noun = nouns[supporting].nonzero()
    clause = supporting[pair]
    label = labels[supports].astype(int)[pair]
    return Mentions(clauses, clause, sources[clause], label, noun, margins[supports][pair])


def _margins(model: Model, clauses: list[str], rows: Array, labels: Array) -> Array:
    """For pairs of a clause and a label, in order of clause: how much more it raises that than any other.

    It is measured from the priors, or nearly every clause would favour the commonest class. So it is 0
    for a clause with no term. A label that terms do not decide, such as "none of these", gets 1.
    """
    margins, start = np.ones(len(rows)), 0
    for scored in scored_in_steps(model, clauses):
        pairs = np.arange(*np.searchsorted(rows, [start, start + len(scored.scores)]))
        pairs = pairs[labels[pairs] < len(model.classes_)]
        at, own = rows[pairs] - start, labels[pairs]
        gains = scored.scores[at] - model.intercepts[0]
        margins[pairs] = gains[np.arange(len(at)), own]
        if model.gives_tags:
            is_given = scored.predicted[at, own]
        else:
            gains[np.arange(len(at)), own] = -np.inf
            margins[pairs] -= gains.max(axis=1)
            is_given = scored.predicted[at] == own
        margins[pairs[is_given & scored.is_overridden[at]]] = 1
        start += len(scored.scores)
    return margins
