import pickle

from termsift.files import Source, open_table
from termsift.jobs.audit import audit
from termsift.jobs.datasets import TableDataset
from termsift.jobs.review import review_training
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
