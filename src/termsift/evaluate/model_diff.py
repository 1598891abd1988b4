"""Compare two models: what they hold, how they answer some texts, and how well."""

import heapq
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult, columns_of
from termsift.core.wording import counted, first_few
from termsift.data.dataset import Batch, Dataset, Place
from termsift.data.labels import LabelMatcher, position_among
from termsift.data.provenance import Provenance
from termsift.data.tags import classes_in, listed_label
from termsift.evaluate.evaluation import Fairness, tags_in
from termsift.evaluate.model_changes import (
    ChangedTerm,
    ClassChange,
    SettingChange,
    SharedLabels,
    TermKind,
    class_changes,
    setting_changes,
    term_changes,
)
from termsift.evaluate.paired_scores import PairedScores, paired_scores
from termsift.model.answers import Contribution, Reason, Scored, leading_reasons, only_leading
from termsift.model.explaining import in_brief, reasons_from
from termsift.model.model import Model

_SHIFTS = 5
_NAMED_LABELS = 10
BIAS = "(bias)"

# An answer, as positions in `SharedLabels.labels`: one, or any number of tags.
Given = tuple[int, ...]
Decider = Literal["terms", "threshold", "override", "none of these"]
Side = Literal["old", "new"]


@dataclass(frozen=True)
class Shift:
    """What a term adds in each model to the log-odds of the new answer against the old one."""

    term: str
    old: float
    new: float


@dataclass(frozen=True)
class ChangedAnswer:
    """A text that the models answer differently. For tags, `label`, `old` and `new` are lists."""

    source: str
    row: int | str
    text: str
    label: Any  # None if it has none
    old: Any
    new: Any
    effect: str | None  # with a label: "fixed", "broken", "still wrong" or "still right"
    cause: str  # "terms", or what had the last word in one of the models
    shifts: list[Shift]  # the terms that moved it most, largest first
    decided_by: Decider  # the kind of cause
    decided_in: Side | None  # the model in which an override or "none of these" had the last word
    phrase: str | None  # the override's
    pieces: list[Reason]  # the few pieces of the text that moved it most, each with its change

    @property
    def reasons(self) -> str:
        """The cause, or the pieces and the bias with their changes, in a few words."""
        bias = [(BIAS, shift.new - shift.old) for shift in self.shifts if shift.term == BIAS]
        parts = [*leading_reasons(self.pieces).items(), *bias]
        moved = in_brief(sorted(parts, key=lambda part: -abs(part[1])))
        return moved if self.cause == "terms" else self.cause


@dataclass(frozen=True)
class Move:
    """How many texts went from one answer to another. A tag comes from None, or goes to it."""

    old: Label | None
    new: Label | None
    texts: int


@dataclass(frozen=True)
class AnswerChanges:
    """Of `texts` rows, `changed` get another answer."""

    texts: int
    changed: int
    moves: list[Move]  # the commonest first
    rows: list[ChangedAnswer]  # those that were broken first, and then those that the models are surest of


@dataclass(frozen=True, repr=False)
class Diff(TableResult, view="diff"):
    """What changed between two models. As a table it has the changed answers or, with no texts, the terms.

    Attributes
    ----------
    classes, terms, settings
        Those that differ, the largest change first.
    answers
        With texts: how many answers changed, from what to what, and the rows with the reasons for each.
    scores
        With labels: both models' scores, overall and for each class, and which changes are beyond noise.
    is_worse
        Whether some loss, overall or in a class, is significant and larger than the tolerance. Asking
        without labels is an error.
    """

    classes: list[ClassChange]
    terms: list[ChangedTerm]
    settings: list[SettingChange]
    gives_tags: bool
    answers: AnswerChanges | None = None
    scores: PairedScores | None = None

    @property
    def is_worse(self) -> bool:
        if self.scores is None:
            raise TermsiftError(
                "Telling whether the new model is worse takes texts with labels. "
                "In a file, choose their column with `label=`."
            )
        return self.scores.is_worse

    @property
    def term_kinds(self) -> dict[str, int]:
        """How many terms were added, removed, flipped and reweighted."""
        counts = Counter[str](term.kind for term in self.terms)
        return {kind: counts[kind] for kind in get_args(TermKind)}

    def to_columns(self) -> Mapping[str, Any]:
        if self.answers:
            rows = [vars(row) | {"reasons": row.reasons} for row in self.answers.rows]
            names = ["source", "row", "text", "label", "old", "new", "effect", "reasons"]
            return columns_of(
                rows, [name for name in names if self.scores or name not in ("label", "effect")]
            )
        leanings = {
            f"{side}_{part}": [getattr(getattr(term, side), part, None) for term in self.terms]
            for side in ("old", "new")
            for part in ("label", "weight")
        }
        return columns_of(list(map(vars, self.terms)), ["term", "kind", "size", "texts"]) | leanings

    def _document(self) -> Mapping[str, Any]:
        return {"is_worse": self.scores and self.is_worse, **super()._document()}


