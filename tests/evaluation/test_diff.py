import csv
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import termsift
from termsift import Model, TermsiftError, TermsiftWarning, diff
from termsift.evaluation.diff.paired_scores import paired_scores
from termsift.model.out_of_scope import OutOfScope
from termsift.model.overrides import Override


def model_of(weights, classes=("bad", "good"), **more):
    even = [1 / len(classes)] * len(classes)
    return Model(classes, list(weights), list(weights.values()), [0] * len(classes), even, **more)


OLD = model_of({"差": [4, 0], "好": [0, 4], "贵": [2, 0], "慢": [1, 0], "快": [0, 1]})
NEW = model_of({"差": [5, 1], "好": [0, 4], "不好": [9, 0], "贵": [0, 3], "慢": [3, 0]})


def numbered(text, n):
    return [f"{text} {at}" for at in range(n)]


def scores_of(true, old, new, n_classes):
    labels, ones = sparse.eye_array(n_classes, dtype=bool, format="csr"), np.ones(len(true))
    return paired_scores(labels[true], labels[old], labels[new], ones, ones, range(n_classes), 0)


def test_terms_come_largest_first_and_what_all_classes_share_is_no_change():
    changes = diff(OLD, NEW)
    assert [(one.term, one.kind, one.size) for one in changes.terms] == [
        ("不好", "added", 9),
        ("贵", "flipped", 5),
        ("慢", "reweighted", 2),
        ("快", "removed", 1),
    ]
    assert changes.to_polars()["old_label"].to_list() == [None, "bad", "bad", "good"]
    assert (changes.classes, changes.settings, changes.answers) == ([], [], None)


def test_a_model_does_not_differ_from_itself_in_another_order(model_file, english):
    model = termsift.load(model_file)
    turned = model.replace(
        classes=model.classes_[::-1].tolist(),
        terms=model.terms_[::-1],
        weights=model.weights_[::-1, ::-1],
        bias=model.bias_[::-1],
        priors=model.priors_[::-1],
    )
    changes = diff(model, turned, english[0])
    assert (changes.terms, changes.classes, changes.settings, changes.answers.changed) == ([], [], [], 0)
    assert "the same classes, terms and settings" in str(changes)


def test_classes_and_settings():
    old = OLD.recording(settings={"ban": ["a", "b"], "learner": "svm"})
    new = model_of(
        {"差": [4, 0, 0]}, ("bad", "good", "spam"), overrides=[Override("过敏", "bad", ("不过敏",))]
    )
    changes = diff(old, new.recording(settings={"ban": ["b", "c"], "learner": "svm"}))
    assert [(one.label, one.old is None) for one in changes.classes] == [
        ("spam", True),
        ("bad", False),
        ("good", False),
    ]
    assert [(one.name, one.added, one.removed) for one in changes.settings] == [
        ("overrides", ["过敏 → bad (except 不过敏)"], []),
        ("ban", ["c"], ["a"]),
    ]


def test_each_changed_answer_has_the_terms_behind_it():
    texts, labels = ["好", "不好", "贵，快", "好贵", "贵"], ["good", "bad", "bad", "good", "good"]
    answers = diff(OLD, NEW, texts, labels).answers
    assert [(row.row, row.old, row.new, row.effect) for row in answers.rows] == [
        (2, "bad", "good", "broken"),
        (1, "good", "bad", "fixed"),
        (4, "bad", "good", "fixed"),
    ]
    assert answers.rows[0].reasons == "贵 (+1.77); 快 (-0.35)"
    assert [(move.old, move.new, move.texts) for move in answers.moves] == [
        ("bad", "good", 2),
        ("good", "bad", 1),
    ]
    for row in answers.rows:
        # Terms that add the same in both models are left out, and that leaves the change in log-odds.
        odds = [np.diff(np.log(model.predict_proba([row.text]))).item() for model in (OLD, NEW)]
        assert sum(shift.new - shift.old for shift in row.shifts) == pytest.approx(abs(odds[1] - odds[0]))
    few = diff(OLD, NEW, texts, labels, top=1).answers
    assert (few.changed, few.rows) == (3, answers.rows[:1])


