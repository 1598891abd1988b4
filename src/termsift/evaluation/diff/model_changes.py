"""What differs between two models themselves: their classes, terms and settings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.core.results import columns_of, plain_data
from termsift.data.labels import LabelMatcher, label_key
from termsift.model.model import Model
from termsift.text.rules import STAR

TermKind = Literal["added", "removed", "flipped", "reweighted"]

_BLOCK_CELLS = 2**21


class SharedLabels:
    """One numbering for the labels of two models. Labels are one if a file could not tell them apart.

    Attributes
    ----------
    labels
        The new model's labels, and then those that only the old one has.
    positions
        For the old model and for the new one, the position in `labels` of each of its `labels_`.
        Several may share one, where `label_map`, the user's map by `label_key`, merges them.
    """

    def __init__(self, old: Model, new: Model, label_map: Mapping[str, str | None] | None = None) -> None:
        before, after = (_mapped(model.labels_.tolist(), label_map or {}) for model in (old, new))
        matcher = LabelMatcher(list(dict.fromkeys(after)))
        self.positions = matcher.number(before), matcher.number(after)
        self.labels = matcher.labels


def _mapped(labels: list[Label], label_map: Mapping[str, str | None]) -> list[Label]:
    """A model's labels under the map, if it has one that the map does away with.

    Otherwise it has the new names already, and a map such as 1=0,2=1 must not move them again.
    """
    names = {key: name for key, name in label_map.items() if name is not None}
    keys = [label_key(str(label)) for label in labels]
    if (names.keys() - set(map(label_key, names.values()))).isdisjoint(keys):
        return labels
    return list(map(names.get, keys, labels))


@dataclass(frozen=True)
class ClassFigures:
    """A class in one model. Only a tag has a threshold."""

    prior: float
    bias: float
    threshold: float | None


@dataclass(frozen=True)
class ClassChange:
    """None is a model that lacks the class."""

    label: Label
    old: ClassFigures | None
    new: ClassFigures | None


@dataclass(frozen=True)
class Leaning:
    """The class that a term favours in one model, and its lead over the other classes' mean weight."""

    label: Label
    weight: float


@dataclass(frozen=True)
class ChangedTerm:
    """A term whose weights differ. None is a model that lacks it."""

    term: str
    kind: TermKind
    old: Leaning | None
    new: Leaning | None
    size: float  # the most that it changed the log-odds between any two classes, or those of any tag
    texts: int  # the training texts that contain it, in the model that has more


@dataclass(frozen=True)
class SettingChange:
    """None is a model that lacks the setting. For lists, `added` and `removed` have the items that differ."""

    name: str
    old: Any
    new: Any
    added: list[Any]
    removed: list[Any]


def class_changes(old: Model, new: Model) -> list[ClassChange]:
    """The classes that were added or removed, and then those whose numbers moved, by how much."""
    shared = SharedLabels(old, new)
    before, after = map(_class_figures, (old, new), shared.positions)

    def size(change: ClassChange) -> float:
        if not (change.old and change.new):
            return math.inf
        moved = abs(math.log(change.new.prior / change.old.prior)) + abs(change.new.bias - change.old.bias)
        return moved + abs((change.new.threshold or 0) - (change.old.threshold or 0))

    changes = [ClassChange(label, before.get(k), after.get(k)) for k, label in enumerate(shared.labels)]
    return sorted((change for change in changes if change.old != change.new), key=size, reverse=True)


def _class_figures(model: Model, positions: Array) -> dict[int, ClassFigures]:
    thresholds = [None] * len(model.classes_) if model.thresholds_ is None else model.thresholds_.tolist()
    figures = map(ClassFigures, model.priors_.tolist(), model.bias_.tolist(), thresholds)
    return dict(zip(positions.tolist(), figures, strict=False))


def term_changes(old: Model, new: Model) -> list[ChangedTerm]:
    """The terms that differ, the largest change first. A term counts for more the more texts contain it."""
    changes = [one for one in paired_terms(old, new) if one.size or not (one.old and one.new)]
    return sorted(changes, key=lambda one: -one.size * math.sqrt(one.texts + 0.25))


def count_kinds(terms: list[ChangedTerm]) -> dict[str, int]:
    """How many terms were added, removed, flipped and reweighted."""
    return {kind: sum(term.kind == kind for term in terms) for kind in get_args(TermKind)}


def term_columns(terms: list[ChangedTerm]) -> dict[str, list[Any]]:
    """The changed terms as a table."""
    leanings = {
        f"{side}_{part}": [getattr(getattr(term, side), part, None) for term in terms]
        for side in ("old", "new")
        for part in ("label", "weight")
    }
    return columns_of(list(map(vars, terms)), ["term", "kind", "size", "texts"]) | leanings


