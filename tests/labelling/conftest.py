import pytest

import termsift


@pytest.fixture
def path(tmp_path):
    return tmp_path / "texts.labels"


@pytest.fixture
def labels(path):
    """A store of four texts, none of them labelled."""
    labels = termsift.Labels(path, classes=["good", "bad"])
    labels.add(["one", "two", "three", "four"])
    return labels


@pytest.fixture
def given():
    """The label of each text of a store that has one."""

    def read(labels):
        rows = labels.to_polars().select("text", "label").rows()
        return {text: label for text, label in rows if label is not None}

    return read
