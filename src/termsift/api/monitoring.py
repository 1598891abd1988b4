"""Watch the texts that come in."""

import os
from dataclasses import dataclass
from typing import Any

from termsift.api.exploring import splitting
from termsift.api.inputs import as_classifier, as_dataset, column_name
from termsift.core.atomic import atomic_write
from termsift.core.errors import TermsiftError, check_choice, check_count
from termsift.core.replacing import check_replaceable, is_page
from termsift.core.wording import free_name
from termsift.explore.grouping import PERIODS, group_rows
from termsift.files.table import Table
from termsift.monitoring.counting import count_texts
from termsift.monitoring.grid import lay_out
from termsift.monitoring.monitoring import Monitoring, summarise
from termsift.render.monitoring import monitor_page
from termsift.store.table import StoreTable


@dataclass(frozen=True, repr=False)
class MonitorReport(Monitoring, view="monitoring"):
    """What `monitor` found. As a table, it has each class's share in each group and period.

    Attributes
    ----------
    texts, shares, intervals, raw_shares
        The number of texts. For each class, its estimated share of them, the 95% interval of that, and its
        predicted share.
    corrected, uncorrected
        Whether the shares allow for the model's errors, and the classes whose shares do not.
    has_error_record
        Whether the intervals allow for those errors. If not, they are only for the predicted shares.
    random_texts
        For a store, the labelled random texts that give the shares of the whole and their intervals.
    findings, n_findings
        The 30 strongest differences that are beyond chance, and how many there are.
    periods, groups, against
        The same figures for each period, for each value of `by`, and for the earlier texts.
    period
        "day", "week", "month", "quarter" or "year"; None without dates.
    subjects
        For each class, what it is about, with what is `said` of each subject, its `quotes` and its `trend`.
    fit
        The tests for drift: the shares of `unfamiliar`, `doubtful` and `turned_away` texts, the `status`, and
        a warning in `misfits` for each place where a test fired, with its `words` and `examples`.
    is_void
        Whether a warning touches over a tenth of the texts. Each period, group and finding has its own.
    movers, latest
        Each class's move in the `latest` period, or from the earlier texts, and what rise would be found.
    floods
        Texts that stand many times in one period.
    trained_on
        The share of the texts that the model was trained on.
    days, undated, stray_periods
        The first and the last day, the texts with no date, and the periods too far off to be tested.
    """

    files: list[str]

    def to_html(self, language: str = "en", title: str | None = None) -> str:
        """The whole page, in the `language` "en" or "zh", under its own `title` if one is given."""
        return monitor_page(self, self.files, language, title)

    def save(
        self,
        path: str | os.PathLike[str],
        language: str = "en",
        title: str | None = None,
        *,
        force: bool = False,
    ) -> None:
        """Write the page, as in `MonitorReport.to_html`. Without `force`, it replaces only another page."""
        check_replaceable(path, is_page, force)
        page = self.to_html(language, title).encode()
        with atomic_write(path) as stream:
            stream.write(page)


def monitor(
    model: Any,
    X: Any,
    by: Any = None,
    date: Any = None,
    against: Any = None,
    *,
    against_by: Any = None,
    period: str | None = None,
    day_first: bool | None = None,
    top: int = 10,
) -> MonitorReport:
    """Say what is in some texts and what has changed, and test them for drift. It needs no labels.

    Parameters
    ----------
    model
        A `Model` or a fitted estimator.
    X
        A column of texts, or a table from `read`.
    by
        A column of groups, such as products, or a dictionary of several. For a table, one name or a list.
    date
        A column of dates, in any common spelling. For a table, its name.
    against, against_by
        Earlier texts to compare with and, unless they are a table, their groups in the form of `by`.
    period
        "day", "week", "month", "quarter" or "year". By default it suits the span of the dates.
    day_first
        Whether 7/3/2024 is in March. It is needed only if no date in the column settles that.
    top
        Subjects for each class.

    Examples
    --------
    >>> from termsift import Model
    >>> model = Model(["bad", "good"], ["差", "好"], [[20, 0], [0, 20]], bias=[0, 0], priors=[0.2, 0.8])
    >>> before = [f"{room}号房{'差' if room < 5 else '好'}" for room in range(100)]
    >>> now = [f"{room}号房{'差' if room < 130 else '好'}" for room in range(100, 200)]
    >>> result = monitor(model, now, against=before)
    >>> result.shares, result.findings[0].kind
    ({'bad': 0.3, 'good': 0.7}, 'rise')
    """
    model, top = as_classifier(model, "Monitoring"), check_count("`top=`", top)
    if period is not None:
        check_choice("period", period, PERIODS)
    if date is None and (period is not None or (day_first is not None and by is None)):
        raise TermsiftError("`period=` and `day_first=` are about dates. Name their column with `date=`.")
    names, columns = splitting(X, by)
    date_name = free_name("date", names)
    dataset = as_dataset(X, labels="ignored", others=columns | {date_name: date}, model=model)
    if against_by is not None and (against is None or isinstance(against, Table)):
        raise TermsiftError("against_by goes with a column of earlier texts. A table has its own groups.")
    if against is not None:
        earlier = splitting(against, against_by)[1]
        if len(earlier) == len(names) == 1:
            earlier = dict(zip(names, earlier.values(), strict=True))
        against = as_dataset(against, labels="ignored", others=earlier, name="against", model=model)
    groupings = group_rows(dataset, names, column_name(X, date_name, date), period, day_first)
    counts = count_texts(model, dataset, lay_out(groupings, len(model.labels_)), against)
    store = as_dataset(X, labels="optional", model=model) if isinstance(X, StoreTable) else None
    return MonitorReport(**vars(summarise(counts, top, store)), files=dataset.file_names)
