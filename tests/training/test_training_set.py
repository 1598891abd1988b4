"""A training set counts once, takes new labels, and knows where they came from."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import termsift
from termsift.data.columns import Columns
from termsift.data.provenance import Provenance
from termsift.semisupervised.reading import read_training_set
from termsift.semisupervised.training import train_model
from termsift.training.features import vocabulary
from termsift.training.settings import Settings


class Stored(Columns):
    """Rows with a provenance, as a store of labels gives them."""

    def __init__(self, texts, labels, provenance, tags=False):
        super().__init__(texts, labels, tags=tags)
        self._provenance = provenance

    def batches(self):
        return (replace(batch, provenance=self._provenance) for batch in super().batches())


class LetterEncoder:
    def __init__(self):
        self.asked = Counter()

    def encode(self, texts):
        self.asked.update(texts)
        return [[text.count(letter) + 0.1 for letter in "abcdefghijklmnopqrstuvwxyz"] for text in texts]


@pytest.fixture
def countings(monkeypatch):
    sizes, count_terms = [], vocabulary.count_terms

    def counting(texts, *arguments):
        sizes.append(len(texts))
        return count_terms(texts, *arguments)

    monkeypatch.setattr(vocabulary, "count_terms", counting)
    return sizes


def some(rows, chosen):
    return Columns(rows[0][chosen], rows[1][chosen])


def test_refitting_counts_and_encodes_no_text(english, countings):
    encoder, texts = LetterEncoder(), set(english[0])
    data = read_training_set(some(english, slice(0, None, 6)), Settings(teacher=encoder), Columns(english[0]))
    train_model(data)
    encoded = {text: encoder.asked[text] for text in texts}
    for step in (5, 4):
        trained = train_model(data := data.with_labels(some(english, slice(0, None, step))))
        assert trained.model.training.texts == len(english[0][::step])
    assert countings == [len(texts) + 2]  # The two class names are counted with the first labels.
    assert encoded == {text: encoder.asked[text] for text in texts} == dict.fromkeys(texts, 1)


@pytest.mark.parametrize("language", ["english", "chinese"])
@pytest.mark.parametrize("options", [{}, {"keep": ["the", "很"], "other": "none"}])
def test_new_labels_give_the_model_that_a_new_set_would(language, options, request, tmp_path):
    rows, settings = request.getfixturevalue(language), Settings(**options)
    old = read_training_set(some(rows, slice(0, None, 7)), settings, Columns(rows[0]))
    train_model(old)
    new = some(rows, slice(1, None, 4))
    files = tmp_path / "relabelled.json", tmp_path / "fresh.json"
    train_model(old.with_labels(new)).model.save(files[0])
    train_model(read_training_set(new, settings, Columns(rows[0]))).model.save(files[1])
    assert files[0].read_bytes() == files[1].read_bytes()


def test_the_labelled_rows_have_the_terms_that_they_have_alone(chinese):
    labelled = some(chinese, slice(0, None, 3))
    alone, pooled = (
        read_training_set(labelled, Settings(), more).corpus for more in (None, Columns(chinese[0]))
    )
    assert pooled.vocabulary.found.terms() == alone.vocabulary.found.terms()
    assert (pooled.vocabulary.frequencies != alone.vocabulary.frequencies).nnz == 0
    assert np.array_equal(*(one.vocabulary.eligible(one.everything) for one in (alone, pooled)))


def test_classes_may_change_and_only_a_new_text_is_counted(english, countings):
    texts, labels = english
    data = read_training_set(Columns(texts, labels), Settings(50))
    assert data.corpus.classes == ["negative", "positive"]
    renamed = ["broke" if "broke" in text else label for text, label in zip(texts, labels, strict=True)]
    assert "broke" in train_model(data.with_labels(Columns(texts, renamed))).model.classes_
    assert len(countings) == 1
    longer = data.with_labels(Columns([*texts, "zebra one", "zebra two"], [*labels, "zebra", "zebra"]))
    assert train_model(longer).model.predict(["zebra"]).tolist() == ["zebra"]
    assert len(countings) == 2


def test_only_the_random_rows_of_a_store_are_scored(english):
    texts, labels = english[0][::6], english[1][::6]
    facts = [Provenance(is_random=at % 3 == 0) for at in range(len(texts))]
    data = read_training_set(Stored(texts, labels, facts), Settings(), Columns(english[0]))
    assert set(np.array(data.corpus.sample.texts)[data.corpus.is_random]) == set(texts[::3])
    training = train_model(data).model.training
    assert training.teaching["random_texts"] == sum(cell[2] for cell in training.confusion) == 20
    assert sum(cell[2] for cell in training.confusion if cell[0] == 0) == labels[::3].count("negative")


@pytest.mark.parametrize("n_terms", ["auto", 10])
def test_a_tag_that_is_unknown_for_old_rows_is_not_absent_from_them(n_terms):
    random, words = np.random.default_rng(0), ["late", "rude", "dear"]
    tags = [[word for word in words if random.random() < 0.3] for _ in range(600)]
    texts = [" ".join([*own, *(f"w{n}" for n in random.integers(50, size=4))]) for own in tags]
    told = [[tag for tag in own if tag != "dear" or at >= 500] for at, own in enumerate(tags)]
    facts = [Provenance(unknown_tags=frozenset(["dear"] * (at < 500))) for at in range(600)]
    data = read_training_set(Stored(texts, told, facts, tags=True), Settings(n_terms, assess=True))
    model = train_model(data).model
    assert model.predict_proba(["w1 dear w2 w3"])[0, 0] > 0.8
    right, wrong, missed, rest = model.training.tag_confusion[0]
    assert (right, wrong, missed) == (sum("dear" in own for own in told), 0, 0)
    assert right + rest == 100


def test_a_single_row_gives_a_model_only_short_units(english):
    texts, labels = (
        [*english[0], "Jonathan Pemberton zonk b52 张三丰"],
        [*english[1], "new"],
    )
    model = termsift.train(texts, labels, other="none").model
    own = {entry.term for entry in model.terms_by_class()["new"] if entry.texts == 1}
    assert own
    assert model.explain(texts[-1]).favoured == "new"
    assert all(len(term.rstrip("*")) <= (4 if term.isascii() else 1) and term != "b52" for term in own)
    assert not {"jonathan", "pemberton", "zonk", "张"} & model.other.words.keys()


def test_a_single_row_offers_only_short_units(english):
    labelled = Columns([*english[0], "Jonathan zonk b52 张三丰"], [*english[1], "new"])
    corpus = read_training_set(labelled, Settings()).corpus
    offered = set(corpus.vocabulary.spell(corpus.vocabulary.eligible(corpus.everything)))
    assert {"jona*", "zonk*", "张"} <= offered
    assert not {"jonat*", "jonathan", "b52", "张三", "张三丰", "jonathan zonk"} & offered


def test_past_500_labels_a_single_row_gives_a_large_class_nothing(english, chinese):
    texts, labels = english[0] + chinese[0], english[1] + chinese[1]
    assert termsift.train(texts, labels, n_terms=50_000, assess=False).model.term_texts_.min() == 2