def test_what_had_the_last_word_is_named():
    other = OutOfScope("other", 0.1, 1.0, 0.5, 5.0, {"差": 2.0, "好": 2.0})
    new = OLD.replace(other=other, overrides=[Override("过敏", "legal")])
    with pytest.warns(TermsiftWarning, match="none of these"):
        changes = diff(OLD, new, ["好过敏", "asdf", "好"], ["legal", "weather", "good"])
    assert {row.text: (row.new, row.effect, row.reasons) for row in changes.answers.rows} == {
        "好过敏": ("legal", "fixed", "the new model's override 过敏"),
        "asdf": ("other", "fixed", '"none of these" in the new model'),
    }
    assert "the old model's override" in diff(new, OLD, ["好过敏"]).answers.rows[0].reasons
    renamed = new.replace(other=OutOfScope(**vars(other) | {"label": "unknown"}))
    changes = diff(new, renamed, numbered("asdf", 30), ["other"] * 30)
    assert (changes.answers.changed, changes.scores.micro_f1.new, changes.is_worse) == (30, 1, False)


def test_a_dropped_class_is_a_loss_and_labels_match_across_types():
    old = model_of({"a": [9, 0, 0], "b": [0, 9, 0], "c": [0, 0, 9]}, (1, 2, 3))
    new = model_of({"a": [9, 0], "b": [0, 9]}, ("1", "2"))
    changes = diff(
        old,
        new,
        [*numbered("a", 200), *numbered("b", 200), *numbered("c", 12)],
        [1] * 200 + [2] * 200 + [3] * 12,
    )
    worst = changes.scores.classes[0]
    assert (changes.answers.changed, worst.label, worst.lost, worst.f1.is_loss) == (12, 3, 12, True)
    assert changes.answers.rows[0].shifts[0].term == "c"


def test_tags():
    old = model_of({"a": [9, 0], "b": [0, 9]}, ("x", "y"), thresholds=[0.6, 0.6])
    texts, tags = [*numbered("a b", 20), *numbered("a", 5), "c"], [["x", "y"]] * 20 + [["x"]] * 5 + [[]]
    new = old.replace(thresholds=[0.6, 0.999])
    changes = diff(old, new, texts, tags)
    row, binarise = changes.answers.rows[0], MultiLabelBinarizer(classes=["x", "y"]).fit_transform
    assert (row.old, row.new, row.effect, row.reasons) == (["x", "y"], ["x"], "broken", "a threshold")
    for average, change in (("macro", changes.scores.macro_f1), ("micro", changes.scores.micro_f1)):
        assert change.new == pytest.approx(
            f1_score(binarise(tags), binarise(new.predict(texts)), average=average)
        )
    assert "worse in micro-F1, macro-F1, the F1 of y." in str(changes)
    assert not diff(new, old, texts, tags).is_worse
    assert diff(old.replace(thresholds=None), old, texts, tags).scores.fixed == 21


def test_a_version_1_model(tmp_path):
    old = termsift.load(Path(__file__).parents[1] / "model/version_1.json")
    starred = old.replace(terms=["goo*", *old.terms_[1:]])
    changes = diff(starred, starred.replace(rules=type(old.rules)()))
    assert sorted((one.term, one.kind) for one in changes.terms) == [("goo*", "added"), ("goo*", "removed")]


def test_a_loss_must_be_both_significant_and_larger_than_the_tolerance():
    def losing(n_broken, n_texts, **more):
        texts = [*numbered("不好", n_broken), *numbered("差", n_texts - n_broken), *numbered("好", n_texts)]
        return diff(NEW, OLD, texts, ["bad"] * n_texts + ["good"] * n_texts, top=0, **more)

    slight = losing(15, 1000)
    assert (slight.scores.macro_f1.is_loss, slight.is_worse) == (True, False)
    assert losing(15, 1000, tolerance=0.5).is_worse
    assert losing(30, 1000).is_worse
    assert not losing(30, 1000, tolerance=2).is_worse
    assert not losing(3, 10).is_worse


@pytest.mark.parametrize("tolerance", [-1, 101, float("nan"), "1"])
def test_a_tolerance_is_a_number_of_points(tolerance):
    with pytest.raises(TermsiftError, match="points from 0 to 100"):
        diff(OLD, NEW, tolerance=tolerance)


