"""Changes as people read them: with their figures, and the texts behind them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from termsift.core.arrays import Label
from termsift.explore.quotes import Excerpt, deciding_reasons, explained
from termsift.explore.subjects import find_mentions, marked_clauses, most_telling, said_of
from termsift.model.model import Model
from termsift.monitor.census import FIRST_LABEL, FIRST_REPEATED, NO_NOUN, Census, SourceText
from termsift.monitor.changes import Change, FourfoldTable, Kind
from termsift.monitor.grid import EARLIER, FIRST_PERIOD, UNDATED, WHOLE
from termsift.monitor.shares import Rate, Shares
from termsift.text.near_copies import group_near_copies
from termsift.text.nouns import words_in
from termsift.text.stream import Stream

_QUOTES, _QUOTE_BYTES, _SOURCES = 3, 180, 5
# A flood is a text that stands this many times as often as others, and so unevenly as to have this p-value.
_FLOOD_COPIES, _FLOOD_LEVEL = 8, 0.001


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
    is_void: bool


@dataclass(frozen=True)
class Flood:
    """One text that stands many times. It counts in the shares each time, and in the tests once."""

    source: SourceText
    copies: int
    period: str | None  # the one with the most of them
    in_period: int


def describe_changes(census: Census, shares: Shares, changes: list[Change]) -> list[Finding]:
    wanted = [
        (census.grid.sets([one.group], slots), census.feature(one.label, one.noun))
        for one in changes
        for slots in [one.outside if one.kind == "fall" else one.inside]
    ]
    return [_finding(census, shares, *pair) for pair in zip(changes, census.fetch(wanted), strict=True)]


def find_floods(census: Census) -> list[Flood]:
    """The floods, the largest first. A commonplace such as "good" repeats too, but evenly, or like others."""
    grid, texts = census.grid, census.texts[WHOLE]
    hits = census.rows[: grid.n_slots, FIRST_REPEATED:FIRST_LABEL].toarray().T
    slots, peaks = hits[:, UNDATED:].argmax(axis=1) + UNDATED, hits[:, UNDATED:].max(axis=1)
    counts = np.array([peaks, texts[slots], hits.sum(axis=1) - peaks, texts.sum() - texts[slots]])
    log_p = FourfoldTable(*counts / census.usual_copies).log_p()
    is_odd = np.where(counts[3], log_p < np.log(_FLOOD_LEVEL), peaks > 2 * peaks[-1])
    floods = np.flatnonzero(is_odd & (peaks >= _FLOOD_COPIES * census.usual_copies)).tolist()
    sources = census.fetch([(grid.sets([WHOLE], grid.only(slots[at])), FIRST_REPEATED + at) for at in floods])
    return [
        Flood(own[0], int(hits[at] @ grid.new), grid.period(slots[at]), int(peaks[at]))
        for at, own in zip(floods, sources, strict=True)
    ]


def _finding(census: Census, shares: Shares, change: Change, sources: list[SourceText]) -> Finding:
    grid, nouns, texts = census.grid, census.reader.nouns, [source.text for source in sources]
    slots = np.array([change.inside, change.outside, *np.eye(grid.n_slots, dtype=bool)])
    sets, names = grid.sets([change.group] * len(slots), slots), [""] * (2 + FIRST_PERIOD) + grid.periods
    if is_high := change.kind == "high":
        sets = sparse.vstack([sets[0], grid.sets([WHOLE], change.inside) - sets[0], sets[2:]], "csr")
    now, baseline, *by_slot = shares.rates(sets, names, change.label, change.noun)
    (first, last), (column, group) = np.flatnonzero(change.inside)[[0, -1]], grid.place(change.group)
    said, quotes, telling = _read(census, change, texts)
    groups = group_near_copies(Stream.cut(texts, census.model.rules, None))
    near_copies = int(np.bincount(groups).max(initial=0))
    return Finding(
        kind=change.kind,
        label=shares.labels[change.label],
        subject=None if change.noun == NO_NOUN else nouns[change.noun],
        column=column,
        group=group,
        since=grid.period(first) if not is_high and change.outside @ grid.new else None,
        now=now,
        baseline=baseline,
        p_value=float(f"{np.exp(change.log_p):.2g}"),
        said=said,
        also=[nouns[noun] for noun in change.also],
        quotes=quotes,
        periods=[rate for rate in by_slot[FIRST_PERIOD:] if rate.texts],
        earlier=by_slot[EARLIER] if by_slot[EARLIER].texts else None,
        until=grid.period(last) if not is_high and change.outside[last + 1 :].any() else None,
        has_ended=change.has_ended,
        sources=[sources[at] for at in list(dict.fromkeys([*telling, *range(len(sources))]))[:_SOURCES]],
        near_copies=near_copies if near_copies >= max(len(texts) / 2, _FLOOD_COPIES) else 0,
        is_void=now.is_void or baseline.is_void,
    )


def _read(census: Census, change: Change, texts: list[str]) -> tuple[list[str], list[Excerpt], list[int]]:
    """The remarks and the quotes of a change's own texts, and the positions of the most telling texts."""
    model, k, reader = census.model, change.label, census.reader
    if change.noun == NO_NOUN:
        return [], [_quote(model, text, k) for text in texts[:_QUOTES]], []
    membership = sparse.identity(len(model.labels_), bool, "csr")[[k] * len(texts)]
    mentions, noun = find_mentions(model, reader.matcher, texts, membership), reader.nouns[change.noun]
    own = np.flatnonzero(mentions.noun == change.noun)
    said = said_of(model, k, noun, words_in(mentions.clauses, model.rules.dictionary), mentions.clause[own])
    return said, marked_clauses(noun, most_telling(mentions, own)), mentions.text[own].tolist()


def _quote(model: Model, text: str, k: int) -> Excerpt:
    reasons = deciding_reasons(model, text, k, None) if k < len(model.classes_) else []
    return explained(text, [part for part in reasons if part.contribution > 0][:2], _QUOTE_BYTES)
