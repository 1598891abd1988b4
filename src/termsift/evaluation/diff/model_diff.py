"""Compare two models: what they hold, how they answer some texts, and how well."""

import heapq
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import chain, pairwise
from operator import add
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult, columns_of
from termsift.core.wording import counted, first_few
from termsift.data.dataset import Batch, Dataset, Place
from termsift.data.labels import LabelMatcher
from termsift.data.tags import listed_label
from termsift.evaluation.abstention import Abstention, AbstentionCounts, answered_by
from termsift.evaluation.answer_key import AnswerKey, Truth, absent_tags
from termsift.evaluation.diff.model_changes import (
    ChangedTerm,
    ClassChange,
    SettingChange,
    SharedLabels,
    class_changes,
    count_kinds,
    setting_changes,
    term_changes,
    term_columns,
)
from termsift.evaluation.diff.paired_scores import PairedScores, paired_scores
from termsift.evaluation.exposure import TrainingOverlap
from termsift.model.answers import Contribution, Reason, leading_reasons, only_leading
from termsift.model.explain.columns import in_brief
from termsift.model.explain.records import reasons_from
from termsift.model.model import Model

_SHIFTS = 5
_NAMED_LABELS = 10
BIAS = "(bias)"

# Some labels, as positions in `SharedLabels.labels`: one, or any number of tags.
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
    """A text that the models answer differently. For tags, `label`, `old` and `new` are lists.

    `old` or `new` is None where that model leaves the text unanswered.
    """

    source: str
    row: int | str
    text: str
    label: Any  # None if it has none
    old: Any
    new: Any
    effect: str | None  # with a label and two answers: "fixed", "broken", "still wrong" or "still right"
    cause: str  # "terms", or what had the last word in one of the models
    shifts: list[Shift]  # the terms that moved it most, largest first
    decided_by: Decider  # the kind of cause
    decided_in: Side | None  # the model in which an override or "none of these" had the last word
    phrase: str | None  # the override's
    pieces: list[Reason]  # the few pieces of the text that moved it most, each with its change

    @property
    def reasons(self) -> str:
        """The cause, or the pieces and the bias with their changes, in a few words."""
        return _in_brief(self.pieces, self.shifts) if self.cause == "terms" else self.cause


@dataclass(frozen=True)
class Move:
    """How many texts went from one answer to another. None is no answer, or the lack of a tag."""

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
    abstention
        If either model has a `max_error`: for "old" and "new", the shares of all texts that it `answered`,
        and that are an `error`. `scores` count the likeliest answer for every text.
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
    abstention: dict[Side, Abstention] | None = None

    @property
    def is_worse(self) -> bool:
        if self.scores is None:
            raise needs_labels()
        return self.scores.is_worse

    @property
    def term_kinds(self) -> dict[str, int]:
        """How many terms were added, removed, flipped and reweighted."""
        return count_kinds(self.terms)

    def to_columns(self) -> Mapping[str, Any]:
        if self.answers:
            rows = [vars(row) | {"reasons": row.reasons} for row in self.answers.rows]
            names = ["source", "row", "text", "label", "old", "new", "effect", "reasons"]
            return columns_of(
                rows, [name for name in names if self.scores or name not in ("label", "effect")]
            )
        return term_columns(self.terms)

    def _document(self) -> Mapping[str, Any]:
        return {"is_worse": self.scores and self.is_worse, **super()._document()}


def diff_models(old: Model, new: Model, dataset: Dataset | None, top: int, tolerance: float) -> Diff:
    """What changed, with at most `top` changed rows. `tolerance` is in points."""
    own = class_changes(old, new), term_changes(old, new), setting_changes(old, new)
    if dataset is None:
        return Diff(*own, old.gives_tags or new.gives_tags)
    pair = _ModelPair(old, new, dataset)
    found = dataset.total(partial(pair.gather, top), "Comparing")
    if not found.answers:
        raise TermsiftError(f"{dataset.name} has no rows to compare the models on.")
    if (scores := pair.scores(found, tolerance)) and (names := dataset.background.language_models):
        scores = replace(scores, language_models=list(names))
    changed = sum(n for (before, after), n in found.answers.items() if before != after)
    rows = [pair.explained(row, is_scored=scores is not None) for row in found.rows]
    answers = AnswerChanges(found.answers.total(), changed, pair.moves(found), rows)
    return Diff(*own, pair.gives_tags, answers, scores, pair.abstention(found, is_scored=scores is not None))


def needs_labels() -> TermsiftError:
    return TermsiftError(
        "Telling whether the new model is worse takes texts with labels. "
        "In a file, choose their column with `label=`."
    )