def diff_models(old: Model, new: Model, dataset: Dataset | None, top: int, tolerance: float) -> Diff:
    """What changed, with at most `top` changed rows. `tolerance` is in points."""
    own = class_changes(old, new), term_changes(old, new), setting_changes(old, new)
    if dataset is None:
        return Diff(*own, old.gives_tags or new.gives_tags)
    pair = _ModelPair(old, new, dataset)
    found = dataset.total(partial(pair.gather, top), "Comparing")
    if not found.cases:
        raise TermsiftError(f"{dataset.name} has no rows to compare the models on.")
    if (scores := pair.scores(found, tolerance)) and (names := dataset.background.language_models):
        scores = replace(scores, language_models=list(names))
    changed = sum(n for (_, before, after, _), n in found.cases.items() if before != after)
    rows = [pair.explained(row, is_scored=scores is not None) for row in found.rows]
    answers = AnswerChanges(found.cases.total(), changed, pair.moves(found), rows)
    return Diff(*own, pair.gives_tags, answers, scores)


class _ChangedRow(NamedTuple):
    """A changed answer, before its reasons are looked for."""

    rank: tuple[bool, float]  # whether it was broken, and the sum of the models' confidences
    place: Place
    text: str
    label: Any
    old: Given
    new: Given
    unjudged: frozenset[Label]


class _Cause(NamedTuple):
    decided_by: Decider
    side: Side | None = None
    phrase: str | None = None

    def __str__(self) -> str:
        return {
            "terms": "terms",
            "threshold": "a threshold",
            "override": f"the {self.side} model's override {self.phrase}",
            "none of these": f'"none of these" in the {self.side} model',
        }[self.decided_by]


# A row's label, as it has it, the two models' answers, and the tags that nobody judged for it.
_Case = tuple[Any, Given, Given, frozenset[Label]]
# The same as they are scored.
_Outcome = tuple[frozenset[int], ...]


@dataclass
class _Gathered:
    """What one pass gathers. That of a dataset's parts adds up to that of the whole."""

    top: int
    cases: Counter[_Case] = field(default_factory=Counter)
    # The hashes of each labelled case's texts.
    keys: defaultdict[_Case, "array[int]"] = field(default_factory=partial(defaultdict, partial(array, "Q")))
    rows: list[_ChangedRow] = field(default_factory=list)

    def __add__(self, other: "_Gathered") -> "_Gathered":
        self.cases.update(other.cases)
        for case, keys in other.keys.items():
            self.keys[case] += keys
        self.rows = heapq.nlargest(self.top, self.rows + other.rows, key=lambda row: row.rank)
        return self


