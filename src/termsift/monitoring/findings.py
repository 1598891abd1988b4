"""Changes as people read them: with their figures, and the texts behind them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from termsift.core.arrays import Label
from termsift.explore.quotes import Excerpt, deciding_reasons, explained
from termsift.explore.subjects import find_mentions, marked_clauses, most_informative, said_of
from termsift.model.model import Model
from termsift.monitoring.changes import Change
from termsift.monitoring.counting import FIRST_LABEL, FIRST_REPEATED, NO_NOUN, SourceText, TextCounts
from termsift.monitoring.fisher import Sample, log_p_higher
from termsift.monitoring.grid import EARLIER, FIRST_PERIOD, UNDATED, WHOLE
from termsift.monitoring.scan import Kind
from termsift.monitoring.shares import Rate, ShareEstimator
from termsift.text.near_copies import group_near_copies
from termsift.text.stream import Stream
from termsift.text.words.nouns import words_in

_QUOTES = 3
_QUOTE_BYTES = 180
_SOURCES = 5
# A flood is a text that stands this many times as often as others, and so unevenly as to have this p-value.
_FLOOD_COPIES = 8
_FLOOD_LEVEL = 0.001


@dataclass(frozen=True)
class Finding:
    """A label, or a subject of it, whose share differs by more than chance."""

    kind: Kind  # "rise" or "fall" against the other periods, or "high" against the other groups
    label: Label
    subject: str | None
    column: str | None
    group: str | None  # None is all the texts
    since: str | None  # the first period that differs; None is all of the new texts
    now: Rate
    baseline: Rate
    p_value: float  # allowing for all that was tested
    said: list[str]
    also: list[str]  # the label's other subjects that differ in the same way
    quotes: list[Excerpt]
    periods: list[Rate]
    earlier: Rate | None  # in the texts given as `against`
    until: str | None  # the last period that differs; None if it lasts to the end
    has_ended: bool  # whether later texts show that it is over
    sources: list[SourceText]  # some of its own texts, whole; for a fall, those from the other periods
    near_copies: int  # how many of them are one text but for details, if that is most of the change
    is_void: bool  # whether a warning of drift touches its figures


@dataclass(frozen=True)
class Flood:
    """One text that stands many times. It counts in the shares each time, and in the tests once."""

    source: SourceText
    copies: int
    period: str | None  # the one with the most of them
    in_period: int


class _Remarks(NamedTuple):
    said: list[str]
    quotes: list[Excerpt]
    best_texts: list[int]  # positions among the change's texts


def describe_changes(estimator: ShareEstimator, changes: list[Change]) -> list[Finding]:
    counts, wanted = estimator.counts, []
    for change in changes:
        higher_slots = change.outside if change.kind == "fall" else change.inside
        cells = counts.grid.sets([change.group], higher_slots)
        wanted.append((cells, counts.feature(change.label, change.noun)))
    sources = counts.fetch(wanted)
    return [_finding(estimator, change, own) for change, own in zip(changes, sources, strict=True)]


def find_floods(counts: TextCounts) -> list[Flood]:
    """The floods, the largest first. A commonplace such as "good" repeats too, but evenly, or like others."""
    grid, texts = counts.grid, counts.texts[WHOLE]
    copies = counts.rows[: grid.n_slots, FIRST_REPEATED:FIRST_LABEL].toarray().T  # texts by slots
    peak_slots = copies[:, UNDATED:].argmax(axis=1) + UNDATED
    peaks = copies[:, UNDATED:].max(axis=1)

    # This is 3 if every row of the file is there three times.
    usual = np.quantile(counts.copies.data, 0.1)
    in_peak = Sample(peaks / usual, texts[peak_slots] / usual)
    elsewhere = Sample((copies.sum(axis=1) - peaks) / usual, (texts.sum() - texts[peak_slots]) / usual)
    is_uneven = log_p_higher(in_peak, elsewhere) < np.log(_FLOOD_LEVEL)
    exceeds_other_texts = peaks > 2 * peaks[-1]
    is_unusual = np.where(elsewhere.texts > 0, is_uneven, exceeds_other_texts)
    floods = np.flatnonzero(is_unusual & (peaks >= _FLOOD_COPIES * usual)).tolist()

    wanted = [(grid.sets([WHOLE], grid.only(peak_slots[at])), FIRST_REPEATED + at) for at in floods]
    return [
        Flood(sources[0], int(copies[at] @ grid.new), grid.period(peak_slots[at]), int(peaks[at]))
        for at, sources in zip(floods, counts.fetch(wanted), strict=True)
    ]


def _finding(estimator: ShareEstimator, change: Change, sources: list[SourceText]) -> Finding:
    counts = estimator.counts
    grid, nouns = counts.grid, counts.reader.nouns
    now, baseline, by_slot = _rates(estimator, change)
    column, group = grid.place(change.group)

    first_slot, last_slot = np.flatnonzero(change.inside)[[0, -1]]
    is_over_time = change.kind != "high"
    has_start = is_over_time and (change.outside & grid.new).any()
    has_end = is_over_time and change.outside[last_slot + 1 :].any()

    texts = [source.text for source in sources]
    remarks = _remarks(counts, change, texts)
    best_first = list(dict.fromkeys([*remarks.best_texts, *range(len(sources))]))
    return Finding(
        kind=change.kind,
        label=estimator.labels[change.label],
        subject=None if change.noun == NO_NOUN else nouns[change.noun],
        column=column,
        group=group,
        since=grid.period(first_slot) if has_start else None,
        now=now,
        baseline=baseline,
        p_value=float(f"{np.exp(change.log_p):.2g}"),
        said=remarks.said,
        also=[nouns[noun] for noun in change.also],
        quotes=remarks.quotes,
        periods=[rate for rate in by_slot[FIRST_PERIOD:] if rate.texts],
        earlier=by_slot[EARLIER] if by_slot[EARLIER].texts else None,
        until=grid.period(last_slot) if has_end else None,
        has_ended=change.has_ended,
        sources=[sources[at] for at in best_first[:_SOURCES]],
        near_copies=_near_copies(counts.model, texts),
        is_void=now.is_void or baseline.is_void,
    )


def _rates(estimator: ShareEstimator, change: Change) -> tuple[Rate, Rate, list[Rate]]:
    """The change's own rate, the rate that it is compared with, and its group's rate in each slot."""
    grid = estimator.counts.grid
    inside = grid.sets([change.group], change.inside)
    if change.kind == "high":
        outside = grid.sets([WHOLE], change.inside) - inside
    else:
        outside = grid.sets([change.group], change.outside)
    each_slot = grid.sets([change.group] * grid.n_slots, np.eye(grid.n_slots, dtype=bool))
    sets = sparse.vstack([inside, outside, each_slot], "csr")
    names = ["", "", *(grid.period(slot) or "" for slot in range(grid.n_slots))]
    now, baseline, *by_slot = estimator.rates(sets, names, change.label, change.noun)
    return now, baseline, by_slot


def _near_copies(model: Model, texts: list[str]) -> int:
    """The size of the largest group of near-copies, if that is at least half of the texts, or else 0."""
    groups = group_near_copies(Stream.cut(texts, model.rules, None))
    largest = int(np.bincount(groups).max(initial=0))
    return largest if largest >= max(len(texts) / 2, _FLOOD_COPIES) else 0


def _remarks(counts: TextCounts, change: Change, texts: list[str]) -> _Remarks:
    """What a change's own texts say."""
    model, label, reader = counts.model, change.label, counts.reader
    if change.noun == NO_NOUN:
        return _Remarks([], [_quote(model, text, label) for text in texts[:_QUOTES]], [])
    noun = reader.nouns[change.noun]
    membership = sparse.identity(len(model.labels_), bool, "csr")[[label] * len(texts)]
    mentions = find_mentions(model, reader.matcher, texts, membership)
    own = np.flatnonzero(mentions.noun == change.noun)
    words = words_in(mentions.clauses, model.rules.dictionary)
    return _Remarks(
        said=said_of(model, label, noun, words, mentions.clause[own]),
        quotes=marked_clauses(noun, most_informative(mentions, own)),
        best_texts=mentions.text[own].tolist(),
    )


def _quote(model: Model, text: str, label: int) -> Excerpt:
    reasons = deciding_reasons(model, text, label, None) if label < len(model.classes_) else []
    return explained(text, [part for part in reasons if part.contribution > 0][:2], _QUOTE_BYTES)
