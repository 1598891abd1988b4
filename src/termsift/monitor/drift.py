"""Whether a model still fits the texts that it is given, judged without labels for each period and group."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix
from termsift.explore.quotes import excerpt
from termsift.linear.statistics import ratio, wilson
from termsift.model.answers import DECIMALS
from termsift.monitor.census import DOUBTFUL, TEXTS, UNFAMILIAR, Census, limits_of
from termsift.monitor.grid import FIRST_PERIOD, UNDATED, WHOLE

# Poorly fitted texts raise an alarm when they are surely this many times as common as in training, or as in
# the other texts. A month of complaints alone can double them.
_TIMES_TRAINING, _TIMES_OTHERS = 3, 5
# "None of these" raises one when it has surely doubled, and gained this share on top.
_TURNED_AWAY_MARGIN = 0.05
# A term's use has changed if it is ten times rarer or commoner than in training, and several texts show that.
_TIMES_USED, _SEVERAL_TEXTS, _FEWEST_TERMS = 10, 5, 10
# Less overuse is alarming where most other sets lack no terms, since the model then knows one field.
_MISSING_ALARM, _OVERUSED_ALARM, _OVERUSED_ALONE = 0.08, 0.025, 0.01
_FEWEST_TEXTS, _SETS_AT_ONCE = 20, 200
_UNKNOWN_WORDS, _WORD_TEXTS, _EXAMPLES, _EXAMPLE_BYTES = 12, 3, 5, 200

Status = Literal["fits", "doubtful", "unfamiliar", "unknown"]


@dataclass(frozen=True)
class Signal:
    share: float  # of the new texts
    in_training: float | None  # of training's held-out texts, if the model has that record


@dataclass(frozen=True)
class UnknownWord:
    word: str
    texts: int  # among those that were sampled


@dataclass(frozen=True)
class Misfit:
    """Texts that are unlike the model's training: a group, a period, a group in a period, or else all."""

    column: str | None
    group: str | None
    period: str | None


@dataclass(frozen=True)
class Fit:
    """`status` names the signal that is too high, if any. It is "unknown" with too little to judge by."""

    status: Status
    doubtful: Signal  # texts whose answer has a low confidence
    unfamiliar: Signal  # texts with few of the model's terms for their length
    missing_terms: float | None  # the share of the model's common terms that the texts hardly use
    unknown_words: list[UnknownWord]  # those that mark the worst texts, and that the model has no term for
    to_label: list[str]  # a few such texts that hold them
    turned_away: Signal | None  # texts that get "none of these", if the model can say that
    misfits: list[Misfit]  # where the status is "unfamiliar": the texts whose figures are void


class _Signals(NamedTuple):
    """The signals of some sets of texts, and the verdicts. Every array ends with an axis for the sets."""

    texts: Array
    shares: Array  # of the doubtful texts, the unfamiliar and those turned away
    missing: Array  # NaN where too few terms are common
    is_doubtful: Array
    strangeness: Array  # above 0 where the model does not fit, and the higher the worse


def judge_fit(census: Census) -> tuple[Fit, Array]:
    """Whether the model fits, and how many of each cell's texts it does not, shape (n_groups, n_slots)."""
    grid, places = census.grid, _misfitting(census)
    void, misfits = np.zeros(census.texts.shape, int), []
    for group, slots in places:
        own = slice(None) if group == WHOLE else group
        void[own] = np.maximum(void[own], census.texts[own] * slots)
        misfits.append(Misfit(*grid.place(group), grid.period(int(slots.argmax()))))
    void[WHOLE] = np.max([void[grid.column_of == one].sum(axis=0) for one in set(grid.column_of)], axis=0)

    whole = _signals(census, grid.sets([WHOLE], grid.new))
    doubtful, unfamiliar, away = map(Signal, whole.shares[:, 0].round(DECIMALS).tolist(), _usual(census))
    status: Status = "unfamiliar" if places else "doubtful" if whole.is_doubtful[0] else "fits"
    if status == "fits" and (doubtful.in_training is None or whole.texts[0] < _FEWEST_TEXTS):
        status = "unknown"
    missing = None if np.isnan(whole.missing[0]) else whole.missing.round(DECIMALS).item()
    words = ([], []) if status == "fits" else _unknown_words(census, places, status)
    turned_away = away if census.model.other else None
    return Fit(status, doubtful, unfamiliar, missing, *words, turned_away, misfits), void


