import pytest

from termsift import TermClassifier
from termsift.evaluate.review import review_model, review_training
from termsift.evaluate.training_summary import train_model
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.learn.settings import Settings

SETTINGS = Settings(n_terms=50, assess=True)


def test_a_wrong_label_is_explained_by_a_model_that_has_not_learnt_it(write_csv):
    rows = [(f"{word} w{n % 7} n{n}", word) for n in range(30) for word in ("good", "bad")]
    dataset = Table(Source((str(write_csv("t.csv", [*rows, *[("good zebra", "bad")] * 3])),))).dataset()
    result = train_model(dataset, SETTINGS)
    assert result.model.predict(["zebra"]).tolist() == ["bad"]
    assert result.model.explain("zebra").matched
    (suspect,) = review_training(result).evidence.outcomes.suspects
    assert suspect.excerpt.pieces == [("good", 1), (" zebra", 0)]


def test_a_large_corpus_quotes_only_the_rows_that_were_held_out(write_csv, english, monkeypatch):
    monkeypatch.setattr("termsift.learn.cross_validation._MANY_ROWS", 100)
    dataset = Table(Source((str(write_csv("t.csv", zip(*english, strict=True))),))).dataset()
    result = train_model(dataset, SETTINGS)
    outcomes = review_training(result).evidence.outcomes
    assert sum(texts for *_, texts in outcomes.scores.confusion) == len(english[0]) / 5
    assert {cell: len(cases) for cell, cases in outcomes.cells.items()} == {
        (true, guess): min(texts, 20) for true, guess, texts in outcomes.scores.confusion
    }


def test_the_training_texts_under_other_labels_are_refused(english, write_csv):
    path = write_csv(
        "stars.csv",
        [(text, len(label) + (label == "positive")) for text, label in zip(*english, strict=True)],
    )
    with pytest.raises(ValueError, match="None of the labels"):
        review_model(TermClassifier(50).fit(*english).model_, Table(Source((str(path),))).dataset())
