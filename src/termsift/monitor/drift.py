"""Whether a model still fits the texts that it is given, judged without labels for each period and group."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.explore.quotes import excerpt
from termsift.linear.statistics import ratio, wilson
from termsift.model.answers import DECIMALS
from termsift.monitor.census import DOUBTFUL, FIRST_PERIOD, TEXTS, UNFAMILIAR, WHOLE, Census, limits_of

# Poorly fitted texts raise an alarm when they are surely this many times as common as in training, or as in
# the other texts. A month of complaints alone can double them.
_TIMES_TRAINING, _TIMES_OTHERS = 3, 5
# "None of these" raises one when it has surely doubled, and gained this share on top.
_TURNED_AWAY_MARGIN = 0.05
# A term's use has changed if it is ten times rarer or commoner than in training, and several texts show that.
_TIMES_USED, _SEVERAL_TEXTS, _FEWEST_TERMS = 10, 5, 10
_MISSING_ALARM, _OVERUSED_ALARM = 0.08, 0.01
_FEWEST_TEXTS = 20
_SETS_AT_ONCE = 200
_UNKNOWN_WORDS, _WORD_TEXTS = 12, 3
_EXAMPLES, _EXAMPLE_BYTES = 5, 200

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
    unfamiliar: float  # this and the next two are as in `Fit`
    turned_away: float
    missing_terms: float | None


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
    """The signals of some sets of texts, and the verdicts. Every array has shape (n_sets,)."""

    texts: Array
    doubtful: Array
    unfamiliar: Array
    turned_away: Array
    missing: Array  # NaN where too few terms are common
    is_doubtful: Array
    is_unfamiliar: Array


def judge_fit(census: Census) -> tuple[Fit, Array]:
    """Whether the model fits, and how many of each cell's texts it does not, shape (n_groups, n_slots)."""
    grid, model, everything = census.grid, census.model, census.grid.sets([WHOLE], census.grid.new)
    whole, places = _signals(census, everything), _misfitting(census)
    void = np.zeros(census.texts.shape, int)
    for group, slots in places:
        own = slice(None) if group == WHOLE else group
        void[own] = np.maximum(void[own], census.texts[own] * slots)
    void[WHOLE] = np.max([void[WHOLE], *(void[groups].sum(axis=0) for groups in grid.by_column)], axis=0)

    misfits, unfit = [], everything
    if places:
        unfit = grid.sets([group for group, _ in places], np.array([slots for _, slots in places]))
        own_signals = _signals(census, unfit)
        for at, (group, slots) in enumerate(places):
            column, name = (None, None) if group == WHOLE else grid.groups[group]
            period = grid.periods[slots.argmax() - FIRST_PERIOD] if slots[FIRST_PERIOD - 1] == 0 else None
            *shares, missing = (_rounded(part[at]) for part in own_signals[2:5])
            misfits.append(Misfit(column, name, period, *(share or 0.0 for share in shares), missing))  # type: ignore[call-arg, arg-type]

    doubtful, unfamiliar, turned_away = (
        Signal(_rounded(share[0]) or 0.0, usual)
        for share, usual in zip(whole[1:4], _usual(census), strict=True)
    )
    status: Status = "unfamiliar" if places else "doubtful" if whole.is_doubtful[0] else "fits"
    if status == "fits" and (doubtful.in_training is None or whole.texts[0] < _FEWEST_TEXTS):
        status = "unknown"
    is_all = bool((void[WHOLE] == census.texts[WHOLE])[grid.new].all())
    words, examples = _unknown_words(census, unfit[0], TEXTS if places else UNFAMILIAR, is_all)
    missing = _rounded(whole.missing[0])
    fit = Fit(status, doubtful, unfamiliar, missing, words, examples, model.other and turned_away, misfits)
    return fit, void


def _misfitting(census: Census) -> list[tuple[int, Array]]:
    """Where the model does not fit, as pairs of a group and a mask of slots.

    A strange group spoils every period, and a strange period every group, so each is judged without the other.
    """
    grid, groups = census.grid, np.arange(1, len(census.grid.groups))
    periods = np.eye(len(grid.periods), grid.n_slots, FIRST_PERIOD, bool)

    def fails(sets: Matrix) -> Array:
        return _signals(census, sets).is_unfamiliar

    def all_but(left_out: Array, slots: Array) -> Matrix:
        """For each row of `slots`, the whole less some groups: those of one column, which share no text."""
        column = max((np.intersect1d(left_out, own) for own in grid.by_column), key=len, default=[])
        return sum(
            (-grid.sets([group] * len(slots), slots) for group in column),
            grid.sets([WHOLE] * len(slots), slots),
        )

    suspects = groups[fails(grid.sets(groups, grid.new))]
    is_odd = fails(all_but(suspects if len(suspects) < len(groups) else groups[:0], periods))
    slots = grid.new & ~periods[is_odd].any(axis=0)
    if is_odd.any() and (census.texts[WHOLE] @ slots):
        suspects = groups[fails(grid.sets(groups, slots))]
    remainder = _signals(census, all_but(suspects, slots[None]))
    is_little = remainder.texts[0] < _FEWEST_TEXTS
    if remainder.is_unfamiliar[0] or (is_little and fails(grid.sets([WHOLE], grid.new))[0]):
        return [(WHOLE, grid.new)]

    places = [(WHOLE, period) for period in periods[is_odd][::-1]] + [(group, grid.new) for group in suspects]
    if len(periods) > 1 and (latest := periods[census.latest - FIRST_PERIOD]) @ slots:
        others = np.setdiff1d(groups, suspects)
        places += [(group, latest) for group in others[fails(grid.sets(others, latest))]]
    return places


