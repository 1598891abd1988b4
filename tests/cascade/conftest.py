import shutil

import pytest

import termsift
from tests.cascade.traffic import TOPICS, Oracle, tickets


@pytest.fixture(scope="session")
def warm_store(tmp_path_factory):
    """A store that started from an unfiltered log, and has its model. Tests take a copy."""
    path, texts = tmp_path_factory.mktemp("warm") / "warm.labels", tickets(2000, seed=100)
    termsift.Labels(path, TOPICS).add(texts, Oracle()(texts), from_llm="log", unfiltered=True)
    assert termsift.Cascade(Oracle(), path, random_state=0).model
    return path


@pytest.fixture
def path(warm_store, tmp_path):
    return shutil.copy(warm_store, tmp_path / "tickets.labels")


@pytest.fixture
def llm():
    return Oracle()


@pytest.fixture
def cascade(llm, path):
    return termsift.Cascade(llm, path, random_state=1)
