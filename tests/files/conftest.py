import pytest

from termsift.core import progress
from termsift.files.part import Source
from termsift.files.table import Table


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return str(path)

    return save


@pytest.fixture(scope="session")
def pairs():
    """The texts and labels that the files hold."""

    def pairs(*paths, labels="required", **options):
        batches = Table(Source(tuple(map(str, paths)), **options)).dataset(labels).batches()
        return [pair for batch in batches for pair in zip(batch.texts, batch.labels, strict=True)]

    return pairs


@pytest.fixture(scope="session")
def cells():
    """Every column of a file."""

    def cells(path, **options):
        table = Table(Source((str(path),), **options)).dataset("ignored")
        batches = list(table.batches())
        return {name: [cell for batch in batches for cell in batch.cells[name]] for name in table.columns}

    return cells


@pytest.fixture
def notes():
    heard = []
    listener = progress.Listener()
    listener.note = heard.append
    with progress.listening(listener):
        yield heard