def test_a_small_file_could_hide_a_large_loss():
    for n_texts in (20, 2000):
        scores = diff(OLD, NEW, numbered("好", n_texts), ["good"] * n_texts).scores
        assert scores.micro_f1.possible_loss == pytest.approx(1.96**2 / n_texts, rel=0.001)
        assert scores.untested == ["bad"]


def test_copies_count_once():
    texts, labels = [*numbered("不好", 30), *numbered("好", 30), "贵"], ["bad"] * 30 + ["good"] * 30 + ["bad"]
    once = diff(NEW, OLD, texts, labels).scores
    # The old model gets the flood wrong, which must not outweigh what the new one breaks.
    flooded = diff(NEW, OLD, texts * 3 + ["贵"] * 500, labels * 3 + ["bad"] * 500).scores
    assert (flooded.macro_f1, flooded.classes, flooded.is_worse) == (once.macro_f1, once.classes, True)
    assert (flooded.texts, flooded.copies, flooded.broken) == (61, 622, 90)
    assert not diff(NEW, OLD, ["不好"] * 30, ["bad"] * 30).is_worse


def test_a_map_applies_to_the_answers_of_a_model_that_has_the_old_names(write_csv):
    three = model_of({"a": [9, 0, 0], "b": [0, 9, 0], "c": [0, 0, 9]}, ("1", "2", "3"))
    merged = model_of({"a": [9, 0], "b": [0, 9], "c": [0, 9]}, ("0", "1"))
    rows = [(text, label) for word, label in zip("abc", "123", strict=True) for text in numbered(word, 20)]
    table = termsift.read(write_csv("test.csv", rows), map="1=0,2=1,3=1")
    for pair in ((three, merged), (merged, three), (merged, merged)):
        changes = diff(*pair, table)
        assert (changes.answers.changed, changes.scores.macro_f1.old, changes.scores.macro_f1.new) == (
            0,
            1,
            1,
        )
    worse = diff(three, merged.replace(weights=[[9, 0], [0, 9], [9, 0]]), table)
    assert worse.is_worse
    assert {(row.old, row.new, row.shifts[0].term) for row in worse.answers.rows} == {("1", "0", "c")}


def test_a_new_tag_is_judged_only_if_the_rows_had_the_choice():
    old = model_of({"a": [9, 0], "b": [0, 9]}, ("x", "y"), thresholds=[0.6, 0.6])
    new = old.replace(overrides=[Override("lawyer", "legal")])
    texts, tags = numbered("a lawyer", 40), [["x"]] * 40
    unasked = diff(old, new, texts, tags)
    assert (unasked.answers.changed, unasked.scores.broken, unasked.is_worse) == (40, 0, False)
    assert (unasked.answers.rows[0].effect, unasked.scores.untested) == ("still right", ["y", "legal"])
    assert diff(new, old, texts, tags).scores.fixed == 0
    asked = diff(old, new, texts, [["x", "legal"], *tags[1:]])
    assert (asked.scores.fixed, asked.scores.broken, asked.is_worse) == (1, 39, True)


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_scikit_learn(seed):
    true, old, new = np.random.default_rng(seed).integers(3, size=(3, 40))
    scores = scores_of(true, old, new, 3)
    assert scores.macro_f1.new == pytest.approx(f1_score(true, new, average="macro"))
    assert scores.micro_f1.old == pytest.approx(accuracy_score(true, old))
    for one in scores.classes:
        assert one.f1.new == pytest.approx(f1_score(true, new, average=None)[one.label])
        assert one.lost == ((true == one.label) & (old == true) & (new != true)).sum()


@pytest.mark.parametrize("seed", range(5))
def test_p_values_are_those_of_swapping_the_answers_at_random(seed):
    random = np.random.default_rng(seed)
    true = random.choice(3, 900, p=[0.6, 0.25, 0.15])
    old, new = (np.where(random.random(900) < 0.7, true, random.integers(3, size=900)) for _ in range(2))
    swaps = random.random((4000, 900)) < 0.5

    def f1(given, k):
        return 2 * ((given == k) & (true == k)).sum(axis=-1) / ((given == k).sum(axis=-1) + (true == k).sum())

    for one in scores_of(true, old, new, 3).classes:
        gaps = f1(np.where(swaps, old, new), one.label) - f1(np.where(swaps, new, old), one.label)
        by_chance = np.mean(gaps >= abs(one.f1.new - one.f1.old))
        assert one.f1.p_value == pytest.approx(by_chance, rel=0.2, abs=0.005)