def warn_of_overlap(old: Model, new: Model, keys: Array) -> None:
    """Warn if either model was trained on the texts that have these hashes."""
    for name, model in (("old", old), ("new", new)):
        if (overlap := TrainingOverlap.of(model, keys)).source == "seen":
            progress.warn(
                f"The {name} model was trained on {overlap.in_words} of these texts, which flatters it. "
                "Compare the models on texts that neither was trained on."
            )


class _ChangedRow(NamedTuple):
    """A changed answer, before its reasons are looked for."""

    rank: tuple[bool, float]  # whether it was broken, and the sum of the models' confidences
    place: Place
    text: str
    label: Any
    old: Given | None
    new: Given | None
    effect: str | None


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


# A row's own labels, and the two models' likeliest answers as they are scored.
_Outcome = tuple[tuple[Label, ...], Given, Given]
# By whether the old model was right, and whether the new one is.
_EFFECTS = {
    (True, True): "still right",
    (True, False): "broken",
    (False, True): "fixed",
    (False, False): "still wrong",
}


@dataclass
class _Totals:
    """What one pass counts. The totals of a dataset's parts add up to those of the whole."""

    top: int
    answers: Counter[tuple[Given | None, Given | None]] = field(default_factory=Counter)
    # The hashes of the texts that have each outcome.
    keys: defaultdict[_Outcome, "array[int]"] = field(
        default_factory=partial(defaultdict, partial(array, "Q"))
    )
    rows: list[_ChangedRow] = field(default_factory=list)
    unknown_labels: set[Label] = field(default_factory=set)
    has_known_label: bool = False
    abstention: list[AbstentionCounts] = field(default_factory=list)  # for each model, once there are rows

    def __add__(self, other: "_Totals") -> "_Totals":
        self.answers.update(other.answers)
        for outcome, keys in other.keys.items():
            self.keys[outcome] += keys
        self.rows = heapq.nlargest(self.top, self.rows + other.rows, key=lambda row: row.rank)
        self.unknown_labels |= other.unknown_labels
        self.has_known_label |= other.has_known_label
        sums = list(map(add, self.abstention, other.abstention))
        self.abstention = sums or self.abstention or other.abstention
        return self


class _Marked(NamedTuple):
    """One model's answers for a batch."""

    answers: list[Given | None]  # for every row; None where it is left unanswered
    confidence: Array
    scored_as: list[Given]  # for the labelled rows, as is `is_right`
    is_right: Array
    abstention: AbstentionCounts


