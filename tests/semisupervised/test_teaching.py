"""Training with unlabelled text, a teacher, or both."""

import json
from collections import Counter

import numpy as np
import pytest

import termsift
from termsift import TagClassifier, TermClassifier, TermsiftError, TermsiftWarning
from termsift.data.columns import Columns
from termsift.data.dataset import BATCH_ROWS
from termsift.semisupervised.encoder import ENGLISH, MULTILINGUAL, open_teacher


@pytest.fixture(scope="module")
def few(make_tickets):
    return make_tickets(36, seed=1)


@pytest.fixture(scope="module")
def many(make_tickets):
    return make_tickets(600, seed=2)[0]


@pytest.fixture(scope="module")
def accuracy(make_tickets):
    texts, labels = make_tickets(600, seed=3)
    return lambda model: np.mean(model.predict(texts) == np.array(labels))


class Noise:
    """An encoder that understands nothing."""

    def encode(self, texts):
        return [np.random.default_rng(list(text.encode())).normal(size=8) for text in texts]


def test_unlabelled_text_beats_the_labels_alone(few, many, accuracy):
    taught = TermClassifier().fit(*few, X_unlabelled=many)
    assert accuracy(taught) > accuracy(TermClassifier().fit(*few)) + 0.15


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_lexicon_with_negative_words_does_not_spoil_the_guesses(hotels, make_domain):
    texts, labels = make_domain("hotel", {"good": 10, "bad": 10}, seed=3)
    model = termsift.train(texts, labels, X_unlabelled=hotels[0], lexicon={"bad0": -2, "good0": 2}).model
    assert model.training.teaching["unlabelled_texts"]
    assert np.mean(model.predict(hotels[0]) == np.array(hotels[1])) > 0.95


def test_a_taught_model_names_its_teacher_and_does_not_need_it(few, many, encoder, accuracy, tmp_path):
    TermClassifier(teacher=encoder).fit(*few, X_unlabelled=many).save(tmp_path / "model.json")
    model = termsift.load(tmp_path / "model.json")
    assert model.training.teaching["teacher"] == "LatentEncoder"
    assert accuracy(model) > 0.93


def test_each_distinct_text_is_encoded_once(few, many, encoder):
    termsift.train(*few, X_unlabelled=[*many, *many, *few[0]], teacher=encoder)
    assert set(many) <= encoder.asked.keys()
    assert set(encoder.asked.values()) == {1}


def test_a_teacher_alone_adds_words_that_no_text_holds(few, encoder, accuracy):
    summary = termsift.train(*few, teacher=encoder)
    seen, model = set(" ".join(few[0]).split()), summary.model
    unseen = {term for term, n_texts in zip(model.terms_, model.term_texts_, strict=True) if not n_texts}
    assert len(unseen) == summary.unseen_terms > 100
    assert not unseen & seen
    assert accuracy(model) > accuracy(TermClassifier().fit(*few)) + 0.2


def test_one_row_for_each_class_is_enough_and_claims_no_score(few, many, encoder, accuracy):
    summary = termsift.train(few[0][:3], few[1][:3], X_unlabelled=many, teacher=encoder)
    assert accuracy(summary.model) > 0.9
    assert summary.to_dict()["macro_f1"] is None
    assert "Nothing was held out" in str(summary)


def test_one_score_is_printed_and_the_comparison_is_recorded(few, many, encoder):
    summary = termsift.train(*few, X_unlabelled=many, teacher=encoder)
    alone, taught = summary.teaching["tried"]
    assert alone["macro_f1"] == pytest.approx(termsift.train(*few).scores.macro_f1, abs=1e-4)
    assert taught["macro_f1"] == pytest.approx(summary.scores.macro_f1, abs=1e-4)
    assert str(summary).count("macro-F1") == 1


