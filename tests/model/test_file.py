import json
import pickle
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import termsift
from termsift import ModelFileError, TermClassifier
from termsift.evaluation.performance import Performance
from termsift.model import file

VERSION_1 = Path(__file__).with_name("version_1.json")
PROBES = ["質量很差！", "Not GOOD, don’t buy 👍🏽", "ＧＯＯＤ good", "cafe\u0301 C++", "nothing"]


def test_a_version_1_model_always_gives_these_answers():
    """The figures were worked out from the formula in docs/reference/model-format.md."""
    scores = termsift.load(VERSION_1).score_texts(PROBES).scores
    prior = np.log(0.25 / 0.75)
    expected = [
        0.5 * 2 / 3 + prior / 3 + (4 + 2) / 10**0.5,
        0.5 + (7 + 1.5 - 3 - 2) / 11**0.5,
        0.5 / 3 + prior * 2 / 3 - 3 * (1 + np.log(2)) / 7**0.5,
        0.5 * 2 / 3 + prior / 3 - (1 + 0.25) / 7**0.5,
        prior,
    ]
    np.testing.assert_allclose(scores[:, 0] - scores[:, 1], expected)


@pytest.mark.parametrize(
    "labels",
    [
        ["credit card", "a,b", "退款 退货"],
        ["007", "7", '"\n\ud800'],
        [3, -1, 10**18],
        [2**63 + 1, 2**63 + 2, 1],
        [True, False],
        [1.0, 2.0],
    ],
)
def test_labels_keep_their_values_and_types(labels, tmp_path):
    texts = ["alpha beta", "gamma delta", "服务"][: len(labels)]
    TermClassifier().fit(texts * 4, labels * 4).save(tmp_path / "model.json")
    predicted = termsift.load(tmp_path / "model.json").predict(texts).tolist()
    assert [(type(label), label) for label in predicted] == [(type(label), label) for label in labels]


@pytest.mark.parametrize(
    "options", [{}, {"split": "words", "dictionary": ["前台服务"]}, {"learner": "naive-bayes"}]
)
def test_a_loaded_model_is_the_saved_one(chinese, options, tmp_path):
    texts, labels = chinese[0], [label + str(len(text) % 2) for text, label in zip(*chinese, strict=True)]
    fitted = TermClassifier(100, assess=True, **options).fit(texts, labels)
    fitted.save(tmp_path / "first.json")
    loaded = termsift.load(tmp_path / "first.json")
    loaded.save(tmp_path / "second.json")
    assert np.array_equal(loaded.predict_proba(texts), fitted.predict_proba(texts))
    assert (tmp_path / "first.json").read_bytes() == (tmp_path / "second.json").read_bytes()


def test_one_term_to_a_line_and_no_text(model_file, english):
    content = model_file.read_text(encoding="utf-8")
    rows = [json.loads(line.rstrip(",")) for line in content.splitlines() if line.startswith("    [")]
    assert [row[0] for row in rows] == termsift.load(model_file).terms_
    assert not [text for text in english[0] if len(text.split()) > 2 and text.lower() in content]


def edited(tmp_path, old, new):
    content = VERSION_1.read_text(encoding="utf-8")
    assert old in content
    (tmp_path / "model.json").write_text(content.replace(old, new, 1), encoding="utf-8")
    return tmp_path / "model.json"


def test_a_file_edited_by_hand_works(tmp_path):
    path = edited(tmp_path, '["差",', '["Ｒｅｆｕｎｄ  Now", 0, {"negative": 20}], ["差",')
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert termsift.load(path).predict(["refund now"]).tolist() == ["negative"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 5', "later termsift"),
        ('"text_rules": 1', '"text_rules": 2', "later termsift"),
        ('"version": 1', '"version": "1"', "version should be a whole number"),
        ('"weighting"', '"weighing"', "weighing is not part of the format"),
        ('"log"', '"sqrt"', "Unknown frequency"),
        ('"prior": 0.25', '"prior": 0', "prior"),
        ('"label": "positive"', '"label": "negative"', "listed twice"),
        ('"label": "positive"', '"label": 1', "different types"),
        ('["good"', '["差"', "'差' is listed twice"),
        ('["good"', '[" "', "must have 1 to"),
        ('{"negative": 4.0}', '{"negative": NaN}', "bad weight"),
        ('{"negative": 4.0}', '{"negative": 1e308}', "bad weight"),
        ('{"negative": 4.0}', '{"negativ": 4}', "unknown class"),
        ('{"negative": 4.0}', '{"negative": 4, "negative": 5}', "given twice"),
        ("[0, 0, 20.0]", "[0, 2, 20.0]", "confusion"),
        ('"auto"', "[" * 30 + "]" * 30, "nested"),
        pytest.param('"auto"', "[" * 100_000, "nested", id="very deep"),
        ("\n  ]\n}", "", "cut short"),
    ],
)
def test_a_damaged_file_names_its_fault(tmp_path, old, new, message):
    with pytest.raises(ModelFileError, match=message):
        termsift.load(edited(tmp_path, old, new))


def test_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "model.json").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ModelFileError, match="not a termsift model"):
        termsift.load(tmp_path / "model.json")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_MODEL_BYTES", "larger"), ("MAX_MODEL_WEIGHTS", "weights")]
)
def test_a_model_past_a_limit_is_refused(limit, message, monkeypatch):
    monkeypatch.setattr(file, limit, 10)
    with pytest.raises(ModelFileError, match=message):
        termsift.load(VERSION_1)


@pytest.mark.filterwarnings("error")
def test_any_change_of_bytes_gives_a_working_model_or_our_error(tmp_path):
    original, chance, path = VERSION_1.read_bytes(), random.Random(0), tmp_path / "model.json"
    pieces = [
        b"",
        b"-",
        b"0",
        b"9" * 400,
        b"e99",
        b"e-999",
        b"null",
        b"true",
        b"[]",
        b"{}",
        b'""',
        b"\\ud800",
        b"\xff",
    ]
    n_loaded = 0
    for _ in range(4000):
        at = chance.randrange(len(original))
        piece = chance.choice([chance.choice(pieces), chance.randbytes(1)])
        path.write_bytes(original[:at] + piece + original[at + chance.choice([0, 1, 1, 3, 9]) :])
        with suppress(ModelFileError):
            model = termsift.load(path)
            np.testing.assert_allclose(model.predict_proba(PROBES).sum(axis=1), 1)
            assert model.explain(PROBES[0]).label in model.terms_by_class()
            assert 0 <= Performance.held_out(model).macro_f1 <= 1
            n_loaded += 1
    assert 100 < n_loaded < 2000