class _ModelPair:
    """Two models, with their labels numbered alike and under the dataset's map."""

    def __init__(self, old: Model, new: Model, dataset: Dataset) -> None:
        self.models, self.shared = (old, new), SharedLabels(old, new, dataset.reading.get("map"))
        self.gives_tags = old.gives_tags or new.gives_tags
        labels = self.shared.labels
        before, after = (set(own.tolist()) for own in self.shared.positions)
        # Either model's name for "none of these" is scored as one answer, which fits any unknown label.
        others = [int(own[len(model.classes_)]) for model, own in self._sides() if model.other]
        self._scored_as = np.arange(len(labels))
        if others and others[0] not in after:
            self._scored_as[others[0]] = others[-1]
        # If only one model has a tag, and no row has it, then the rows were labelled without that choice.
        unoffered = absent_tags(labels, before ^ after if self.gives_tags else set(), dataset)
        self._key = AnswerKey(labels, self.gives_tags, others[-1] if others else None, unoffered)

    def gather(self, top: int, batches: Iterable[Batch]) -> _Totals:
        return reduce(add, (self._count_batch(top, batch) for batch in batches), _Totals(top))

    def scores(self, found: _Totals, tolerance: float) -> PairedScores | None:
        """Both models' scores. None if the rows have no label that either model knows."""
        matcher = LabelMatcher(self.shared.labels)
        matcher.number(sorted(found.unknown_labels, key=str))
        self._warn_of_labels(found, matcher.labels[len(self.shared.labels) :])
        if not found.has_known_label:
            return None
        warn_of_overlap(*self.models, np.concatenate(list(found.keys.values())))

        # Batches may spell one unknown label in two ways, so outcomes are merged by their positions.
        keys_of: defaultdict[tuple[Given, ...], array[int]] = defaultdict(partial(array, "Q"))
        for true, old, new in sorted(found.keys, key=str):
            positions = tuple(sorted(matcher.number(true).tolist()))
            keys_of[positions, old, new] += found.keys[true, old, new]
        texts = np.array([len(np.unique(keys)) for keys in keys_of.values()])
        rows = np.array([len(keys) for keys in keys_of.values()])
        # Labels that stand for "none of these" have no scores of their own.
        labels = matcher.labels if self._key.other is None else self.shared.labels
        y, before, after = (_indicators(side, len(labels)) for side in zip(*keys_of, strict=True))
        return paired_scores(y, before, after, texts, rows, labels, tolerance)

    def abstention(self, found: _Totals, is_scored: bool) -> dict[Side, Abstention] | None:
        """`Diff.abstention`."""
        if all(model.min_confidence is None for model in self.models):
            return None
        summaries = map(AbstentionCounts.summary, found.abstention, self.models)
        old, new = (one if is_scored else replace(one, error=None) for one in summaries)
        return {"old": old, "new": new}

    def moves(self, found: _Totals) -> list[Move]:
        labels, counts = self.shared.labels, Counter[tuple[Any, Any]]()
        for (before, after), n in found.answers.items():
            removed = [labels[k] for k in set(before or ()) - set(after or ())]
            added = [labels[k] for k in set(after or ()) - set(before or ())]
            if self.gives_tags:
                counts.update({(tag, None): n for tag in removed} | {(None, tag): n for tag in added})
            elif before != after:
                counts[self._named(before), self._named(after)] += n
        commonest_first = sorted(counts, key=lambda move: (-counts[move], str(move)))
        return [Move(*move, counts[move]) for move in commonest_first]

    def explained(self, row: _ChangedRow, is_scored: bool) -> ChangedAnswer:
        shifts, cause = list[Shift](), _Cause("threshold")
        if row.old is not None and row.new is not None:
            added, removed = set(row.new) - set(row.old), set(row.old) - set(row.new)
            shifts = self._shifts(row.text, added, removed)
            cause = self._overruling(row.text, added, removed) or _Cause("terms" if shifts else "threshold")
        has_label = is_scored and row.label is not None
        source, _, number = row.place
        return ChangedAnswer(
            source,
            number,
            row.text,
            listed_label(row.label) if has_label else None,
            self._named(row.old),
            self._named(row.new),
            row.effect if has_label else None,
            str(cause),
            shifts[:_SHIFTS],
            *cause,
            _pieces(self.models, row.text, shifts),
        )

    def _count_batch(self, top: int, batch: Batch) -> _Totals:
        truth = self._key.read(batch)
        truth = replace(truth, y=truth.aligned(truth.y, self._positions_for_scoring(truth)))
        old, new = (self._mark(model, own, batch, truth) for model, own in self._sides())
        found = _Totals(
            top,
            answers=Counter(zip(old.answers, new.answers, strict=True)),
            rows=_changed_rows(batch, truth, old, new),
            unknown_labels=set(truth.labels[len(self.shared.labels) :]),
            has_known_label=truth.has_known_label,
            abstention=[old.abstention, new.abstention],
        )
        if len(truth.positions):
            true = [tuple(truth.labels[k] for k in own) for own in _as_tuples(truth.y)]
            outcomes = zip(true, old.scored_as, new.scored_as, strict=True)
            for outcome, key in zip(outcomes, batch.keys[truth.positions].tolist(), strict=True):
                found.keys[outcome].append(key)
        return found

    def _positions_for_scoring(self, truth: Truth) -> Array:
        """The position under which each of the batch's labels is scored."""
        return np.append(self._scored_as, np.arange(len(self._scored_as), len(truth.labels)))

    def _mark(self, model: Model, label_positions: Array, batch: Batch, truth: Truth) -> _Marked:
        scored = model.score_texts(batch.texts)
        is_answered = answered_by(model, scored)
        likeliest = _as_tuples(scored.predicted, label_positions)
        answers = [
            given if keep else None for given, keep in zip(likeliest, is_answered.tolist(), strict=True)
        ]
        aligned = truth.aligned(scored.predicted[truth.positions], self._scored_as[label_positions])
        is_right = truth.is_right(aligned)
        abstention = AbstentionCounts.of(is_answered, ~is_right, truth.positions, np.ones(len(batch)))
        return _Marked(answers, scored.confidence, _as_tuples(aligned), is_right, abstention)

    def _warn_of_labels(self, found: _Totals, unknown_labels: list[Label]) -> None:
        named = first_few(list(map(repr, unknown_labels)), _NAMED_LABELS)
        if not found.has_known_label:
            if named:
                progress.warn(
                    f"None of the labels ({named}) is a class of either model, so nothing is scored. "
                    "In a file, choose the column with `label=`, or translate the labels with `map=`."
                )
            return
        if named:
            fate = 'are taken as "none of these"' if self._key.other is not None else "count as errors"
            progress.warn(f"These labels are classes of neither model, so their rows {fate}: {named}.")
        if n_unlabelled := found.answers.total() - sum(map(len, found.keys.values())):
            progress.warn(f"Left {counted(n_unlabelled, 'row')} with no label out of the scores.")

    def _named(self, given: Given | None) -> Any:
        """An answer as its label, its list of tags, or None."""
        if given is None:
            return None
        labels = [self.shared.labels[k] for k in given]
        return labels if self.gives_tags else labels[0]

    def _shifts(self, text: str, added: set[int], removed: set[int]) -> list[Shift]:
        """The terms whose contributions differ between the models, the largest change first."""
        before, after = (
            _contributions(model, own.tolist(), text, added, removed) for model, own in self._sides()
        )
        return _shifts_between(before, after)

    def _sides(self) -> Iterable[tuple[Model, Array]]:
        return zip(self.models, self.shared.positions, strict=True)

    def _overruling(self, text: str, added: set[int], removed: set[int]) -> _Cause | None:
        """What decided a label that was added or removed, if it was not the terms."""
        sides: list[tuple[Side, int, set[int]]] = [("new", 1, added), ("old", 0, removed)]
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