@pytest.mark.parametrize("with_texts", [False, True])
def test_shuffled_labels_score_by_chance(make_tickets, many, encoder, with_texts):
    texts, labels = make_tickets(150, seed=4)
    labels = np.random.default_rng(0).permutation(labels)
    # A copy of a held-out text, with a guess for a label, would leak as surely as the text itself.
    more = [*many, *(f"{text}!" for text in texts)] if with_texts else None
    assert termsift.train(texts, labels, X_unlabelled=more, teacher=encoder).scores.macro_f1 < 0.45


def test_a_teacher_that_does_harm_is_not_used(make_tickets, many):
    summary = termsift.train(*make_tickets(150, seed=4), X_unlabelled=many, teacher=Noise())
    assert summary.teaching["teacher"] is None
    assert "The teacher is not used" in str(summary)


def test_unlabelled_text_that_does_harm_is_not_used(make_tickets):
    """The unlabelled texts are from another shop, where each of the words goes with any topic."""
    texts, labels = make_tickets(150, seed=4)
    words = np.random.default_rng(0).permutation(sorted(set(" ".join(texts).split()))).tolist()
    themes = [words[start::3] for start in range(3)]
    others = [" ".join(np.random.default_rng(at).choice(themes[at % 3], 8)) for at in range(3000)]
    summary = termsift.train(texts, labels, X_unlabelled=others)
    alone, taught = (tried["macro_f1"] for tried in summary.teaching["tried"])
    assert alone > taught
    assert (summary.teaching["unlabelled_texts"], summary.scores.macro_f1) == (
        0,
        pytest.approx(alone, abs=1e-4),
    )
    assert "The unlabelled texts are not used, because" in str(summary)


@pytest.mark.parametrize("with_texts", [False, True])
def test_bans_and_kept_terms_hold(few, many, encoder, with_texts):
    more = many if with_texts else None
    plain = TermClassifier(teacher=encoder).fit(*few, X_unlabelled=more).model_
    banned = [term for terms in plain.leading_terms(3).values() for term in terms if term.isalpha()]
    kept = Counter(" ".join(few[0]).split()).most_common(1)[0][0]
    model = TermClassifier(teacher=encoder, ban=banned, keep=[kept]).fit(*few, X_unlabelled=more).model_
    assert banned
    assert kept in model.terms_
    assert not any(model.explain(word).contributions for word in banned)


def test_row_order_and_threads_change_nothing(few, many, encoder, tmp_path):
    for name, step, n_jobs in (("one", 1, 1), ("other", -1, 2)):
        classifier = TermClassifier(teacher=encoder, n_jobs=n_jobs)
        classifier.fit(few[0][::step], few[1][::step], X_unlabelled=many[::step]).save(tmp_path / name)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "other").read_bytes()


def test_tags_are_taught_too(few, many, encoder, make_tickets):
    texts, labels = make_tickets(300, seed=5)

    def share_right(tagger):
        return np.mean([tags == [label] for tags, label in zip(tagger.predict(texts), labels, strict=True)])

    tags = [[label] for label in few[1]]
    taught = TagClassifier(teacher=encoder).fit(few[0], tags, X_unlabelled=many)
    assert share_right(taught) > share_right(TagClassifier().fit(few[0], tags)) + 0.2


def test_too_few_unlabelled_texts_are_not_used(few, many):
    with pytest.warns(TermsiftWarning, match="only 10 different texts"):
        summary = termsift.train(*few, X_unlabelled=many[:10])
    assert "teaching" not in summary.to_dict()


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (lambda n: np.ones(n), "one row of numbers for each text"),
        (lambda n: np.ones((n + 1, 4)), r"of shape \(3, 4\)"),
        (lambda n: np.ones((n, 4, 2)), "one row of numbers for each text"),
        (lambda n: ["a"] * n, "gave a list"),
        (lambda n: np.full((n, 4), np.nan), "not finite"),
    ],
)
def test_bad_vectors_are_refused_at_the_first_call(few, many, vectors, message):
    calls = []

    class Broken:
        def encode(self, texts):
            calls.append(len(texts))
            return vectors(len(texts))

    with pytest.raises(TermsiftError, match=message):
        termsift.train(*few, X_unlabelled=many, teacher=Broken())
    assert calls == [2]