def _misfitting(census: Census) -> list[tuple[int, Array]]:
    """Where the model does not fit, as pairs of a group and a mask of slots.

    A strange group spoils every period, and a strange period every group. So the kind with the strangest is
    taken first, and the other is judged without those.
    """
    grid, groups = census.grid, np.arange(1, len(census.grid.groups))
    periods = np.eye(len(grid.periods), grid.n_slots, FIRST_PERIOD, bool)

    def all_but(left_out: Array, slots: Array) -> _Signals:
        """For each row of `slots`, the whole less those groups that share a column with the first."""
        signs = np.eye(1, len(grid.groups), WHOLE)
        signs[0, left_out[np.isin(grid.column_of[left_out], grid.column_of[left_out[:1]])]] = -1
        return _signals(census, sparse.kron(signs, slots, "csr"))

    def strange(some: Array, slots: Array) -> Array:
        return some[_signals(census, grid.sets(some, slots)).strangeness > 0]

    by_group = _signals(census, grid.sets(groups, grid.new)).strangeness
    by_period = all_but(groups[:0], periods).strangeness
    if by_group.max(initial=0) > by_period.max(initial=0):
        by_period = all_but(groups[by_group > 0], periods).strangeness
    slots = grid.new & ~periods[by_period > 0].any(axis=0)
    suspects = strange(groups, slots)
    rest = all_but(suspects, slots[None])
    if rest.strangeness[0] or (rest.texts[0] < _FEWEST_TEXTS and len(strange(np.array([WHOLE]), grid.new))):
        return [(WHOLE, grid.new)]
    latest = slots & grid.only(census.latest) & (len(periods) > 1)
    places = [(WHOLE, period) for period in periods[by_period > 0][::-1]] + [
        (one, grid.new) for one in suspects
    ]
    return places + [(one, latest) for one in strange(np.setdiff1d(groups, suspects), latest)]


def _usual(census: Census) -> list[float | None]:
    """The shares of training's held-out texts that were doubtful, unfamiliar and turned away."""
    _, answers, texts = np.array(census.model.training.confusion).reshape(-1, 3).T
    turned_away = ratio(texts @ (answers == len(census.model.classes_)), texts.sum()).round(DECIMALS).item()
    return [*(share for _, share in limits_of(census.model)), turned_away if len(texts) else None]