def _indicators(members: tuple[Given, ...], n_labels: int) -> Any:
    """Whether each set holds each label, as a sparse array of shape (n_sets, n_labels)."""
    columns, ends = np.fromiter(chain(*members), int), np.cumsum([0, *map(len, members)])
    return sparse.csr_array((np.ones(len(columns), bool), columns, ends), (len(members), n_labels))


def _changed_rows(batch: Batch, truth: Truth, old: _Marked, new: _Marked) -> list[_ChangedRow]:
    marks = zip(old.is_right.tolist(), new.is_right.tolist(), strict=True)
    effects = dict(zip(truth.positions.tolist(), map(_EFFECTS.get, marks), strict=True))
    confidences = (old.confidence + new.confidence).tolist()
    rows = []
    for at, (before, after) in enumerate(zip(old.answers, new.answers, strict=True)):
        if before != after:
            effect = None if before is None or after is None else effects.get(at)
            rank = effect == "broken", confidences[at]
            rows.append(
                _ChangedRow(rank, batch.place(at), batch.texts[at], batch.labels[at], before, after, effect)
            )
    return rows


def _as_tuples(predicted: Array, positions: Array | None = None) -> list[Given]:
    """Each row's class or tags as a tuple, with label k renumbered to `positions[k]`."""
    labels = predicted if predicted.ndim == 1 else predicted.nonzero()[1]
    numbers = (labels if positions is None else positions[labels]).tolist()
    if predicted.ndim == 1:
        return [(number,) for number in numbers]
    ends = predicted.sum(axis=1).cumsum().tolist()
    return [tuple(sorted(set(numbers[start:end]))) for start, end in pairwise([0, *ends])]


def reasons_for_move(old: Model, new: Model, text: str) -> str:
    """The pieces of a text that move it most between two models of ordered labels, with their changes."""
    before, after = (_contributions(model, [0, 1], text, added={1}, removed={0}) for model in (old, new))
    shifts = _shifts_between(before, after)
    return _in_brief(_pieces((old, new), text, shifts), shifts[:_SHIFTS])


def _shifts_between(before: dict[str, float], after: dict[str, float]) -> list[Shift]:
    shifts = [Shift(term, before.get(term, 0.0), after.get(term, 0.0)) for term in after | before]
    shifts = [shift for shift in shifts if abs(shift.new - shift.old) > 1e-9]
    return sorted(shifts, key=lambda shift: -abs(shift.new - shift.old))


def _pieces(models: Sequence[Model], text: str, shifts: list[Shift]) -> list[Reason]:
    """The shifts of both models' terms as pieces of the text: those that matter, largest first."""
    spans = {
        model.terms_[term]: found for model in models for term, found in model.matcher.locate(text).items()
    }
    terms = [Contribution(one.term, one.new - one.old, spans[one.term]) for one in shifts if one.term != BIAS]
    has_bans = any(model.has_bans for model in models)
    return only_leading(reasons_from(text, terms, models[1].rules, has_bans))


def _in_brief(pieces: list[Reason], shifts: list[Shift]) -> str:
    """The pieces, and the bias if it is among the shifts, with their changes."""
    bias = [(BIAS, shift.new - shift.old) for shift in shifts if shift.term == BIAS]
    parts = [*leading_reasons(pieces).items(), *bias]
    return in_brief(sorted(parts, key=lambda part: -abs(part[1])))


def _contributions(
    model: Model, positions: list[int], text: str, added: set[int], removed: set[int]
) -> dict[str, float]:
    """What each term, and the bias, adds for the labels that were added and against those removed.

    A label that is no class of this model counts as the mean of its classes, and a merged one as the
    mean of its parts.
    """
    classes, signs = positions[: len(model.classes_)], np.zeros(len(model.classes_))
    for labels, sign in ((added, 1), (removed, -1)):
        for k in labels.intersection(classes):
            signs[np.equal(classes, k)] = sign / classes.count(k)
    if not model.gives_tags:
        signs -= signs.mean()
    terms, amounts, start = model.score_parts(text)
    return dict(zip(terms, (amounts @ signs).tolist(), strict=True)) | {BIAS: float(start @ signs)}
