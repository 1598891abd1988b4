"""The cells that texts are counted in: a group's texts in one period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.dataset import Batch, Dataset
from termsift.explore.grouping import MAX_CELLS, NO_GROUP, Grouping

WHOLE = 0  # the group of all texts
# A group's texts lie in slots: those of the earlier file, those with no date, and then each period's.
EARLIER, UNDATED, FIRST_PERIOD = 0, 1, 2
_MOST_PERIODS = 2_000


@dataclass(frozen=True)
class CountingGrid:
    """Where a row is counted: in the whole and in a group for each column, each time in one slot."""

    groupings: list[Grouping]
    calendar: Grouping | None
    columns: dict[str, str]  # of the groupings that this dataset has, as it spells them
    slot: int = UNDATED  # of all rows, where they have no dates

    @cached_property
    def groups(self) -> list[tuple[str, str]]:
        """Each group's column and value, from `WHOLE` on."""
        return [("", ""), *((one.column, name) for one in self.groupings for name in one.names)]

    @cached_property
    def column_of(self) -> Array:
        """The name of each group's column, shape (n_groups,)."""
        return np.array([column for column, _ in self.groups])

    @property
    def periods(self) -> list[str]:
        return self.calendar.names if self.calendar else []

    @property
    def n_slots(self) -> int:
        return FIRST_PERIOD + len(self.periods)

    @property
    def n_cells(self) -> int:
        """A cell is one slot of one group, and is numbered `group * n_slots + slot`."""
        return len(self.groups) * self.n_slots

    @property
    def new(self) -> Array:
        """The mask of all slots but the earlier file's."""
        return ~self.only(EARLIER)

    def only(self, slot: int) -> Array:
        """The mask of one slot."""
        return np.arange(self.n_slots) == slot

    def period(self, slot: int) -> str | None:
        return self.periods[slot - FIRST_PERIOD] if slot >= FIRST_PERIOD else None

    def place(self, group: int) -> tuple[str | None, str | None]:
        """A group's column and value, which are None for `WHOLE`."""
        return (None, None) if group == WHOLE else self.groups[group]

    def sets(self, groups: Sequence[int] | Array, slots: Array) -> Matrix:
        """A CSR matrix, sets of texts by their cells. Each is a group in a row of the mask `slots`."""
        rows, slot_numbers = np.broadcast_to(slots, (len(groups), self.n_slots)).nonzero()
        cells = np.array(groups, int)[rows] * self.n_slots + slot_numbers
        return sparse.csr_matrix((np.ones(len(rows), int), (rows, cells)), (len(groups), self.n_cells))

    def for_earlier(self, dataset: Dataset) -> "CountingGrid":
        """The grid that counts earlier texts in the same groups."""
        spelt = {column.casefold(): column for column in dataset.columns}
        columns = {}
        for column in self.columns:
            if column.casefold() in spelt:
                columns[column] = spelt[column.casefold()]
            else:
                progress.warn(f"{dataset.name} has no column {column!r}, so it is compared only as a whole.")
        return replace(self, columns=columns, slot=EARLIER)

    def cells(self, batch: Batch, used: Array) -> Matrix:
        """A CSR matrix of these rows by the cells that they are in."""
        slots = np.full(len(used), self.slot)
        if self.calendar and self.slot != EARLIER:
            periods = self.calendar.number(batch.cells[self.calendar.column])[used]
            slots = np.where(periods == NO_GROUP, UNDATED, periods + FIRST_PERIOD)
        groups = [np.full(len(used), WHOLE)]
        first = WHOLE + 1  # the number of each column's first group
        for grouping in self.groupings:
            if grouping.column in self.columns:
                numbers = grouping.number(batch.cells[self.columns[grouping.column]])[used]
                groups.append(np.where(numbers == NO_GROUP, NO_GROUP, numbers + first))
            first += len(grouping.names)
        table = np.column_stack(groups)
        rows, columns = np.nonzero(table != NO_GROUP)
        cells = table[rows, columns] * self.n_slots + slots[rows]
        return sparse.csr_matrix((np.ones(len(rows), int), (rows, cells)), (len(used), self.n_cells))


def lay_out(groupings: list[Grouping], n_labels: int) -> CountingGrid:
    """The grid of what `group_rows` gives. One that is too large to count is refused."""
    calendar = groupings.pop() if groupings and groupings[-1].period else None
    grid = CountingGrid(groupings, calendar, {grouping.column: grouping.column for grouping in groupings})
    if len(grid.periods) > _MOST_PERIODS:
        raise TermsiftError(f"The dates fall in over {_MOST_PERIODS:,} periods. Choose a longer `period=`.")
    if max(grid.n_cells, (len(grid.groups) + grid.n_slots) * n_labels) > MAX_CELLS:
        sizes = f"{counted(len(grid.groups) - 1, 'group')} and {counted(len(grid.periods), 'period')}"
        raise TermsiftError(
            f"{sizes} take over {MAX_CELLS:,} counts. "
            "Choose a column with fewer values for `by=`, or a longer `period=`."
        )
    return grid
