"""With a real sentence encoder. `python3 dev.py test-teacher` installs the extra and runs these."""

import csv

import numpy as np
import pytest

import termsift

pytestmark = pytest.mark.teacher

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def test_a_teacher_by_name_beats_the_labels_alone(cli, write_csv, english, examples):
    rows = np.random.default_rng(0).permutation(np.transpose(english)).tolist()
    write_csv("few.csv", rows[:60])
    write_csv("rest.csv", rows[60:])
    more = "--unlabelled", examples / "reviews_en.csv", "--teacher", MINILM
    assert cli("train", "few.csv", *more, "-o", "taught.json").status == 0
    cli("train", "few.csv", "-o", "alone.json")
    alone, taught = (
        cli("evaluate", name, "rest.csv", "--json").json["macro_f1"] for name in ("alone.json", "taught.json")
    )
    assert termsift.load("taught.json").training.teaching["teacher"] == MINILM
    assert taught > alone


def test_word_vectors_bring_words_that_no_text_holds(examples):
    with (examples / "tickets_en.csv").open(encoding="utf-8") as stream:
        rows = [row for row in list(csv.reader(stream))[1:] if row[1] in ("billing", "delivery")][:14]
    assert "shipment" not in " ".join(text for text, _ in rows).lower()
    model = termsift.train(*zip(*rows, strict=True), teacher=MINILM).model
    assert model.predict(["shipment", "payments"]).tolist() == ["delivery", "billing"]


def test_a_folder_that_holds_no_encoder(cli, examples, tmp_path):
    (tmp_path / "empty").mkdir()
    outcome = cli("suggest", examples / "reviews_en.csv", "--teacher", tmp_path / "empty", "-o", "sheet.csv")
    assert outcome.status == 2
    assert "Cannot load the teacher" in outcome.err
