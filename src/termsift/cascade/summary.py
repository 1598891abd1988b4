"""Count what a cascade has answered, keep the counts in its store, and estimate the error from them."""

import json
import time
from dataclasses import asdict, astuple, dataclass
from datetime import UTC, datetime
from itertools import groupby
from operator import add
from threading import Lock
from typing import Any

import numpy as np

from termsift.core.results import Result
from termsift.linear.statistics import Interval, as_interval, clopper_pearson
from termsift.store.database import as_json
from termsift.store.store import Store

SECONDS_BETWEEN_FLUSHES = 1
# A stored period ends with its day, or once it has this many texts and this share of all so far.
_PERIOD_TEXTS, _PERIOD_SHARE = 200, 0.01
# A summary joins those into a few longer periods.
_MOST_SHOWN_PERIODS, _FEWEST_TEXTS_SHOWN = 8, 1000


@dataclass
class Counts:
    """Sums over some texts. `Period` describes most of them."""

    texts: int = 0
    sent: int = 0
    by_terms: int = 0
    by_teacher: int = 0
    from_store: int = 0
    unanswered: int = 0
    unaudited: int = 0
    audits: int = 0
    tokens: int = 0
    # An audit of a sure text stands for some local answers. These are the sums of those weights, of the
    # weights of the wrong ones, and of the variance that each would add if it were wrong.
    weight: float = 0
    wrong_weight: float = 0
    variance: float = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*map(add, astuple(self), astuple(other)))

    def add_sure_audit(self, copies: int, probability: float, is_wrong: bool, was_given: bool) -> None:
        """Count an audit of a text that the model was sure of, by Horvitz and Thompson's weights.

        It was drawn with this `probability`. Unless its local answer `was_given` all the same, it stands only
        for the texts like it that were not drawn.
        """
        weight = copies / probability if was_given else copies * (1 - probability) / probability
        self.weight += weight
        self.wrong_weight += weight * is_wrong
        self.variance += copies**2 * (1 - probability) / probability**2

    def error(self) -> tuple[float | None, Interval]:
        """The share of the texts that got a wrong local answer, and its 95% interval.

        Unaudited answers are left out. The share is None if no audit stands for any of the others.
        """
        n_local = self.by_terms + self.by_teacher - self.unaudited
        if not n_local:
            return None if self.unaudited else 0.0, (0.0, float(self.unaudited > 0))
        share_local = n_local / (self.texts - self.unaudited)
        if not self.variance:
            return None, (0.0, share_local)
        rate = self.wrong_weight / self.weight
        n_effective = self.weight**2 / self.variance
        return share_local * rate, as_interval(share_local * clopper_pearson(rate, n_effective))


@dataclass(frozen=True, repr=False)
class Period:
    """What was answered from one time on. `CascadeSummary` describes the fields."""

    started: str | None
    texts: int
    sent: int
    share_sent: float
    by_terms: int
    by_teacher: int
    from_store: int
    unanswered: int
    unaudited: int
    audits: int
    tokens: int | None
    error: float | None
    interval: Interval


@dataclass(frozen=True, repr=False)
class CascadeSummary(Period, Result, view="cascade"):
    """What every cascade on one store has answered, at what cost, and how well.

    Attributes
    ----------
    started
        When the first text was answered, in UTC.
    texts
        All that came in, with their repeats.
    sent, share_sent
        Those that went to the language model, audits included.
    by_terms, by_teacher
        Those that were answered locally.
    from_store
        Those that got a stored answer, a person's or the language model's, or that repeat a text just sent.
    unanswered
        Those that got no answer.
    unaudited
        The local answers that were given while audits could not run. The error leaves them out.
    audits
        The texts that were drawn at random and sent.
    tokens
        Sent and received, as the server counted them. None if it did not.
    error, interval
        The share of the texts that got a local answer other than the language model's, with its 95% interval.
        It is estimated from the audits, each by the model and threshold of its moment. None if there is none.
    max_error
        The latest limit for that share.
    periods
        The fields above `max_error` for each of up to eight periods, oldest first.
    """

    max_error: float | None
    periods: list[Period]


class Tally:
    """Counts in memory, which `flush` adds to the store's. Threads may share it."""

    def __init__(self, store: Store, max_error: float) -> None:
        self._store, self._max_error = store, max_error
        self._pending = Counts()
        self._lock, self._flushing = Lock(), Lock()
        self._flushed = time.monotonic()

    def add(self, counts: Counts) -> None:
        with self._lock:
            self._pending += counts

    def flush_if_due(self) -> None:
        """Flush if a text has gone to the language model since the last flush, or enough time has passed."""
        if self._pending.sent or time.monotonic() - self._flushed >= SECONDS_BETWEEN_FLUSHES:
            self.flush()

    def flush(self) -> None:
        """Add the counts to the store's."""
        with self._flushing:
            with self._lock:
                counts, self._pending = self._pending, Counts()
            self._flushed = time.monotonic()
            try:
                if counts != Counts():
                    self._write(counts)
            except BaseException:
                self.add(counts)
                raise

    def _write(self, counts: Counts) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with self._store.database.writing() as connection:
            (n_texts,) = connection.execute(
                "SELECT total(json_extract(counts, '$.texts')) FROM cascade_periods"
            ).fetchone()
            period_id, started = None, now
            latest = connection.execute("SELECT * FROM cascade_periods ORDER BY id DESC LIMIT 1").fetchone()
            if latest:
                latest_id, latest_start, max_error, latest_counts = latest
                so_far = Counts(**json.loads(latest_counts))
                has_room = so_far.texts < max(_PERIOD_TEXTS, _PERIOD_SHARE * n_texts)
                if has_room and latest_start[:10] == now[:10] and max_error == self._max_error:
                    period_id, started, counts = latest_id, latest_start, so_far + counts
            row = [period_id, started, self._max_error, as_json(asdict(counts))]
            connection.execute("REPLACE INTO cascade_periods VALUES (?, ?, ?, ?)", row)


def read_summary(store: Store) -> CascadeSummary:
    """The summary of the counts that the store has."""
    with store.database.reading() as connection:
        rows = connection.execute(
            "SELECT started, max_error, counts FROM cascade_periods ORDER BY id"
        ).fetchall()
    if not rows:
        return CascadeSummary(**_fields(None, Counts()), max_error=None, periods=[])
    starts, limits, documents = zip(*rows, strict=True)
    counts = [Counts(**json.loads(document)) for document in documents]
    total = sum(counts, Counts())

    n_periods = int(np.clip(total.texts // _FEWEST_TEXTS_SHOWN, 1, _MOST_SHOWN_PERIODS))
    # Stored periods differ in size. Grouping them by their middles keeps the shown periods close to even.
    sizes = np.array([one.texts for one in counts])
    middles = np.cumsum(sizes) - sizes // 2
    period_of = middles * n_periods // (total.texts + 1)
    periods = []
    for _, group in groupby(range(len(counts)), period_of.__getitem__):
        members = list(group)
        periods.append(Period(**_fields(starts[members[0]], sum((counts[at] for at in members), Counts()))))
    return CascadeSummary(**_fields(starts[0], total), max_error=limits[-1], periods=periods)


def _fields(started: str | None, counts: Counts) -> dict[str, Any]:
    """The fields of a `Period` with these counts."""
    error, interval = counts.error()
    plain = {name: value for name, value in asdict(counts).items() if name in Period.__annotations__}
    return plain | {
        "started": started,
        "share_sent": min(counts.sent / max(counts.texts, 1), 1),
        "tokens": counts.tokens or None,
        "error": error,
        "interval": interval,
    }
