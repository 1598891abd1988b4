"""What each class is about: the nouns that recur in the clauses which a model scores for it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from termsift.analysis.quotes import Excerpt, excerpt
from termsift.core import progress
from termsift.core.arrays import Label
from termsift.core.results import TableResult, columns_of
from termsift.data.dataset import Batch, Dataset, content_keys
from termsift.data.labels import LabelMatcher
from termsift.data.shortlist import Shortlist
from termsift.model.model import Model
from termsift.text.matching import Matcher
from termsift.text.nouns import clauses_of, nouns_in

# The classes share this many texts equally, and each text is read this far.
SAMPLE_TEXTS = 20_000
_TEXT_CHARACTERS = 2_000
_SCORES_AT_ONCE = 2_000_000
_MIN_TEXTS = 2
_QUOTES = 3
_QUOTE_BYTES = 150
# A clause shorter than this is seldom more than the subject and "bad".
_TELLING_BYTES = 21


@dataclass(frozen=True)
class Subject:
    word: str
    texts: int  # those with the word in a clause that is scored for the class
    quotes: list[Excerpt]


@dataclass(frozen=True)
class ClassSubjects:
    label: Label
    texts: int  # the different texts of the class that were read
    subjects: list[Subject]


@dataclass(frozen=True, repr=False)
class Subjects(TableResult, view="terms.show_subjects"):
    """What each class is about. As a table, it has a row for each subject.

    Attributes
    ----------
    classes
        Each class's `label`, number of `texts` read, and `subjects`, with their `word`, `texts` and `quotes`.
    """

    classes: list[ClassSubjects]

    def to_columns(self) -> Mapping[str, Any]:
        rows = [
            {
                "class": entry.label,
                "subject": subject.word,
                "texts": subject.texts,
                "quotes": "\n".join(map(str, subject.quotes)),
            }
            for entry in self.classes
            for subject in entry.subjects
        ]
        return columns_of(rows, ["class", "subject", "texts", "quotes"])

    def _document(self) -> Mapping[str, Any]:
        def subjects(entry: ClassSubjects) -> list[dict[str, Any]]:
            return [vars(subject) | {"quotes": list(map(str, subject.quotes))} for subject in entry.subjects]

        return {"classes": [vars(entry) | {"subjects": subjects(entry)} for entry in self.classes]}


class _Clause(NamedTuple):
    text: str
    source: int  # the text that it is from
    lead: float
    nouns: set[str]


def find_subjects(model: Model, dataset: Dataset, top: int = 20) -> Subjects:
    """A text belongs to the class of its label or, if the model has no such class, to the predicted one."""
    sample = dataset.total(partial(_sample, model), "Sampling").groups()
    progress.advance("Finding subjects", 0)
    sources = [(k, text) for k, texts in sample.items() for text in texts]
    pieces = [(at, clause) for at, (_, text) in enumerate(sources) for clause in clauses_of(text)]
    clauses = [clause for _, clause in pieces]
    classes = [sources[at][0] for at, _ in pieces]
    nouns = nouns_in(clauses, model.rules.dictionary)

    speaking: defaultdict[int, list[_Clause]] = defaultdict(list)
    for (at, clause), k, lead, found in zip(
        pieces, classes, _leads(model, clauses, classes), nouns, strict=True
    ):
        if lead > 0:
            speaking[k].append(_Clause(clause, at, lead, found))
    return Subjects(
        [
            ClassSubjects(label, len(sample.get(k, [])), _subjects(speaking[k], top))
            for k, label in enumerate(model.classes_.tolist())
        ]
    )


def _sample(model: Model, batches: Iterable[Batch]) -> Shortlist[str]:
    n_classes = len(model.classes_)
    sample, finder = Shortlist[str](SAMPLE_TEXTS // n_classes), LabelMatcher(model.classes_.tolist())
    for batch in batches:
        y = finder.number(batch.labels)
        unlabelled = np.flatnonzero((y < 0) | (y >= n_classes))
        y[unlabelled] = model.score_texts(batch.texts_at(unlabelled)).scores.argmax(axis=1)
        used = np.flatnonzero(batch.has_text)
        texts = [batch.texts[at][:_TEXT_CHARACTERS] for at in used.tolist()]
        sample.offer(y[used], np.zeros(len(used)), content_keys(texts), texts.__getitem__)
    return sample


def _leads(model: Model, clauses: list[str], classes: list[int]) -> list[float]:
    """How far each clause's class is ahead of all others; 0 if the clause holds no term."""
    leads, step = [], _SCORES_AT_ONCE // len(model.classes_)
    for start in range(0, len(clauses), step):
        scored = model.score_texts(clauses[start : start + step])
        scores, n_terms = scored.scores, scored.n_terms
        own = np.arange(len(scores)), classes[start : start + step]
        own_scores = scores[own]
        scores[own] = -np.inf
        leads += ((own_scores - scores.max(axis=1)) * (n_terms > 0)).tolist()
    return leads


def _subjects(clauses: list[_Clause], top: int) -> list[Subject]:
    holding: defaultdict[str, list[_Clause]] = defaultdict(list)
    for clause in clauses:
        for noun in clause.nouns:
            holding[noun].append(clause)
    texts = {noun: len({clause.source for clause in found}) for noun, found in holding.items()}
    chosen = sorted(
        (noun for noun in texts if texts[noun] >= _MIN_TEXTS), key=lambda noun: (-texts[noun], noun)
    )
    subjects, quoted = [], set[str]()
    for noun in chosen[:top]:
        best = _most_telling(holding[noun], quoted)
        quoted.add(best[0])
        subjects.append(Subject(noun, texts[noun], [_marked(noun, clause) for clause in best]))
    return subjects


def _most_telling(clauses: list[_Clause], quoted: set[str]) -> list[str]:
    """A few clauses from different texts, if possible not those `quoted` for another subject."""

    def merit(clause: _Clause) -> tuple[bool, bool, float]:
        fits = _TELLING_BYTES <= len(clause.text.encode(errors="replace")) <= _QUOTE_BYTES
        # A clause that speaks of other things too may owe its score to them.
        return clause.text not in quoted, fits, clause.lead / len(clause.nouns)

    best: dict[int, str] = {}
    for clause in sorted(clauses, key=merit, reverse=True):
        if len(best) < _QUOTES and clause.text not in best.values():
            best.setdefault(clause.source, clause.text)
    return list(best.values())


def _marked(noun: str, clause: str) -> Excerpt:
    places = Matcher([noun, f"{noun}s"]).locate(clause)
    return excerpt(clause, [(*span, 1.0) for spans in places.values() for span in spans], _QUOTE_BYTES)
