"""Single rows beside their predictions: those whose labels are most in doubt, and some of each error."""

import heapq
import operator
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from termsift.data.dataset import Batch, Dataset, Place
from termsift.data.shortlist import Shortlist
from termsift.evaluation.performance import Performance
from termsift.evaluation.predictions import Predictions, Predictor
from termsift.explore.quotes import deciding_reasons
from termsift.linear.metrics import NO_TAG
from termsift.model.answers import Reason

# The cells of a confusion matrix share this many cases equally, and the fullest cells come first.
_ALL_CASES = 1_800
_MOST_CASES = 20


@dataclass(frozen=True)
class Case:
    """One row. `label` and `predicted` are positions among the labels, or `NO_TAG`."""

    text: str
    place: Place
    cells: dict[str, Any]
    given: Any  # its label or tags, as the row has them
    label: int
    predicted: int
    confidence: float  # in the answer
    label_probability: float  # NaN if the model lacks the row's class
    explainer: int

    @staticmethod
    def of(batch: Batch, predictions: Predictions, at: int) -> "Case":
        position, *figures = (column[at].item() for column in predictions)
        cells = {name: column[position] for name, column in batch.cells.items()}
        return Case(batch.texts[position], batch.place(position), cells, batch.labels[position], *figures)

    def reasons(self, predictor: Predictor) -> list[Reason]:
        """The pieces that count most for and against the prediction.

        No piece favours "none of these". The pieces that favour the row's own class count against it.
        """
        model = predictor.models[self.explainer]
        has_class = 0 <= self.label < len(model.classes_)
        if 0 <= self.predicted < len(model.classes_):
            against = self.label if has_class and self.label != self.predicted else None
            return deciding_reasons(model, self.text, self.predicted, against)
        own = deciding_reasons(model, self.text, self.label, None) if has_class else []
        return [
            replace(reason, contribution=-reason.contribution)
            for reason in own
            if reason.contribution > 0 or self.predicted == NO_TAG
        ]


class Suspects(NamedTuple):
    texts: int
    disputed: int  # the rows whose prediction is not their label
    worst: list[Case]  # those of them whose labels are least probable, worst first


def find_suspects(dataset: Dataset, predictor: Predictor, top: int, copies: bool = True) -> Suspects:
    """The `top` most doubtful rows. Without `copies`, a text that is repeated under one label comes once."""
    parts = dataset.map_parts(partial(_search, predictor, top, copies), "Checking labels")
    texts, disputed, worst = reduce(partial(_join, top, copies), parts)
    return Suspects(texts, disputed, [case for _, case in worst])


def find_examples(
    dataset: Dataset, predictor: Predictor, scores: Performance
) -> dict[tuple[int, int], list[Case]]:
    """A few cases for each cell of the confusion matrix. `scores` are those of the predictor."""
    groups = dataset.total(partial(_examples, predictor, scores), "Quoting errors").groups()
    # Training counts copies once, so a cell may have more rows than it has texts.
    return {
        (true, predicted): groups[cell][: round(texts)]
        for true, predicted, texts in scores.confusion
        if (cell := _cell_number(scores, true, predicted)) in groups
    }


class _Search(NamedTuple):
    """`Suspects` for a part of the rows. Each case has a rank that does not depend on its place."""

    texts: int
    disputed: int
    worst: list[tuple[tuple[float, int, int], Case]]


def _search(predictor: Predictor, top: int, copies: bool, batches: Iterable[Batch]) -> _Search:
    parts = (_search_batch(predictor(batch), batch, top, copies) for batch in batches)
    return reduce(partial(_join, top, copies), parts, _Search(0, 0, []))


def _search_batch(predictions: Predictions, batch: Batch, top: int, copies: bool) -> _Search:
    # A label that the model lacks has no probability, and is no sign of a wrong label.
    is_known = ~np.isnan(predictions.label_probability)
    wrong = predictions.take((predictions.y != predictions.predicted) & is_known)

    # A text with several doubtful tags is listed for the worst.
    worst_first = np.argsort(wrong.label_probability, kind="stable")
    _, first_of_each_row = np.unique(wrong.positions[worst_first], return_index=True)
    wrong = wrong.take(worst_first[first_of_each_row])

    keys = batch.keys[wrong.positions]
    order = np.lexsort((wrong.y, keys, wrong.label_probability))
    if not copies:
        labelled_keys = keys + wrong.y.astype(np.uint64)
        _, first_copies = np.unique(labelled_keys[order], return_index=True)
        order = order[np.sort(first_copies)]
    cases = [(int(keys[at]), Case.of(batch, wrong, at)) for at in order[:top].tolist()]
    ranked = [((case.label_probability, key, case.label), case) for key, case in cases]
    return _Search(len(np.unique(predictions.positions)), len(wrong.y), ranked)


def _join(top: int, copies: bool, first: _Search, second: _Search) -> _Search:
    # Copies have the same rank, so a dictionary keeps the first of them.
    ranked = first.worst + second.worst if copies else list(dict(second.worst + first.worst).items())
    worst = heapq.nsmallest(top, ranked, key=operator.itemgetter(0))
    return _Search(first.texts + second.texts, first.disputed + second.disputed, worst)


def _examples(predictor: Predictor, scores: Performance, batches: Iterable[Batch]) -> Shortlist[Case]:
    fullest = sorted(scores.confusion, key=lambda cell: -cell[2])[:_ALL_CASES]
    quoted = [_cell_number(scores, true, predicted) for true, predicted, _ in fullest]
    examples = Shortlist[Case](_quota([texts for *_, texts in fullest]))
    for batch in batches:
        predictions = predictor(batch)
        cells = _cell_number(scores, predictions.y, predictions.predicted)
        is_shown = np.isin(cells, quoted)
        shown = predictions.take(is_shown)
        examples.offer(
            cells[is_shown],
            np.zeros(len(shown.y)),
            batch.keys[shown.positions],
            partial(Case.of, batch, shown),
        )
    return examples


def _cell_number(scores: Performance, true: Any, predicted: Any) -> Any:
    return (true - NO_TAG) * (len(scores.classes) - NO_TAG) + predicted - NO_TAG


def _quota(sizes: list[float]) -> int:
    """The most cases that a cell may have. Small cells leave their share to the others."""
    fits = (n for n in range(_MOST_CASES, 1, -1) if np.minimum(np.ceil(sizes), n).sum() <= _ALL_CASES)
    return next(fits, 1)
