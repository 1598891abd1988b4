"""Exported files give termsift's answers, in a bare Python and in Node."""

import csv
import gzip
import json
import shutil
import subprocess
import sys
import unicodedata
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import termsift
from benchmarks.common import NODE_FLAGS
from termsift import Model, TermsiftError
from termsift.model.overrides import Override
from termsift.text.rules import TextRules

# Each reads texts as JSON, and prints the classes and the three answers for each text.
PYTHON = """
import json, runpy, sys
model = runpy.run_path(sys.argv[1])
calls = [model[name] for name in ("predict", "predict_proba", "explain")]
if model["explain"]("")["scale"]:
    calls[1] = lambda text: None
print(json.dumps([model["classes"], [[call(text) for call in calls] for text in json.load(sys.stdin)]]))
"""
NODE = """
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
const { classes, predict, predictProba, explain } = await import(pathToFileURL(process.argv[1]));
const texts = JSON.parse(readFileSync(0, "utf8"));
const probabilities = explain("").scale ? () => null : predictProba;
const answers = texts.map((text) => [predict(text), probabilities(text), explain(text)]);
console.log(JSON.stringify([classes, answers]));
"""
AWKWARD = ["__proto__", "constructor", "</script><!--", '"\'\'\'"""\\', "${x}`\u2028\n", "\ud800", "*/"]


