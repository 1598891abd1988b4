import pickle

import pytest

from termsift import DomainAdapter, TermClassifier
from termsift.files import Source, open_table
from termsift.jobs.audit import audit
from termsift.jobs.datasets import TableDataset
from termsift.jobs.review import review_model, review_training
from termsift.jobs.train import train_model
from termsift.learn.settings import Settings
from termsift.report.page import model_page

SETTINGS = Settings(n_terms=50, assess=True)


class Scattered(TableDataset):
    """As on a cluster, each file is a part, and work and results travel as pickles."""

    def each_part(self, work, stage):
        for part in self.table.parts():
            yield pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(work))(part.batches())))


def test_parts_add_up_to_the_whole(write_csv, chinese):
    rows = list(zip(*chinese, strict=True))
    table = open_table(Source(tuple(str(write_csv(f"{n}.csv", rows[n::3])) for n in range(3))))
    whole, parts = TableDataset(table), Scattered(table)
    result = train_model(whole, SETTINGS)
    pages = [model_page(review_training(result, dataset, SETTINGS), "m.json") for dataset in (whole, parts)]
    assert pages[0] == pages[1]
    assert "1.csv, row " in pages[0]
    assert audit(whole, SETTINGS, 10) == audit(parts, SETTINGS, 10)


def test_a_wrong_label_is_explained_by_a_model_that_has_not_learnt_it(write_csv):
    rows = [(f"{word} w{n % 7} n{n}", word) for n in range(30) for word in ("good", "bad")]
    dataset = TableDataset(
        open_table(Source((str(write_csv("t.csv", [*rows, *[("good zebra", "bad")] * 3])),)))
    )
    result = train_model(dataset, SETTINGS)
    assert "zebra" in result.model.terms_
    (suspect,) = review_training(result, dataset, SETTINGS).evidence.outcomes.suspects
    assert suspect.excerpt.pieces == [("good", 1), (" zebra", 0)]


def test_a_large_corpus_quotes_only_the_rows_that_were_held_out(write_csv, english, monkeypatch):
    monkeypatch.setattr("termsift.learn.trials._MANY_ROWS", 100)
    dataset = TableDataset(open_table(Source((str(write_csv("t.csv", zip(*english, strict=True))),))))
    result = train_model(dataset, SETTINGS)
    outcomes = review_training(result, dataset, SETTINGS).evidence.outcomes
    assert sum(texts for *_, texts in outcomes.scores.confusion) == len(english[0]) / 5
    assert {cell: len(cases) for cell, cases in outcomes.cells.items()} == {
        (true, guess): min(texts, 20) for true, guess, texts in outcomes.scores.confusion
    }


def test_labels_that_a_model_was_adapted_with_never_make_its_headline(english, examples):
    table = open_table(Source((str(examples / "headphones_en.csv"),)))
    (batch,) = table.batches()
    y_target = batch.labels[:10] + [None] * (len(batch) - 10)
    model = DomainAdapter().fit(*english, X_target=batch.texts, y_target=y_target).model_
    review = review_model(model, TableDataset(table))
    assert review.matrix
    assert review.headline is None


def test_the_training_texts_under_other_labels_are_refused(english, write_csv):
    path = write_csv(
        "stars.csv",
        [(text, len(label) + (label == "positive")) for text, label in zip(*english, strict=True)],
    )
    with pytest.raises(ValueError, match="None of the file's labels"):
        review_model(TermClassifier(50).fit(*english).model_, TableDataset(open_table(Source((str(path),)))))


def test_a_lexicon_model_is_not_stood_in_for_by_one_without(english, examples):
    model = TermClassifier(50, lexicon={"great": 1, "broke": -1}, assess=True).fit(*english).model_
    review = review_model(model, TableDataset(open_table(Source((str(examples / "reviews_en.csv"),)))))
    assert review.matrix[1] == "training"
