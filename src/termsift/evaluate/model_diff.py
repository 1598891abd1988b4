"""Compare two models: what they hold, how they answer some texts, and how well."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult, columns_of
from termsift.core.wording import counted, first_few
from termsift.data.dataset import Batch, Dataset, Place, content_keys
from termsift.data.labels import LabelMatcher
from termsift.evaluate.evaluation import Fairness
from termsift.evaluate.model_changes import (
    ChangedTerm,
    ClassChange,
    SettingChange,
    SharedLabels,
    class_changes,
    setting_changes,
    term_changes,
)
from termsift.evaluate.paired_scores import SEED_DRIFT, Outcome, PairedScores, paired_scores
from termsift.model.answers import Scored
from termsift.model.chunk_scorer import ranked
from termsift.model.model import Model
from termsift.model.weighting import cutoffs

_SHIFTS = 5
_NAMED_LABELS = 10
# Of more texts than this, those with the lowest hashes tell whether a model was trained on them.
_MOST_KEYS = 2**18
# Texts within this many log-odds of a boundary show how many a small move of it would flip.
_CLOSE = 0.5
BIAS = "(bias)"

# An answer, as positions in `SharedLabels.labels`: one, or any number of tags.
Given = tuple[int, ...]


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
    effect: str | None  # with a label: "fixed", "broken" or "still wrong"
    cause: str  # "terms", or what had the last word in one of the models
    shifts: list[Shift]  # the terms that moved it most, largest first

    @property
    def reasons(self) -> str:
        """The cause or the shifts, in a few words."""
        moved = "; ".join(f"{shift.term} ({shift.new - shift.old:+.2f})" for shift in self.shifts)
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
class Diff(TableResult, view="model_diff.show_diff"):
    """What changed between two models. As a table it has the changed answers or, with no texts, the terms.

    Attributes
    ----------
    classes, terms, settings
        Those that differ, the largest change first.
    answers
        With texts: how many answers changed, from what to what, and the rows with the terms behind each.
    scores
        With labels: both models' scores, overall and for each class, and which changes are beyond noise.
    is_worse
        Whether there is a significant loss, overall or in a class. Asking without labels is an error.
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
        return {kind: counts[kind] for kind in ("added", "removed", "flipped", "reweighted")}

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


def diff_models(old: Model, new: Model, dataset: Dataset | None, top: int) -> Diff:
    """`top` is the most changed rows to keep."""
    pair = _Pair(old, new)
    own = class_changes(old, new, pair.shared), term_changes(old, new, pair.shared), setting_changes(old, new)
    if dataset is None:
        return Diff(*own, pair.gives_tags)
    tally = dataset.total(partial(pair.tally, top), "Comparing")
    if not tally.cells:
        raise TermsiftError(f"{dataset.name} has no rows to compare the models on.")
    scores = pair.scores(tally)
    moves = pair.moves(tally)
    changed = sum(n for (_, before, after), n in tally.cells.items() if before != after)
    rows = [pair.explained(row, is_scored=scores is not None) for row in tally.rows]
    return Diff(*own, pair.gives_tags, AnswerChanges(tally.cells.total(), changed, moves, rows), scores)


class _Row(NamedTuple):
    """A changed answer, before its reasons are looked for."""

    rank: tuple[bool, float]  # whether it was broken, and the sum of the models' confidences
    place: Place
    text: str
    label: Any
    old: Given
    new: Given


@dataclass
class _Tally:
    """What one pass gathers. The tallies of a dataset's parts add up to that of the whole."""

    top: int
    cells: Counter[tuple[Any, Given, Given]] = field(default_factory=Counter)  # by label and both answers
    disputed: set[tuple[int, Any, Given, Given]] = field(default_factory=set)  # those with each text's hash
    close: Counter[tuple[Any, Given, Given]] = field(default_factory=Counter)  # see `_close_calls`
    rows: list[_Row] = field(default_factory=list)
    keys: Array = field(default_factory=partial(np.zeros, 0, np.uint64))  # of the labelled texts

    def __add__(self, other: "_Tally") -> "_Tally":
        self.cells.update(other.cells)
        self.close.update(other.close)
        self.disputed |= other.disputed
        self.rows = heapq.nlargest(self.top, self.rows + other.rows, key=lambda row: row.rank)
        self.keys = np.union1d(self.keys, other.keys)[:_MOST_KEYS]
        return self


