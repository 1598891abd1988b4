"""A job of several passes reads a small dataset once, and holds nothing of a large one."""

import pytest

from termsift.data import columns
from termsift.data.columns import Columns


class Watched(Columns):
    def batches(self):
        self.readings.append(None)
        return super().batches()


def texts_of(batches):
    return [text for batch in batches for text in batch.texts]


@pytest.mark.parametrize(("n_rows", "n_readings"), [(6, 2), (60, 4)])
def test_only_a_few_batches_are_held_and_only_after_a_whole_pass(n_rows, n_readings, monkeypatch):
    monkeypatch.setattr(columns, "BATCH_ROWS", 2)
    texts = list(map(str, range(n_rows)))
    dataset = Watched(texts)
    dataset.readings = []
    job = dataset.for_several_passes()
    job.total(next, "Stopping early")
    assert [job.total(texts_of, "Reading") for _ in range(3)] == [texts] * 3
    assert len(dataset.readings) == n_readings
    dataset.total(texts_of, "Another job")
    assert len(dataset.readings) == n_readings + 1