def paired_terms(old: Model, new: Model) -> list[ChangedTerm]:
    """Every term of either model. One that has not changed has a size of 0."""
    shared = SharedLabels(old, new)
    # In a model of version 1 a star is just a star, so that is another term.
    found = [
        {(term, term.endswith(STAR) and model.rules.beginnings): at for at, term in enumerate(model.terms_)}
        for model in (old, new)
    ]
    terms = list(found[1] | found[0])
    rows = np.array([[own.get(term, -1) for term in terms] for own in found], int).reshape(2, -1)
    sizes = _sizes(old, new, shared, rows)
    # The extra entry answers for -1, a term that the model lacks.
    texts = np.maximum(np.append(old.term_texts_, 0)[rows[0]], np.append(new.term_texts_, 0)[rows[1]])
    before, after = (
        [*_leanings(model, own, shared), None]
        for model, own in zip((old, new), shared.positions, strict=True)
    )
    sides = zip(map(before.__getitem__, rows[0]), map(after.__getitem__, rows[1]), strict=True)
    return [
        ChangedTerm(term, _kind(was, now), was, now, round(size, 3), n)
        for (term, _), (was, now), size, n in zip(terms, sides, sizes.tolist(), texts.tolist(), strict=True)
    ]


def _kind(old: Leaning | None, new: Leaning | None) -> TermKind:
    if old and new:
        return "reweighted" if old.label == new.label else "flipped"
    return "added" if new else "removed"


def _leanings(model: Model, positions: Array, shared: SharedLabels) -> list[Leaning]:
    influence = model.influence()
    labels = map(shared.labels.__getitem__, positions[influence.favoured].tolist())
    return list(map(Leaning, labels, influence.lead.round(3).tolist()))


def _sizes(old: Model, new: Model, shared: SharedLabels, rows: Array) -> Array:
    """`ChangedTerm.size`, from each term's row in the two models, shape (2, n_terms)."""
    columns = [
        positions[: len(model.classes_)]
        for model, positions in zip((old, new), shared.positions, strict=True)
    ]
    sizes = []
    for block in np.array_split(rows, 1 + rows.shape[1] * len(shared.labels) // _BLOCK_CELLS, axis=1):
        moved = np.zeros((block.shape[1], len(shared.labels)))
        for model, own, classes, sign in zip((old, new), block, columns, (-1, 1), strict=True):
            moved[np.ix_(own >= 0, classes)] += sign * model.sparse_weights.rows(own[own >= 0])
        moved = moved[:, np.union1d(*columns)]
        # Softmax ignores what all classes share.
        sizes.append(abs(moved).max(axis=1) if old.gives_tags or new.gives_tags else np.ptp(moved, axis=1))
    return np.concatenate(sizes)


def setting_changes(old: Model, new: Model) -> list[SettingChange]:
    """The settings that differ: those that take part in every answer, and then those of training."""
    before, after = _settings(old), _settings(new)
    changes = []
    for name in after | before:
        if (was := before.get(name)) != (now := after.get(name)):
            lists = [value if isinstance(value, list) else [] for value in (was, now)]
            changes.append(SettingChange(name, was, now, _only_in(*lists[::-1]), _only_in(*lists)))
    return changes


def _only_in(items: list[Any], others: list[Any]) -> list[Any]:
    known = set(map(repr, others))
    return [item for item in items if repr(item) not in known]


def _settings(model: Model) -> dict[str, Any]:
    training, other = model.training, model.other
    overrides = [
        f"{one.phrase} → {one.label}" + (f" (except {', '.join(one.exceptions)})" if one.exceptions else "")
        for one in model.overrides
    ]
    deciding = {
        "tags": model.gives_tags,
        "scale": model.scale and f"{model.scale.low:g} to {model.scale.high:g}",
        "overrides": overrides,
        "min_confidence": model.min_confidence,
        "other": other and other.label,
        **{
            f"other.{name}": other and getattr(other, name)
            for name in ("threshold", "power", "smoothing", "unknown_idf")
        },
        "other.words": other and len(other.words),
        "split": model.rules.split,
        "dictionary": model.rules.dictionary,
        **vars(model.weighting),
    }
    recorded = {name: value for name, value in training.settings.items() if name not in deciding}
    reading = {f"reading.{name}": value for name, value in training.reading.items()}
    return plain_data(deciding | {"method": training.method, "texts": training.texts} | recorded | reading)