class _ModelPair:
    """Two models, with their labels numbered alike and under the dataset's map."""

    def __init__(self, old: Model, new: Model, dataset: Dataset) -> None:
        self.models, self.shared = (old, new), SharedLabels(old, new, dataset.reading.get("map"))
        self.gives_tags = old.gives_tags or new.gives_tags
        self._matcher = LabelMatcher(self.shared.labels)
        before, after = (set(own.tolist()) for own in self.shared.positions)
        # Either model's name for "none of these" is scored as one answer, which fits any unknown label.
        others = [int(own[len(model.classes_)]) for model, own in self._sides() if model.other]
        self._other = others[-1] if others else None
        self._renamed = {k: others[-1] for k in others if k not in after}
        # If only one model has a tag, and no row has it, then the rows were labelled without that choice.
        self._unknown_tags = before ^ after if self.gives_tags else set()
        if self._unknown_tags:
            self._unknown_tags -= set(self._matcher.number(tags_in(dataset)).tolist())

    def gather(self, top: int, batches: Iterable[Batch]) -> _Gathered:
        total, matcher = _Gathered(top), LabelMatcher(self.shared.labels)
        for batch in batches:
            scored = [model.score_texts(batch.texts) for model in self.models]
            before, after = map(_given, scored, self.shared.positions)
            sureness = (scored[0].confidence + scored[1].confidence).tolist()
            unjudged = [one.unknown_tags for one in batch.provenance or [Provenance()] * len(batch)]
            cases = list(zip(batch.labels, before, after, unjudged, strict=True))
            found = _Gathered(top, Counter(cases))
            is_broken = {
                case: case[0] is not None and _effect(self._outcome(matcher, *case)) == "broken"
                for case in found.cases
                if case[1] != case[2]
            }
            found.rows = [
                _ChangedRow((is_broken[case], sureness[at]), batch.place(at), batch.texts[at], *case)
                for at, case in enumerate(cases)
                if case in is_broken
            ]
            if any(label is not None for label in batch.labels):
                for case, key in zip(cases, batch.keys.tolist(), strict=True):
                    if case[0] is not None:
                        found.keys[case].append(key)
            total += found
        return total

    def scores(self, found: _Gathered, tolerance: float) -> PairedScores | None:
        """Both models' scores. None if the rows have no label that either model knows."""
        matcher, n_known = self._matcher, len(self.shared.labels)
        # Sorting makes the spelling of an unknown label the same however the rows were split.
        given = matcher.number(
            sorted({one for label, *_ in found.keys for one in classes_in(label)}, key=str)
        )
        strangers = first_few(list(map(repr, matcher.labels[n_known:])), _NAMED_LABELS)
        if not (given < n_known).any():
            if strangers:
                progress.warn(
                    f"None of the labels ({strangers}) is a class of either model, so nothing is scored. "
                    "In a file, choose the column with `label=`, or translate the labels with `map=`."
                )
            return None
        if strangers:
            fate = 'are taken as "none of these"' if self._other is not None else "count as errors"
            progress.warn(f"These labels are classes of neither model, so their rows {fate}: {strangers}.")
        if n_unlabelled := found.cases.total() - sum(map(len, found.keys.values())):
            progress.warn(f"Left {counted(n_unlabelled, 'row')} with no label out of the scores.")
        all_keys = np.concatenate(list(found.keys.values()))
        for name, model in zip(("old", "new"), self.models, strict=True):
            if (fairness := Fairness.of(model, all_keys)).source == "seen":
                progress.warn(
                    f"The {name} model was trained on {fairness.in_words} of these texts, which flatters it. "
                    "Compare the models on texts that neither was trained on."
                )

        outcomes: defaultdict[_Outcome, array[int]] = defaultdict(partial(array, "Q"))
        for case in sorted(found.keys, key=str):
            outcomes[self._outcome(matcher, *case)] += found.keys[case]
        texts, rows = np.transpose([(len(np.unique(keys)), len(keys)) for keys in outcomes.values()])
        # Labels that stand for "none of these" have no scores of their own.
        labels = matcher.labels if self._other is None else self.shared.labels
        y, old, new = (_indicators(side, len(labels)) for side in zip(*outcomes, strict=True))
        return paired_scores(y, old, new, texts, rows, labels, tolerance)

    def moves(self, found: _Gathered) -> list[Move]:
        labels, counts = self.shared.labels, Counter[tuple[Any, Any]]()
        for (_, before, after, _), n in found.cases.items():
            gone, come = (
                [labels[k] for k in one if k not in other]
                for one, other in ((before, after), (after, before))
            )
            if self.gives_tags:
                counts.update(
                    dict.fromkeys([*((tag, None) for tag in gone), *((None, tag) for tag in come)], n)
                )
            elif gone:
                counts[gone[0], come[0]] += n
        return [
            Move(*move, n) for move, n in sorted(counts.items(), key=lambda item: (-item[1], str(item[0])))
        ]

    def explained(self, row: _ChangedRow, is_scored: bool) -> ChangedAnswer:
        effect = label = None
        if is_scored and row.label is not None:
            label = listed_label(row.label)
            effect = _effect(self._outcome(self._matcher, row.label, row.old, row.new, row.unjudged))
        come, gone = set(row.new) - set(row.old), set(row.old) - set(row.new)
        before, after = (_pulls(model, own.tolist(), row.text, come, gone) for model, own in self._sides())
        shifts = [Shift(term, before.get(term, 0.0), after.get(term, 0.0)) for term in after | before]
        shifts = [shift for shift in shifts if abs(shift.new - shift.old) > 1e-9]
        shifts.sort(key=lambda shift: -abs(shift.new - shift.old))
        labels = self.shared.labels
        old, new = (
            [labels[k] for k in given] if self.gives_tags else labels[given[0]]
            for given in (row.old, row.new)
        )
        cause = self._last_word(row.text, come, gone) or _Cause("terms" if shifts else "threshold")
        source, _, number = row.place
        return ChangedAnswer(
            source,
            number,
            row.text,
            label,
            old,
            new,
            effect,
            str(cause),
            shifts[:_SHIFTS],
            *cause,
            self._pieces(row.text, shifts),
        )

    def _pieces(self, text: str, shifts: list[Shift]) -> list[Reason]:
        """The shifts of both models' terms as pieces of the text: those that matter, largest first."""
        spans = {
            model.terms_[term]: found
            for model in self.models
            for term, found in model.matcher.locate(text).items()
        }
        terms = [
            Contribution(one.term, one.new - one.old, spans[one.term]) for one in shifts if one.term != BIAS
        ]
        return only_leading(reasons_from(text, terms, self.models[1].rules))

    def _sides(self) -> Iterable[tuple[Model, Array]]:
        return zip(self.models, self.shared.positions, strict=True)

    def _outcome(
        self, matcher: LabelMatcher, label: Any, old: Given, new: Given, unjudged: frozenset[Label]
    ) -> _Outcome:
        true = matcher.number(classes_in(label)).tolist()
        positions = {position_among(self.shared.labels, tag) for tag in unjudged}
        left_out = self._unknown_tags | (positions - set(true))
        if self._other is not None:
            true = [k if k < len(self.shared.labels) else self._other for k in true]
        return tuple(
            frozenset(self._renamed.get(k, k) for k in given if k not in left_out)
            for given in (true, old, new)
        )

    def _last_word(self, text: str, come: set[int], gone: set[int]) -> _Cause | None:
        """What decided a label that came or went, if it was not the terms."""
        sides: list[tuple[Side, int, set[int]]] = [("new", 1, come), ("old", 0, gone)]
        for side, at, changed in sides:
            model, own = self.models[at], self.shared.positions[at]
            if not (model.overrides or model.other):
                continue
            why = model.explain(text)
            if why.override:
                labels = [one.label for one in model.overrides if one.phrase == why.override.phrase]
                if changed.intersection(own[np.isin(model.labels_, labels)].tolist()):
                    return _Cause("override", side, why.override.phrase)
            elif why.decided_by == "none of these":
                return _Cause("none of these", side)
        return None


