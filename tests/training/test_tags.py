import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import MultiLabelBinarizer

import termsift
from termsift import TagClassifier, TermsiftError
from termsift.data import sampling

WORDS = {
    "delay": ["late", "slow", "迟到"],
    "price": ["costly", "dear", "太贵"],
    "staff": ["rude", "surly", "冷淡"],
}


def tagged(n, seed, noise=0.0):
    random = np.random.default_rng(seed)
    tags = [[tag for tag in WORDS if random.random() < 0.3] for _ in range(n)]
    texts = [
        " ".join(
            [
                *(random.choice(WORDS[tag]) for tag in own if random.random() >= noise),
                *(f"w{word}x" for word in random.integers(80, size=5)),
            ]
        )
        for own in tags
    ]
    return texts, tags


TRAIN, TEST = tagged(400, 0), tagged(200, 1)


@pytest.fixture(scope="module")
def tagger():
    return TagClassifier(assess=True).fit(*TRAIN)


def test_a_text_gets_any_number_of_tags(tagger, tmp_path):
    tagger.save(tmp_path / "model.json")
    for model in (tagger, termsift.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(tagger))):
        assert model.predict(TEST[0]) == TEST[1]
    assert tagger.predict([""]) == [[]]
    assert [sum(counts) for counts in tagger.model_.training.tag_confusion] == pytest.approx([400] * 3, abs=4)


def test_row_order_and_dask_change_nothing(tagger):
    frame = dd.from_pandas(pd.DataFrame({"text": TRAIN[0], "tags": ["|".join(tags) for tags in TRAIN[1]]}), 3)
    tags = frame["tags"].map(lambda cell: cell.split("|"), meta=("tags", object))
    for X, y in ((TRAIN[0][::-1], [tags[::-1] for tags in TRAIN[1][::-1]]), (frame["text"], tags)):
        assert np.array_equal(TagClassifier().fit(X, y).model_.weights_, tagger.model_.weights_)


def test_an_indicator_matrix_works_with_scikit_learn():
    binarizer = MultiLabelBinarizer(classes=["delay", "never", "price", "staff"])
    search = GridSearchCV(TagClassifier(), {"n_terms": [2, 40]}, scoring="f1_micro", cv=2)
    search.fit(TRAIN[0], binarizer.fit_transform(TRAIN[1]))
    assert search.best_params_ == {"n_terms": 40}
    assert f1_score(binarizer.transform(TEST[1]), search.predict(TEST[0]), average="micro") > 0.98
    assert search.predict_proba(TEST[0]).shape == (200, 4)


def test_bans_overrides_and_a_recall_apply_to_tags(tagger):
    fitted = clone(tagger).set_params(ban=["rude"], overrides={"lawyer": "legal", "w7x": "price"}).fit(*TRAIN)
    assert fitted.predict(["rude", "late lawyer"]) == [[], ["delay", "legal"]]
    effect = fitted.model_.training.override_effects[1]
    assert (effect.phrase, effect.fixes, effect.breaks > 5) == ("w7x", 0, True)

    noisy, (texts, tags) = tagged(600, 2, noise=0.3), tagged(600, 3, noise=0.3)
    wanted = [text for text, own in zip(texts, tags, strict=True) if "delay" in own]
    recalls = [
        np.mean(["delay" in own for own in TagClassifier(recall=goal).fit(*noisy).predict(wanted)])
        for goal in ({"delay": 0.4}, {"delay": 0.95})
    ]
    assert recalls[0] < 0.7 < 0.88 < recalls[1]


def test_a_sampled_file_of_tags_is_tallied_whole(write_csv, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_BYTES", 25_000)
    table = write_csv("t.csv", zip(TRAIN[0], map("|".join, TRAIN[1]), strict=True))
    model = termsift.train(termsift.read(table), tags=True).model
    assert model.training.texts_fitted < model.training.texts == 400
    assert model.priors_ == pytest.approx([np.mean([tag in tags for tags in TRAIN[1]]) for tag in WORDS])
    assert model.predict(["late and rude"]) == [["delay", "staff"]]


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, ["a|b"] * 400, "list of tags"),
        ({}, [["a"], []] * 200, "two or more"),
        ({}, np.full((400, 2), 0.5), "only 0 and 1"),
        ({"other": "oos"}, TRAIN[1], "does not apply to tags"),
        ({"selector": "chi2"}, TRAIN[1], "only by forward selection"),
    ],
)
def test_what_does_not_apply_says_so(options, y, message):
    with pytest.raises(TermsiftError, match=message):
        TagClassifier(**options).fit(TRAIN[0], y)


@pytest.mark.parametrize("overrides", [{"lawyer": ["legal", "urgent"]}, [("lawyer", "legal|urgent")]])
def test_an_override_may_give_several_tags_and_no_doubt_drops_them(overrides):
    with pytest.warns(termsift.TermsiftWarning):
        fitted = TagClassifier(overrides=overrides).fit(*TRAIN)
    assert {"legal", "urgent"} <= set(fitted.decide(["my lawyer"], min_confidence=0.999)["prediction"][0])


def test_a_frame_of_indicators_scores_as_its_values_do_and_must_have_every_tag():
    frame = pd.DataFrame({"late": [1, 0, 1, 0] * 10, "rude": [0, 1, 1, 0] * 10})
    texts = ["late parcel", "rude driver", "late and rude", "all fine"] * 10
    fitted = TagClassifier().fit(texts, frame)
    assert fitted.score(texts, frame.to_numpy()) == fitted.score(texts, frame) == 1
    with pytest.raises(termsift.TermsiftError, match="no column"), pytest.warns(termsift.TermsiftWarning):
        TagClassifier(overrides={"lawyer": "legal"}).fit(texts, frame)


def test_a_tag_that_cannot_be_learnt_goes_on_few_texts_unless_a_recall_asks():
    (texts, tags), new = tagged(400, 0), tagged(400, 1)[0]
    is_vip = np.random.default_rng(2).random(400) < 0.12
    tags = [own + ["vip"] * int(vip) for own, vip in zip(tags, is_vip, strict=True)]
    usual, eager = (
        np.mean(["vip" in own for own in TagClassifier(recall=recall).fit(texts, tags).predict(new)])
        for recall in (None, {"vip": 0.9})
    )
    assert usual < 2.5 * is_vip.mean() < eager
