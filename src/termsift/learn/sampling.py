"""A capped sample of any number of texts, chosen by content so that their order plays no part."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from termsift.core.arrays import Array
from termsift.core.limits import MAX_CLASSES
from termsift.learn.dataset import Batch
from termsift.learn.labels import too_many_classes
from termsift.learn.rows import Rows, content_keys, is_blank

# What a fit may hold, with each text costing its size in UTF-8 and a fixed sum for its row.
SAMPLE_BYTES = 40_000_000
_ROW_BYTES = 100


@dataclass
class Survey:
    """What one pass learns of a dataset. Surveys of its parts add up to the survey of the whole.

    Classes share the cap equally, and a class that needs less leaves the rest to others, so a rare class is
    kept whole. Each keeps the texts with the lowest keys. More data only ever lowers a class's share, so a
    text that is dropped on the way would not have been in the final sample.
    """

    cap: int
    labels: Counter[Any] = field(default_factory=Counter)  # usable rows by label, as written
    n_unlabelled: int = 0
    n_blank: int = 0
    demand: Counter[int] = field(default_factory=Counter)  # the cost of all rows, by stratum
    # Arrays of key, stratum, count and cost. A stratum is the content key of a class.
    _pending: list[tuple[Array, Array, Array, Array]] = field(default_factory=list)
    _pending_cost: int = 0

    @staticmethod
    def take(batches: Iterable[Batch], stratum_of: Callable[[Any], int], cap: int) -> "Survey":
        survey = Survey(cap)
        for batch in batches:
            survey += Survey._of_batch(batch, stratum_of, cap)
        survey._trim()
        return survey

    @staticmethod
    def _of_batch(batch: Batch, stratum_of: Callable[[Any], int], cap: int) -> "Survey":
        labelled = np.array([label is not None for label in batch.labels], bool)
        used = np.flatnonzero(labelled & ~is_blank(batch.texts)).tolist()
        texts, labels = [batch.texts[at] for at in used], [batch.labels[at] for at in used]
        survey = Survey(cap, Counter(labels), int((~labelled).sum()), int(labelled.sum()) - len(used))
        known = {label: stratum_of(label) for label in survey.labels}
        strata = np.array([known[label] for label in labels], np.uint64)
        costs = np.array(
            [len(text.encode("utf-8", "surrogatepass")) + _ROW_BYTES for text in texts], np.int64
        )
        distinct, position = np.unique(strata, return_inverse=True)
        survey.demand.update(
            dict(zip(distinct.tolist(), np.bincount(position, costs).astype(int).tolist(), strict=True))
        )
        survey._pending, survey._pending_cost = (
            [(content_keys(texts), strata, np.ones(len(used)), costs)],
            costs.sum(),
        )
        return survey

    def __add__(self, other: "Survey") -> "Survey":
        total = Survey(
            self.cap,
            self.labels + other.labels,
            self.n_unlabelled + other.n_unlabelled,
            self.n_blank + other.n_blank,
            self.demand + other.demand,
            self._pending + other._pending,
            self._pending_cost + other._pending_cost,
        )
        if len(total.demand) > MAX_CLASSES:
            raise too_many_classes()
        if total._pending_cost > 2 * self.cap:
            total._trim()
        return total

    def sample(self, class_of_stratum: dict[int, int]) -> Rows:
        self._trim()
        keys, strata, counts, _ = self._pending[0]
        return Rows.merge(
            keys, np.array([class_of_stratum[stratum] for stratum in strata.tolist()], int), counts
        )[0]

    def _trim(self) -> None:
        if not self._pending:
            return
        keys, strata, counts, costs = map(np.concatenate, zip(*self._pending, strict=True))
        rows, sources = Rows.merge(keys, strata, counts)
        order = np.argsort(rows.y, kind="stable")
        strata, costs = rows.y[order], costs[sources][order]
        spent = np.cumsum(costs) - costs
        kept = spent - spent[np.searchsorted(strata, strata)] < self._share()
        self._pending = [(rows.keys[order][kept], strata[kept], rows.counts[order][kept], costs[kept])]
        self._pending_cost = int(costs[kept].sum())

    def _share(self) -> float:
        """The most that one class may cost."""
        left = self.cap
        for n_served, demand in enumerate(sorted(self.demand.values())):
            if demand > (share := left / (len(self.demand) - n_served)):
                return share
            left -= demand
        return np.inf