def _indicators(members: tuple[frozenset[int], ...], n_labels: int) -> Any:
    """Whether each set holds each label, as a sparse array of shape (n_sets, n_labels)."""
    columns, ends = np.fromiter(chain(*members), int), np.cumsum([0, *map(len, members)])
    return sparse.csr_array((np.ones(len(columns), bool), columns, ends), (len(members), n_labels))


def _effect(outcome: _Outcome) -> str:
    true, old, new = outcome
    if old == true:
        return "still right" if new == true else "broken"
    return "fixed" if new == true else "still wrong"


def _given(scored: Scored, positions: Array) -> list[Given]:
    if scored.predicted.ndim == 1:
        return list(zip(positions[scored.predicted].tolist(), strict=True))
    tags = positions[scored.predicted.nonzero()[1]].tolist()
    ends = scored.predicted.sum(axis=1).cumsum().tolist()
    return [tuple(sorted(set(tags[start:end]))) for start, end in pairwise([0, *ends])]


def _pulls(model: Model, positions: list[int], text: str, come: set[int], gone: set[int]) -> dict[str, float]:
    """What each term, and the bias, adds for the labels that came and against those that went.

    A label that is no class of this model counts as the mean of its classes, and a merged one as the
    mean of its parts.
    """
    classes, signs = positions[: len(model.classes_)], np.zeros(len(model.classes_))
    for labels, sign in ((come, 1), (gone, -1)):
        for k in labels.intersection(classes):
            signs[np.equal(classes, k)] = sign / classes.count(k)
    if not model.gives_tags:
        signs -= signs.mean()
    terms, amounts, start = model.score_parts(text)
    return dict(zip(terms, (amounts @ signs).tolist(), strict=True)) | {BIAS: float(start @ signs)}
