"""Changes as people read them: with their figures, and the texts behind them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from termsift.core.arrays import Label
from termsift.explore.quotes import Excerpt, deciding_terms, explained
from termsift.explore.subjects import find_mentions, marked_clauses, most_telling, said_of
from termsift.model.model import Model
from termsift.monitor.census import (
    EARLIER,
    FIRST_LABEL,
    FIRST_PERIOD,
    FIRST_REPEATED,
    NO_NOUN,
    WHOLE,
    Census,
    SourceText,
)
from termsift.monitor.changes import Change, FourfoldTable, Kind, Scan
from termsift.monitor.shares import Rate, Shares
from termsift.text.near_copies import group_near_copies
from termsift.text.nouns import words_in
from termsift.text.stream import Stream

_QUOTES, _QUOTE_BYTES = 3, 180
_SOURCES = 5
# A flood is a text that stands this many times as often as most do, and so unevenly as to have this p-value.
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


def describe_changes(scan: Scan, shares: Shares, changes: list[Change]) -> tuple[list[Finding], list[Flood]]:
    """A finding for each change, and the floods. One pass fetches the texts of both."""
    census, grid, floods = scan.census, scan.census.grid, _floods(scan.census)
    wanted = [
        (
            grid.sets([one.group], one.outside if one.kind == "fall" else one.inside),
            census.feature(one.label, one.noun),
        )
        for one in changes
    ]
    wanted += [
        (grid.sets([WHOLE], np.arange(grid.n_slots) == slot), feature) for feature, slot, _, _ in floods
    ]
    sources = census.fetch(wanted)
    names = [None] * FIRST_PERIOD + grid.periods
    return (
        [_finding(scan, shares, change, own) for change, own in zip(changes, sources, strict=False)],
        [
            Flood(own[0], copies, names[slot], in_period)
            for (_, slot, copies, in_period), own in zip(floods, sources[len(changes) :], strict=True)
        ],
    )


def _floods(census: Census) -> list[tuple[int, int, int, int]]:
    """Each flood's feature, its busiest slot, and its copies in all the new texts and in that slot.

    A commonplace such as "good" repeats too, but evenly.
    """
    floods, texts = [], census.texts[WHOLE]
    for feature in range(FIRST_REPEATED, FIRST_LABEL):
        hits = census.column(census.rows, feature)[WHOLE]
        slot, copies = int((hits * census.grid.new).argmax()), int(hits @ census.grid.new)
        counts = np.array([hits[slot], texts[slot], hits.sum() - hits[slot], texts.sum() - texts[slot]])
        is_uneven = not counts[3] or FourfoldTable(*counts / census.usual_copies).log_p() < np.log(
            _FLOOD_LEVEL
        )
        if hits[slot] >= _FLOOD_COPIES * census.usual_copies and copies and is_uneven:
            floods.append((feature, slot, copies, int(hits[slot])))
    return floods


def _finding(scan: Scan, shares: Shares, change: Change, sources: list[SourceText]) -> Finding:
    census, grid, nouns = scan.census, scan.census.grid, scan.census.reader.nouns
    slots = [change.inside, change.outside, *np.eye(grid.n_slots, dtype=bool)]
    sets = grid.sets([change.group] * len(slots), np.array(slots))
    if change.kind == "high":
        sets = sparse.vstack([sets[0], grid.sets([WHOLE], change.inside) - sets[0], sets[2:]], "csr")
    now, baseline, *by_slot = shares.rates(
        sets, [""] * (2 + FIRST_PERIOD) + grid.periods, change.label, change.noun
    )

    first, last = np.flatnonzero(change.inside)[[0, -1]]
    is_all_new = change.kind == "high" or not change.outside[EARLIER + 1 :].any()
    column, group = (None, None) if change.group == WHOLE else grid.groups[change.group]
    texts = [source.text for source in sources]
    said, quotes, telling = _what_they_say(census, change, texts)
    stream = Stream.cut(texts, census.model.rules, None)
    near_copies = max(Counter(group_near_copies(stream).tolist()).values(), default=0)
    return Finding(
        kind=change.kind,
        label=shares.labels[change.label],
        subject=None if change.noun == NO_NOUN else nouns[change.noun],
        column=column,
        group=group,
        since=None if is_all_new else by_slot[first].name,
        now=now,
        baseline=baseline,
        p_value=float(f"{np.exp(change.log_p):.2g}"),
        said=said,
        also=[nouns[noun] for noun in change.also],
        quotes=quotes,
        periods=[rate for rate in by_slot[FIRST_PERIOD:] if rate.texts],
        earlier=by_slot[EARLIER] if by_slot[EARLIER].texts else None,
        until=by_slot[last].name if change.kind != "high" and change.outside[last + 1 :].any() else None,
        has_ended=change.kind != "high" and scan.has_ended(change),
        sources=[sources[at] for at in list(dict.fromkeys([*telling, *range(len(sources))]))[:_SOURCES]],
        near_copies=near_copies if near_copies >= max(len(texts) / 2, _FLOOD_COPIES) else 0,
        is_void=now.is_void or baseline.is_void,
    )


def _what_they_say(
    census: Census, change: Change, texts: list[str]
) -> tuple[list[str], list[Excerpt], list[int]]:
    """The remarks and the quotes of a change's own texts, and the positions of the most telling texts."""
    model, k = census.model, change.label
    if change.noun == NO_NOUN:
        return [], [_quote(model, text, k) for text in texts[:_QUOTES]], []
    membership = sparse.identity(len(model.labels_), bool, "csr")[[k] * len(texts)]
    mentions, noun = (
        find_mentions(model, census.reader.matcher, texts, membership),
        census.reader.nouns[change.noun],
    )
    own = np.flatnonzero(mentions.noun == change.noun)
    words = words_in(mentions.clauses, model.rules.dictionary)
    return (
        said_of(model, k, noun, words, mentions.clause[own]),
        marked_clauses(noun, most_telling(mentions, own)),
        mentions.text[own].tolist(),
    )


def _quote(model: Model, text: str, k: int) -> Excerpt:
    reasons = deciding_terms(model, text, k, None) if k < len(model.classes_) else []
    return explained(text, [part for part in reasons if part.contribution > 0][:2], _QUOTE_BYTES)