@pytest.mark.parametrize(("file", "name"), [("reviews_en.csv", ENGLISH), ("reviews_zh.csv", MULTILINGUAL)])
def test_auto_goes_by_the_language_and_says_so(cli, examples, monkeypatch, file, name):
    loaded = []
    monkeypatch.setattr(
        "termsift.semisupervised.encoder._SentenceEncoder", lambda name, _: loaded.append(name) or Noise()
    )
    assert name in cli("suggest", examples / file, "--teacher", "auto", "-o", "sheet.csv").err
    assert loaded == [name]


@pytest.mark.parametrize("step", [1, -1])
def test_auto_does_not_depend_on_the_order_of_the_rows(english, chinese, monkeypatch, step):
    loaded = []
    monkeypatch.setattr(
        "termsift.semisupervised.encoder._SentenceEncoder", lambda name, _: loaded.append(name) or Noise()
    )
    texts = [f"{text} {n}" for n in range(BATCH_ROWS // 360 + 1) for text in english[0]]
    texts += [f"{text} {n}" for n in range(BATCH_ROWS // 360 + 9) for text in chinese[0]]
    open_teacher("auto", Columns(texts[::step]), n_jobs=1)
    assert loaded == [MULTILINGUAL]


def test_a_teacher_must_encode(few):
    with pytest.raises(TermsiftError, match=r"encode\(texts\)"):
        termsift.train(*few, teacher=3)


def test_a_missing_extra_is_named(few, monkeypatch):
    monkeypatch.setattr("termsift.semisupervised.encoder.find_spec", lambda name: None)
    with pytest.raises(TermsiftError, match=r"\.\[teacher\]"):
        termsift.train(*few, teacher="auto")


def test_a_teacher_carries_a_model_where_no_term_does(make_domain, make_encoder, hotels):
    texts, labels = make_domain("laptop", {"good": 150, "bad": 50}, seed=1)
    pretraining = [
        f"{one} {other}"
        for one, other in zip(
            *(make_domain(name, {"good": 500, "bad": 500}, seed=7)[0] for name in ("hotel", "laptop")),
            strict=True,
        )
    ]
    result = termsift.adapt(*hotels, X_target=texts, teacher=make_encoder(pretraining, 3))
    assert result.model.training.teaching == {"teacher": "LatentEncoder"}
    assert np.mean(result.model.predict(texts) == np.array(labels)) > 0.97
    assert result.changes.mix.target["bad"] == pytest.approx(0.25, abs=0.03)


def test_adapting_passes_over_a_teacher_that_understands_nothing(hotels, laptops):
    with pytest.warns(TermsiftWarning, match="Noise is not used"):
        result = termsift.adapt(*hotels, X_target=laptops[0], teacher=Noise())
    assert not result.model.training.teaching


def test_one_file_gives_the_model_of_two(cli, write_csv, few, many, tmp_path):
    write_csv("few.csv", zip(*few, strict=True))
    write_csv("many.csv", ([text] for text in many), header=["text"])
    write_csv("all.csv", [*zip(*few, strict=True), *((text, "") for text in many)])
    assert "--unlabelled" in cli("train", "all.csv", "-o", "alone.json").err
    one = cli("train", "all.csv", "--unlabelled", "all.csv", "-o", "one.json", "--json").json
    assert one == cli("train", "few.csv", "--unlabelled", "many.csv", "-o", "two.json", "--json").json
    assert one["teaching"]["unlabelled_texts"] == len(many)
    assert json.loads((tmp_path / "one.json").read_text()) == json.loads((tmp_path / "two.json").read_text())
    assert "--unlabelled" in cli("train", "few.csv", "--like", "one.json", "-o", "next.json").err


def test_one_file_of_tags_is_refused_since_an_empty_cell_is_no_tag(cli, write_csv, few, many):
    write_csv("all.csv", [*zip(*few, strict=True), *((text, "") for text in many)])
    outcome = cli("train", "all.csv", "--tags", "--unlabelled", "all.csv", "-o", "model.json")
    assert outcome.status == 2
    assert "a file of their own" in outcome.err