class _Pair:
    """Two models, with their labels numbered alike."""

    def __init__(self, old: Model, new: Model) -> None:
        self.models, self.shared = (old, new), SharedLabels(old, new)
        self.gives_tags = old.gives_tags or new.gives_tags
        # Either model's name for "none of these" is scored as one answer, which fits any unknown label.
        others = [int(own[len(model.classes_)]) for model, own in self._sides() if model.other]
        self._other = others[-1] if others else None
        self._renamed = {k: others[-1] for k in others if k >= len(new.labels_)}

    def tally(self, top: int, batches: Iterable[Batch]) -> _Tally:
        total, matcher = _Tally(top), LabelMatcher(self.shared.labels)
        for batch in batches:
            scored = [model.score_texts(batch.texts) for model in self.models]
            before, after = map(_given, scored, self.shared.positions)
            sureness = (scored[0].confidence + scored[1].confidence).tolist()
            cells = list(zip(batch.labels, before, after, strict=True))
            counts = Counter(cells)
            is_broken = {
                cell: cell[0] is not None and _effect(self._outcome(matcher, *cell)) == "broken"
                for cell in counts
                if cell[1] != cell[2]
            }
            changed = [at for at, cell in enumerate(cells) if cell in is_broken]
            labelled = [at for at, label in enumerate(batch.labels) if label is not None]
            keys = dict(
                zip(labelled, content_keys([batch.texts[at] for at in labelled]).tolist(), strict=True)
            )
            total += _Tally(
                top,
                counts,
                {(keys[at], *cells[at]) for at in changed if at in keys},
                Counter(
                    (batch.labels[at], lower, higher)
                    for (model, positions), own in zip(self._sides(), scored, strict=True)
                    for at, lower, higher in (_close_calls(model, own, positions) if keys else ())
                    if at in keys
                ),
                [
                    _Row((is_broken[cells[at]], sureness[at]), batch.place(at), batch.texts[at], *cells[at])
                    for at in changed
                ],
                np.fromiter(keys.values(), np.uint64),
            )
        return total

    def scores(self, tally: _Tally) -> PairedScores | None:
        """None if the rows have no label that either model knows."""
        matcher, labelled = (
            LabelMatcher(self.shared.labels),
            [cell for cell in tally.cells if cell[0] is not None],
        )
        # Sorting makes the spelling of an unknown label the same however the rows were split.
        given = matcher.number(sorted({one for label, *_ in labelled for one in _as_tuple(label)}, key=str))
        strangers = first_few(list(map(repr, matcher.labels[len(self.shared.labels) :])), _NAMED_LABELS)
        if not (given < len(self.shared.labels)).any():
            if strangers:
                progress.warn(
                    f"None of the labels ({strangers}) is a class of either model, so nothing is scored. "
                    "In a file, choose the column with `label=`, or translate the labels with `map=`."
                )
            return None
        if strangers:
            fate = 'are taken as "none of these"' if self._other is not None else "count as errors"
            progress.warn(f"These labels are classes of neither model, so their rows {fate}: {strangers}.")
        if n_unlabelled := tally.cells.total() - sum(map(tally.cells.__getitem__, labelled)):
            progress.warn(f"Left {counted(n_unlabelled, 'row')} with no label out of the scores.")
        for name, model in zip(("old", "new"), self.models, strict=True):
            if (fairness := Fairness.of(model, tally.keys)).source == "seen":
                progress.warn(
                    f"The {name} model was trained on {fairness.in_words} of these texts, which flatters it. "
                    "Compare the models on texts that neither was trained on."
                )

        outcomes = Counter[Outcome]()
        for cell in labelled:
            outcomes[self._outcome(matcher, *cell)] += tally.cells[cell]
        distinct = Counter(
            self._outcome(matcher, *cell[1:]) for cell in sorted(tally.disputed, key=lambda cell: cell[0])
        )
        drift: defaultdict[Outcome, float] = defaultdict(float)
        for cell, n in sorted(tally.close.items(), key=str):
            # Two models were counted, on both sides. A boundary between two classes moves with either.
            share = SEED_DRIFT / (4 * _CLOSE) / math.sqrt(len(cell[1]) + len(cell[2]))
            drift[self._outcome(matcher, *cell)] += n * share
        return paired_scores(outcomes, distinct, drift, matcher.labels)

    def moves(self, tally: _Tally) -> list[Move]:
        labels, counts = self.shared.labels, Counter[tuple[Any, Any]]()
        for (_, before, after), n in tally.cells.items():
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

    def explained(self, row: _Row, is_scored: bool) -> ChangedAnswer:
        effect = label = None
        if is_scored and row.label is not None:
            label = list(row.label) if isinstance(row.label, tuple) else row.label
            effect = _effect(self._outcome(self._matcher, row.label, row.old, row.new))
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
        cause = self._cause(row.text, come, gone) or ("terms" if shifts else "a threshold")
        return ChangedAnswer(
            row.place.source, row.place.number, row.text, label, old, new, effect, cause, shifts[:_SHIFTS]
        )

    @cached_property
    def _matcher(self) -> LabelMatcher:
        return LabelMatcher(self.shared.labels)

    def _sides(self) -> Iterable[tuple[Model, Array]]:
        return zip(self.models, self.shared.positions, strict=True)

    def _outcome(self, matcher: LabelMatcher, label: Any, old: Given, new: Given) -> Outcome:
        true = matcher.number(_as_tuple(label)).tolist()
        if self._other is not None:
            true = [k if k < len(self.shared.labels) else self._other for k in true]
        return Outcome(*(frozenset(self._renamed.get(k, k) for k in given) for given in (true, old, new)))

    def _cause(self, text: str, come: set[int], gone: set[int]) -> str | None:
        """What had the last word on a label that came or went, if it was not the terms."""
        for name, (model, own), changed in reversed(
            list(zip(("old", "new"), self._sides(), (gone, come), strict=True))
        ):
            if not (model.overrides or model.other):
                continue
            why = model.explain(text)
            if why.override:
                labels = [one.label for one in model.overrides if one.phrase == why.override.phrase]
                if changed.intersection(own[np.isin(model.labels_, labels)].tolist()):
                    return f"the {name} model's override {why.override.phrase}"
            elif why.decided_by == "none of these":
                return f'"none of these" in the {name} model'
        return None