def _usual(census: Census) -> list[float | None]:
    """The shares of training's held-out texts that were doubtful, unfamiliar and turned away."""
    model = census.model
    _, answers, texts = np.array(model.training.confusion).reshape(-1, 3).T
    turned_away = _rounded(texts[answers == len(model.classes_)].sum() / texts.sum()) if len(texts) else None
    return [*(limit.in_training for limit in limits_of(model)), turned_away]


def _signals(census: Census, sets: Matrix) -> _Signals:
    model, n_classes = census.model, len(census.model.classes_)
    features = [TEXTS, DOUBTFUL, UNFAMILIAR, census.feature(n_classes if model.other else 0)]
    own = (sets @ census.once[:, features]).toarray().T.round(DECIMALS)
    rest = ((census.grid.sets([WHOLE], census.grid.new) @ census.once[:, features]).toarray().T - own).clip(0)
    texts, shares = own[0], ratio(own[1:], own[0]).clip(0, 1) * [[1], [1], [bool(model.other)]]
    least = wilson(shares, texts)[0]
    # With no record of a signal, nothing reaches its alarm.
    usual = np.array([1 if share is None else share for share in _usual(census)])[:, None]
    is_tripled = least > np.minimum(_TIMES_TRAINING * usual, (1 + usual) / 2)
    elsewhere = wilson(ratio(rest[2], rest[0]).clip(0, 1), rest[0])[1]
    stands_out = (shares[1] > usual[1]) & (least[1] > _TIMES_OTHERS * elsewhere)

    missing, overused = np.full((2, len(texts)), np.nan)
    judged = np.flatnonzero(texts >= _FEWEST_TEXTS)
    for some in np.array_split(judged, len(judged) // _SETS_AT_ONCE + 1):
        missing[some], overused[some] = _changed_terms(census, sets[some])
    # Texts about one product lack many terms too, but they overuse none, and the model is no worse at them.
    has_other_terms = (
        (missing > _MISSING_ALARM) & (overused > _OVERUSED_ALARM) & (shares > usual)[:2].any(axis=0)
    )
    is_out_of_scope = least[2] > 2 * usual[2] + _TURNED_AWAY_MARGIN
    is_unfamiliar = (is_tripled[1] | stands_out | has_other_terms | is_out_of_scope) & (
        texts >= _FEWEST_TEXTS
    )
    return _Signals(texts, shares[0], shares[1], shares[2], missing, is_tripled[0], is_unfamiliar)


def _changed_terms(census: Census, sets: Matrix) -> tuple[Array, Array]:
    """The shares of the common terms that each set hardly uses, and that it overuses, shape (n_sets,) each.

    Texts from another field can be dense with everyday terms, but lack the model's own, and lean on a few
    that were rare. A term may also grow or dwindle with the class that it speaks for.
    """
    model, seen = census.model, (sets @ census.terms).toarray()
    counts = (sets @ census.once[:, [TEXTS, *map(census.feature, range(len(model.classes_)))]]).toarray()
    growth = ratio(counts[:, 1:], counts[:, :1] * model.priors_)[:, model.influence().favoured]
    expected = np.outer(seen.sum(axis=1), model.term_texts_ / max(model.term_texts_.sum(), 1))
    least, most = expected * growth.clip(max=1) ** 2, expected * growth.clip(min=1)

    def share(changed: Array, common: Array) -> Array:
        sizes = common.sum(axis=1)
        return np.where(sizes >= _FEWEST_TERMS, ratio((changed & common).sum(axis=1), sizes), np.nan)

    was_common = (least >= _SEVERAL_TEXTS) & (model.term_texts_ >= _SEVERAL_TEXTS)
    return share(_TIMES_USED * seen <= least, was_common), share(
        seen >= _TIMES_USED * most, seen >= _SEVERAL_TEXTS
    )


def _unknown_words(
    census: Census, cells: Matrix, feature: int, is_all: bool
) -> tuple[list[UnknownWord], list[str]]:
    """The nouns of the worst texts that hold no term, and a few texts with them.

    A model also lacks the words that say nothing of any class, however well it knows them. Those are as common
    in the other texts, if there are others.
    """
    reader, texts = census.reader, [one.text for one in census.fetch([(cells, feature)])[0]]
    holds = reader.matcher.find(texts)
    counts, everywhere = holds.getnnz(axis=0), reader.by_text(reader.words.nouns).getnnz(axis=0)
    usual = everywhere[np.searchsorted(reader.words.spellings, reader.nouns)] / len(reader.texts)
    is_unknown = (counts >= _WORD_TEXTS) & (is_all | (counts >= 2 * usual * len(texts)))
    is_unknown &= ~np.isin(reader.nouns, census.model.terms_)
    nouns = sorted(np.flatnonzero(is_unknown).tolist(), key=lambda noun: -counts[noun])[:_UNKNOWN_WORDS]
    examples = dict.fromkeys(texts[holds[:, noun].nonzero()[0][0]] for noun in nouns)
    return (
        [UnknownWord(reader.nouns[noun], int(counts[noun])) for noun in nouns],
        [str(excerpt(text, [], _EXAMPLE_BYTES)) for text in list(examples or texts)[:_EXAMPLES]],
    )


def _rounded(share: float) -> float | None:
    return None if np.isnan(share) else round(float(share), DECIMALS)
