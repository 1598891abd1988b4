"""Reading in passes, with a cap on the sample so low that the examples exceed it."""

import random

import numpy as np
import pytest

from benchmarks.common import macro_f1, read
from termsift import TermClassifier
from termsift.data import sampling
from termsift.files import dataset
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.text.stream import Stream
from termsift.text.terms.matching import Matcher
from termsift.training.features.corpus import read_corpus
from termsift.training.pipeline import fit_model
from termsift.training.settings import Settings


@pytest.fixture
def rows(english, chinese):
    pairs = list(zip(english[0] + chinese[0], english[1] + chinese[1], strict=True))
    return pairs + pairs[:50]


@pytest.fixture
def capped(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_BYTES", 60_000)
    monkeypatch.setattr(dataset, "BATCH_ROWS", 37)


def corpus_of(path, settings):
    return read_corpus(Table(Source((str(path),))).dataset(), settings)


def assert_exact_tallies(corpus, texts, labels):
    holds = Matcher(corpus.vocabulary.found.terms()).count(texts)[0] > 0
    expected = np.array([(np.array(labels) == label).astype(int) @ holds for label in corpus.classes])
    assert np.array_equal(corpus.contingency_table(corpus.everything).present.toarray(), expected)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [([], {}), (["--split", "words", "--keep", "keep.txt"], {"split": "words", "keep": ["zebra", "很 差"]})],
)
def test_a_file_gives_the_same_model_as_lists(rows, write_csv, cli, tmp_path, arguments, options):
    (tmp_path / "keep.txt").write_text("zebra\n很 差\n", encoding="utf-8")
    assert cli("train", write_csv("data.csv", rows), "-o", "file.json", *arguments).status == 0
    TermClassifier(assess=True, **options).fit(*zip(*rows, strict=True)).save("lists.json")
    assert (tmp_path / "file.json").read_bytes() == (tmp_path / "lists.json").read_bytes()


@pytest.mark.usefixtures("capped")
def test_the_sample_keeps_rare_classes_and_the_tallies_are_exact(rows, write_csv):
    texts, labels = zip(*rows, strict=True)
    corpus = corpus_of(write_csv("data.csv", rows), Settings())
    sampled = dict(zip(corpus.classes, np.bincount(corpus.y), strict=True))
    assert sampled["negative"] == sampled["差评"] == 60
    assert 60 < sampled["positive"] < 150
    assert_exact_tallies(corpus, list(texts), labels)
    np.testing.assert_allclose(
        corpus.priors(corpus.everything), [labels.count(label) / 770 for label in corpus.classes]
    )


@pytest.mark.usefixtures("capped")
def test_a_sorted_file_gives_the_same_model_as_a_shuffled_one(rows, write_csv, cli, tmp_path):
    orders = {
        "sorted": sorted(rows, key=lambda row: row[1]),
        "shuffled": random.Random(0).sample(rows, len(rows)),
    }
    for name, order in orders.items():
        outcome = cli("train", write_csv(f"{name}.csv", order), "-o", f"{name}.json")
        assert "from 770 texts" in outcome.out
        assert "fitted on a sample of 3" in outcome.out
    assert (tmp_path / "sorted.json").read_bytes() == (tmp_path / "shuffled.json").read_bytes()


def test_real_tallies_are_exact(corpora, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_BYTES", 1_200_000)
    # The tallies are compared with plain matching, which also finds the words inside links and numbers.
    monkeypatch.setattr("termsift.text.terms.counting.cut_without_identifiers", Stream.cut)
    data, test, settings = read(corpora, "skew/hotel/train"), read(corpora, "skew/hotel/test"), Settings(1000)
    corpus = corpus_of(corpora / "skew/hotel/train.csv.gz", settings)
    assert len(corpus.y) < 3000
    assert_exact_tallies(corpus, data.texts, data.labels)
    assert macro_f1(test, fit_model(corpus, settings).model.predict(test.texts)) > 85
