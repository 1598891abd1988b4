import pytest

from termsift import TermClassifier, read, train
from termsift.diagnostics.training_review import review_training
from termsift.evaluation.review import review_model


def test_a_wrong_label_is_explained_by_a_model_that_has_not_learnt_it(write_csv):
    rows = [(f"{word} w{n % 7} n{n}", word) for n in range(30) for word in ("good", "bad")]
    table = read(write_csv("t.csv", [*rows, *[("good zebra", "bad")] * 3]))
    result = train(table, n_terms=50)
    assert result.model.predict(["zebra"]).tolist() == ["bad"]
    assert result.model.explain("zebra").matched
    (suspect,) = review_training(result).evidence.outcomes.suspects
    assert suspect.excerpt.pieces == [("good", 1), (" zebra", 0)]


def test_a_large_corpus_quotes_only_the_rows_that_were_held_out(write_csv, english, monkeypatch):
    monkeypatch.setattr("termsift.training.validation.folds._MANY_ROWS", 100)
    table = read(write_csv("t.csv", zip(*english, strict=True)))
    result = train(table, n_terms=50)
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
        review_model(TermClassifier(50).fit(*english).model_, read(path).dataset())
