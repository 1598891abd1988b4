"""With a real sentence encoder. `python3 dev.py test-teacher` installs the extra and runs these."""

import csv
import json
import shutil

import numpy as np
import pytest

import termsift
from termsift.data.columns import Columns
from termsift.semisupervised.encoder import ENGLISH, open_teacher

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


def vectors_from(teacher):
    texts = ["the parcel is late", "a good kettle"]
    return open_teacher(teacher, Columns(texts), 1).encode(texts)


@pytest.fixture
def e5_folder(tmp_path):
    from huggingface_hub import snapshot_download

    files = ["*.json", "README.md", "vocab.txt", "model.safetensors"]
    return shutil.copytree(snapshot_download(ENGLISH, allow_patterns=files), tmp_path / "encoder")


def test_the_prefix_does_not_depend_on_the_name_of_the_folder(e5_folder):
    by_name = vectors_from(ENGLISH)
    np.testing.assert_allclose(vectors_from(e5_folder), by_name, atol=1e-5)
    (e5_folder / "README.md").unlink()
    assert not np.allclose(vectors_from(e5_folder), by_name, atol=1e-3)
    settings = {"prompts": {"classification": "query: "}}
    (e5_folder / "config_sentence_transformers.json").write_text(json.dumps(settings))
    np.testing.assert_allclose(vectors_from(e5_folder), by_name, atol=1e-5)


def test_a_static_encoder_teaches(e5_folder, english, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    words = StaticEmbedding(Tokenizer.from_file(str(e5_folder / "tokenizer.json")), embedding_dim=16)
    SentenceTransformer(modules=[words]).save(str(tmp_path / "static"))
    assert vectors_from(tmp_path / "static").shape == (2, 16)
    texts, labels = (column[::6] for column in english)
    model = termsift.TermClassifier(teacher=tmp_path / "static").fit(texts, labels, X_unlabelled=english[0])
    assert model.score(texts, labels) > 0.8


@pytest.mark.parametrize("named_in", ["modules.json", "config.json"])
def test_code_in_a_folder_never_runs(e5_folder, tmp_path, named_in):
    marker = tmp_path / "ran"
    (e5_folder / "custom.py").write_text(f"open({str(marker)!r}, 'w').close()\nclass Custom: ...\n")
    settings = json.loads((e5_folder / named_in).read_text())
    if named_in == "modules.json":
        settings[0]["type"] = "custom.Custom"
    else:
        classes = dict.fromkeys(["AutoConfig", "AutoModel"], "custom.Custom")
        settings |= {"model_type": "custom", "auto_map": classes}
    (e5_folder / named_in).write_text(json.dumps(settings))
    with pytest.raises(termsift.TermsiftError, match="Cannot load the teacher"):
        vectors_from(e5_folder)
    assert not marker.exists()