def _as_tuple(label: Any) -> tuple[Any, ...]:
    return label if isinstance(label, tuple) else (label,)


def _effect(outcome: Outcome) -> str:
    true, old, new = outcome
    return (
        ("still right" if old == true else "fixed")
        if new == true
        else "broken"
        if old == true
        else "still wrong"
    )


def _given(scored: Scored, positions: Array) -> list[Given]:
    if scored.predicted.ndim == 1:
        return list(zip(positions[scored.predicted].tolist(), strict=True))
    tags, ends = (
        positions[scored.predicted.nonzero()[1]].tolist(),
        scored.predicted.sum(axis=1).cumsum().tolist(),
    )
    return [tuple(sorted(tags[start:end])) for start, end in pairwise([0, *ends])]


def _close_calls(model: Model, scored: Scored, positions: Array) -> Iterator[tuple[int, Given, Given]]:
    """Each text near a boundary, with its answers if a label's score were a little lower and higher."""
    is_free = ~scored.is_overridden
    if model.thresholds_ is not None:
        texts, tags = (abs(scored.scores - cutoffs(model.thresholds_)) < _CLOSE).nonzero()
        for at, tag in zip(texts.tolist(), positions[tags].tolist(), strict=True):
            yield at, (), (tag,)
        return
    (best, second), rows = ranked(scored.scores, 2), np.arange(len(is_free))
    is_close = (scored.scores[rows, best] - scored.scores[rows, second] < _CLOSE) & (scored.predicted == best)
    if model.other and scored.fit is not None:
        is_edge = (scored.fit * math.exp(-_CLOSE) < model.other.threshold) & (
            model.other.threshold < scored.fit * math.exp(_CLOSE)
        )
        is_close, second = is_close | is_edge, np.where(is_edge, len(model.classes_), second)
    texts = np.flatnonzero(is_close & is_free)
    for at, one, other in zip(
        texts.tolist(), positions[best[texts]].tolist(), positions[second[texts]].tolist(), strict=True
    ):
        yield from ((at, (one,), (other,)), (at, (other,), (one,)))


def _pulls(model: Model, positions: list[int], text: str, come: set[int], gone: set[int]) -> dict[str, float]:
    """What each term, and the bias, adds for the labels that came and against those that went.

    A label that is no class of this model counts as the mean of its classes.
    """
    classes, signs = positions[: len(model.classes_)], np.zeros(len(model.classes_))
    for labels, sign in ((come, 1), (gone, -1)):
        signs[[classes.index(k) for k in labels if k in classes]] = sign
    if not model.gives_tags:
        signs -= signs.mean()
    (found,) = model.matcher.map(lambda matches, *_: matches, [text], n_jobs=None)
    values = model.weighting.of_counts(found.counts) * model.weighting.of_lengths(found.lengths)[0]
    amounts = values * (model.sparse_weights.rows(found.terms) @ signs)
    start = model.intercepts[min(len(values), len(model.intercepts) - 1)] @ signs
    return dict(
        zip(
            [*map(model.terms_.__getitem__, found.terms), BIAS],
            [*amounts.tolist(), float(start)],
            strict=True,
        )
    )