def test_texts_with_equal_effects_get_the_sign_test():
    scores = scores_of([0] * 100, [0] * 60 + [1] * 40, [1] * 60 + [0] * 40, 2)
    exact = binomtest(40, 100, alternative="less").pvalue
    assert [scores.micro_f1.p_value, scores.classes[0].f1.p_value] == pytest.approx([exact] * 2, rel=0.05)


@pytest.mark.parametrize(("n_classes", "n_texts"), [(2, 60), (2, 1000), (30, 600)])
def test_equally_good_models_seldom_raise_an_alarm(n_classes, n_texts):
    random, alarms = np.random.default_rng(0), []
    for _ in range(200):
        true = random.choice(n_classes, n_texts, p=random.dirichlet([2] * n_classes))
        answers = np.where(
            random.random((2, n_texts)) < 0.85, true, random.integers(n_classes, size=(2, n_texts))
        )
        alarms.append(scores_of(true, *answers, n_classes).is_worse)
    assert np.mean(alarms) <= 0.05


def test_a_model_that_was_trained_on_the_texts_is_named(model_file, english):
    with pytest.warns(TermsiftWarning, match="The new model was trained on all of these texts"):
        diff(model_of({"good": [0, 1]}, ("negative", "positive")), termsift.load(model_file), *english, top=0)


def test_whether_it_is_worse_cannot_be_asked_without_labels():
    with pytest.raises(TermsiftError, match="takes texts with labels"):
        _ = diff(OLD, NEW, ["好"]).is_worse
    with pytest.warns(TermsiftWarning, match="None of the labels"):
        assert diff(OLD, NEW, ["好"], ["五星"]).to_dict()["is_worse"] is None


def test_the_command_gates_a_release(cli, write_csv, tmp_path):
    OLD.save(tmp_path / "old.json")
    NEW.save(tmp_path / "new.json")
    rows = [(text, "bad") for text in numbered("不好\x1b[31m", 30)] + [
        (text, "good") for text in numbered("好", 30)
    ]
    write_csv("test.csv", rows)
    write_csv("texts.csv", [row[:1] for row in rows], ["text"])
    better, worse = (
        cli("diff", *pair, "test.csv", "--fail-if-worse")
        for pair in (("old.json", "new.json"), ("new.json", "old.json"))
    )
    assert (better.status, worse.status, cli("diff", "new.json", "old.json", "test.csv").status) == (0, 1, 0)
    assert "The new model is worse in accuracy, macro-F1" in worse.out
    assert "\x1b" not in worse.out
    allowed = cli("diff", "new.json", "old.json", "test.csv", "--fail-if-worse", "--tolerance", "100")
    assert (allowed.status, "could hide a loss of up to" in allowed.out) == (0, True)
    for files in ([], ["texts.csv"]):
        assert cli("diff", "old.json", "new.json", *files, "--fail-if-worse").status == 2

    document = cli("diff", "old.json", "new.json", "test.csv", "--json", "-o", "changed.csv").json
    assert document == diff(OLD, NEW, termsift.read("test.csv")).to_dict()
    with (tmp_path / "changed.csv").open(encoding="utf-8-sig") as stream:
        changed = list(csv.DictReader(stream))
    assert (len(changed), changed[0]["row"], changed[0]["effect"]) == (30, "2", "fixed")


def test_the_reasons_for_a_change_are_pieces_of_the_text():
    def model(weights):
        rows = [[weight, 0] for weight in weights.values()]
        return Model(["bad", "good"], list(weights), rows, [0, 0], [0.5, 0.5])

    old, new = model({"work*": -2}), model({"sto*": 3, "stopped working": 4})
    (row,) = diff(old, new, ["It Stopped working"]).answers.rows
    (piece,) = row.pieces
    assert (piece.text, piece.span) == ("Stopped working", (3, 18))
    assert piece.contribution == pytest.approx(sum(shift.new - shift.old for shift in row.shifts))
    assert row.reasons == f"Stopped working ({piece.contribution:+.2f})"