def _signals(census: Census, sets: Matrix) -> _Signals:
    model, grid = census.model, census.grid
    other = census.feature(len(model.classes_)) if model.other else TEXTS
    counts = census.once[:, [TEXTS, DOUBTFUL, UNFAMILIAR, other]]
    own, whole = (
        (part @ counts).toarray().T.round(DECIMALS) for part in (sets, grid.sets([WHOLE], grid.new))
    )
    texts, shares, rest = own[0], ratio(own[1:], own[0]).clip(0, 1), whole - own
    # With no record of a signal, nothing reaches its alarm.
    usual = np.array([[1 if share is None else share] for share in _usual(census)])
    least, missing, overused = wilson(shares, texts)[0], *np.full((2, len(texts)), np.nan)
    judged = np.flatnonzero(texts >= _FEWEST_TEXTS)
    for some in np.array_split(judged, len(judged) // _SETS_AT_ONCE + 1):
        missing[some], overused[some] = _changed_terms(census, sets[some])

    is_tripled = least > np.minimum(_TIMES_TRAINING * usual, (1 + usual) / 2)
    stands_out = (shares[1] > usual[1]) & (least[1] > _TIMES_OTHERS * (rest[2] + 2) / (rest[0] + 4))
    # One of the products that it has learnt can lack many terms too, or run long, but it overuses none.
    alarm = _OVERUSED_ALONE if 2 * (missing < _MISSING_ALARM / 4).sum() >= len(judged) else _OVERUSED_ALARM
    is_foreign = (missing > _MISSING_ALARM) & (overused > alarm) & (shares > usual)[:2].any(axis=0)
    is_tripled[1] &= ~((overused <= alarm) & (shares[1] < 0.5) & (rest[0] >= 1))
    is_out_of_scope = (least[2] > 2 * usual[2] + _TURNED_AWAY_MARGIN) & bool(model.other)
    fails = (is_tripled[1] | stands_out | is_foreign | is_out_of_scope) & (texts >= _FEWEST_TEXTS)
    return _Signals(texts, shares, missing, is_tripled[0], fails * (shares[1] + np.nan_to_num(missing) + 1))


def _changed_terms(census: Census, sets: Matrix) -> Array:
    """The shares of the common terms that each set hardly uses, and that it overuses, shape (2, n_sets).

    Texts from another field can be dense with everyday terms, but lack the model's own, and lean on a few
    that were rare. A term may also grow or dwindle with the class that it speaks for.
    """
    model, seen = census.model, (sets @ census.terms).toarray()
    counts = (sets @ census.once[:, [TEXTS, *map(census.feature, range(len(model.classes_)))]]).toarray()
    growth = ratio(counts[:, 1:], counts[:, :1] * model.priors_)[:, model.influence().favoured]
    expected = np.outer(seen.sum(axis=1), ratio(model.term_texts_, model.term_texts_.sum()))
    least, most = expected * growth.clip(max=1) ** 2, expected * growth.clip(min=1)
    is_common = np.array([np.minimum(least, model.term_texts_), seen]) >= _SEVERAL_TEXTS
    is_changed = np.array([_TIMES_USED * seen <= least, seen >= _TIMES_USED * most]) & is_common
    sizes = is_common.sum(axis=2)
    return np.where(sizes >= _FEWEST_TERMS, ratio(is_changed.sum(axis=2), sizes), np.nan)


def _unknown_words(
    census: Census, places: list[tuple[int, Array]], status: Status
) -> tuple[list[UnknownWord], list[str]]:
    """The nouns of the worst texts that the model has no term for, and a few texts with them.

    It also lacks those that say nothing of any class. Those are as common in any other texts.
    """
    (group, slots), reader = (places or [(WHOLE, census.grid.new)])[0], census.reader
    feature = TEXTS if places else DOUBTFUL if status == "doubtful" else UNFAMILIAR
    texts = [one.text for one in census.fetch([(census.grid.sets([group], slots), feature)])[0]]
    holds, usual = reader.matcher.find(texts), reader.matcher.find(reader.texts).getnnz(axis=0)
    counts, is_all = holds.getnnz(axis=0), bool(places) and group == WHOLE and slots[UNDATED]
    is_telling = (counts >= _WORD_TEXTS) & (is_all | (counts * len(reader.texts) >= 2 * usual * len(texts)))
    ranked = (at for at in np.argsort(-counts, kind="stable") if is_telling[at])
    nouns = list(islice((at for at in ranked if not _is_known(census, reader.nouns[at])), _UNKNOWN_WORDS))
    examples = list(dict.fromkeys(texts[holds[:, at].nonzero()[0][0]] for at in nouns) or texts)[:_EXAMPLES]
    words = [UnknownWord(reader.nouns[at], int(counts[at])) for at in nouns]
    return words, [str(excerpt(text, [], _EXAMPLE_BYTES)) for text in examples]


def _is_known(census: Census, word: str) -> bool:
    """Whether one of the model's terms covers all of the word."""
    return any((0, len(word)) in spans for spans in census.model.matcher.locate(word).values())