@pytest.fixture(params=["py", "mjs"])
def check(request, tmp_path):
    """Exports a model, and holds the file's answers for some texts to the model's."""
    path = tmp_path / f"model.{request.param}"
    command = [sys.executable, "-I", "-S", "-c", PYTHON]
    if request.param == "mjs":
        node = shutil.which("node") or pytest.skip("Node is not installed")
        command = [node, *NODE_FLAGS, "-e", NODE]

    def compare(model, texts):
        model.export(path)
        done = subprocess.run(
            [*command, path], input=json.dumps(texts), capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stderr
        classes, answers = json.loads(done.stdout)
        labels, probabilities, explanations = zip(*answers, strict=True)
        assert classes == model.classes_.tolist()
        if model.is_ordered:
            np.testing.assert_allclose(labels, model.predict(texts), rtol=0, atol=1e-12)
        else:
            assert list(labels) == list(model.predict(texts))
            np.testing.assert_allclose(probabilities, model.predict_proba(texts), rtol=0, atol=1e-12)
        for text, found in zip(texts, explanations, strict=True):
            expected = model.explain(text).to_dict()
            if request.param == "mjs":
                found["decided_by"], found["turned_away"] = found.pop("decidedBy"), found.pop("turnedAway")
                expected = with_utf16_spans(expected, expected["text"])
            assert found == roughly(expected)
        return path

    return compare


def with_utf16_spans(value, text, is_span=False):
    if isinstance(value, dict):
        return {key: with_utf16_spans(member, text, key.startswith("span")) for key, member in value.items()}
    if isinstance(value, list):
        return [with_utf16_spans(member, text, is_span) for member in value]
    return len(text[:value].encode("utf-16-le", "surrogatepass")) // 2 if is_span else value


def roughly(value):
    if isinstance(value, dict):
        return {key: roughly(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(roughly, value))
    return pytest.approx(value, abs=1e-9) if isinstance(value, float) else value


def test_a_model_of_ordered_labels_gives_scores(check):
    model = Model(["low", "high"], ["好", "dire"], [[0, 6], [5, 0]], [0, 0.5], [0.4, 0.6], scale=(-2, 2.5))
    check(model, ["很好", "dire, dire", "", "好 but dire"])


def test_arbitrary_models_on_arbitrary_unicode(arbitrary, check):
    check(*arbitrary)


def test_a_trained_model(model_file, english, check):
    check(termsift.load(model_file), [*english[0], None, "", 123, "refund " * 1100])


def test_a_version_1_model(english, chinese, check):
    check(termsift.load(Path(__file__).with_name("version_1.json")), english[0][:50] + chinese[0][:50])


def test_texts_from_every_corpus(corpora, check):
    texts, labels = [], []
    for path in sorted(corpora.rglob("*.csv.gz")):
        with gzip.open(path, "rt", encoding="utf-8", newline="") as stream:
            texts += [row["text"] for row in islice(csv.DictReader(stream), 40)]
        labels += [path.parent.name] * (len(texts) - len(labels))
    check(termsift.TermClassifier(2000).fit(texts, labels).model_, texts)


def test_every_character_is_folded_and_cut_alike(check):
    known = [c for c in map(chr, range(0x20000)) if unicodedata.category(c) not in ("Cn", "Co", "Cs")]
    # A wrong fold loses a term, and a wrong kind changes the number of units, which scales the score.
    texts = [
        "x".join(known[at : at + 200]) + " ".join(known[at : at + 200]) for at in range(0, len(known), 200)
    ]
    terms = TextRules().as_terms([*known[::23], *(c for c in known if TextRules().units(c) != [c])])
    weights = np.random.default_rng(0).normal(size=(len(terms), 2))
    check(Model([0, 1], terms, weights, [0, 0], [0.5, 0.5]), texts)


def test_long_runs_of_marks_are_ordered_alike(check):
    rng = np.random.default_rng(0)
    marks = [chr(code) for code in range(0x300, 0x1000) if unicodedata.category(chr(code)).startswith("M")]
    words = ["a" + "".join(rng.choice(rng.choice(marks, n_kinds), 600)) for n_kinds in (2, 3, 9, 30, 200)]
    model = termsift.train(words * 4, [0, 1, 0, 1, 0] * 4, keep=words, assess=False).model
    assert all(model.explain(word).label == label for word, label in zip(words, [0, 1, 0, 1, 0], strict=True))
    check(model, words)


def test_terms_and_labels_stay_data(check):
    rules = TextRules("spaces")
    terms = rules.as_terms(AWKWARD)
    weights, overrides = np.eye(len(terms), len(AWKWARD)) * 9, [Override("tostring", "valueOf")]
    model = Model(AWKWARD, terms, weights, [0] * 7, [1 / 7] * 7, rules=rules, overrides=overrides)
    path = check(model, [*AWKWARD, "toString", "hasOwnProperty"])
    assert path.suffix == ".py" or "</script" not in path.read_text("utf-8")


@pytest.mark.parametrize("classes", [[False, True], [-1, 7], [0.5, 1.5]])
def test_labels_keep_their_type(classes, check):
    check(Model(classes, ["a"], [[9, 0]], [0, 0], [0.4, 0.6]), ["a", "b"])


@pytest.mark.parametrize("name", ["model.js", "model.py"])
def test_the_file_is_small_and_holds_no_record_of_training(name, chinese, english, tmp_path):
    terms = termsift.TermVectorizer().fit(chinese[0] + english[0]).get_feature_names_out().tolist()
    random = np.random.default_rng(0)
    terms = random.choice(terms, 1000, replace=False).tolist()
    model = Model(["a", "b"], terms, random.normal(0, 3, (1000, 2)), [0, 0], [0.5, 0.5]).canonical()
    model.export(tmp_path / name)
    content = (tmp_path / name).read_bytes()
    assert len(gzip.compress(content)) < 60_000
    recorded = model.replace(term_texts=[7] * 1000, forms={terms[0]: ["a phrase"]}).recording(texts=99)
    recorded.export(tmp_path / name)
    assert (tmp_path / name).read_bytes() == content


def test_the_python_file_defines_each_name_once_and_lacks_none(model_file, tmp_path):
    pytest.importorskip("ruff")
    (path,) = termsift.load(model_file).export(tmp_path / "model.py")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select", "F", path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_command_writes_the_types_beside_the_module(cli, model_file, tmp_path):
    assert "model.js and model.d.ts" in cli("export", model_file, "-o", "model.js").err
    assert 'export type Label = "negative" | "positive";' in (tmp_path / "model.d.ts").read_text("utf-8")
    refused = cli("export", model_file, "-o", "model.onnx")
    assert (refused.status, ".py for Python" in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"rules": TextRules("words")}, "segmenter"), ({"classes": [1, 2**53 + 1]}, "would round the label")],
)
def test_what_cannot_be_exported_is_refused(changes, message, tmp_path):
    with pytest.raises(TermsiftError, match=message):
        Model([0, 1], ["好"], [[0, 1]], [0, 0], [0.5, 0.5]).replace(**changes).export(tmp_path / "model.js")
    assert not list(tmp_path.iterdir())


def test_exports_leave_the_same_texts_unanswered(check, arbitrary):
    model, texts = arbitrary
    confidences = np.unique(model.score_texts(texts).confidence.round(6))
    middle = len(confidences) // 2
    cautious = model.replace(min_confidence=confidences[middle - 1 : middle + 1].mean())
    assert 0 < list(cautious.predict(texts)).count(None) < len(texts)
    check(cautious, texts)
