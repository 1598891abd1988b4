"""Word beginnings, few weights, little data and near-copies."""

import numpy as np
import pytest

from benchmarks import peers
from benchmarks.common import Split, macro_f1, read
from termsift import TermClassifier, TermsiftWarning, TermVectorizer, train


def intents(n_classes, each, seed=0):
    """Texts with two words of their own class's six, among common ones."""
    random = np.random.default_rng(seed)
    words = ["".join(random.choice(list("abcdefghijklmnop"), 8)) for _ in range(6 * n_classes + 60)]
    labels = np.repeat(np.arange(n_classes), each)
    texts = [
        " ".join([*random.choice(words[6 * k : 6 * k + 6], 2), *random.choice(words[-60:], 6)])
        for k in labels
    ]
    return texts, labels.tolist()


def test_a_beginning_covers_inflections_and_slips_and_marks_the_whole_word(english):
    model = TermClassifier().fit(*english).model_
    for word in ("Refunding", "refud"):
        (part, *_) = model.explain(f"{word} now").contributions
        assert (part.term[-1], part.spans, part.contribution > 0) == ("*", [(0, len(word))], True)
        assert "refund" in model.forms_[part.term]


@pytest.mark.parametrize("ban", ["refund", "refun*", "Ref*"])
def test_a_banned_word_contributes_nothing_through_a_beginning(english, ban):
    assert not TermClassifier(9000, ban=[ban]).fit(*english).explain("refund").matched


def test_a_beginning_can_be_kept(english):
    assert "disappoi*" in TermClassifier(20, keep=["Disappoi*"]).fit(*english).terms_


@pytest.mark.parametrize(
    "options", [{"selector": "three-way"}, {"selector": "reduct"}, {"beginnings": False}]
)
def test_published_methods_keep_to_whole_terms(english, options):
    assert not [term for term in TermClassifier(300, **options).fit(*english).terms_ if term.endswith("*")]


def test_the_vectorizer_offers_beginnings():
    vectorizer = TermVectorizer(beginnings=True)
    counts = vectorizer.fit_transform(texts := ["Refund refunded", "ref 12345 退款"])
    assert counts[:, vectorizer.terms_.index("ref*")].toarray().tolist() == [[2], [1]]
    assert (vectorizer.transform(texts) != counts).nnz == 0
    assert "ref*" not in TermVectorizer().fit(texts).terms_


def test_auto_keeps_few_weights_and_scores_the_short_model():
    texts, labels = intents(30, 60)
    summary = train(texts[::2], labels[::2])
    model = summary.model
    assert model.n_weights_ == np.count_nonzero(model.weights_) < 0.2 * model.weights_.size
    assert np.median(np.count_nonzero(model.weights_, axis=1)) <= 3
    assert np.mean(model.predict(texts[1::2]) == labels[1::2]) == pytest.approx(
        summary.scores.accuracy, abs=0.03
    )


def test_a_given_number_of_terms_survives_the_choice_of_weights():
    model = TermClassifier(100).fit(*intents(10, 30)).model_
    assert np.count_nonzero(model.weights_.any(axis=1)) == 100


def test_a_handful_of_uneven_texts_does_not_make_every_text_one_class(corpora):
    data = read(corpora, "transfer/en/books")
    labels, shares = np.array(data.labels), []
    for seed in range(4):
        order = np.random.default_rng(seed).permutation(len(labels))
        rows = [*order[labels[order] == "positive"][:12], *order[labels[order] == "negative"][:7]]
        fitted = TermClassifier().fit([data.texts[row] for row in rows], labels[rows])
        shares.append(np.mean(fitted.predict(data.texts) == "negative"))
    assert 0.25 < np.mean(shares) < 0.75


def test_little_data_keeps_up_with_a_plain_svm(corpora):
    data, test = (read(corpora, f"topics/thucnews/{part}") for part in ("train", "test"))
    few = Split(*(column[::150] for column in data))
    ours, theirs = (
        macro_f1(test, model.fit(*few[:2]).predict(test.texts))
        for model in (TermClassifier(), peers.plain_svm(True))
    )
    assert ours > theirs - 1


@pytest.mark.parametrize("copy", ["{}!", "RT @ann: {}", "{} (ref 4021{})"])
@pytest.mark.parametrize("language", ["english", "chinese"])
def test_near_copies_cannot_make_random_labels_look_learnable(request, language, copy):
    texts = request.getfixturevalue(language)[0]
    labels = np.random.default_rng(0).integers(2, size=len(texts)).tolist()
    copies = [copy.format(text, at) for at, text in enumerate(texts)]
    assert train(texts + copies, labels * 2).scores.macro_f1 < 0.6


def test_one_large_template_leaves_no_fold_empty():
    template = "Dear team, about my order number {} from last week: I would say that it was {}, thank you"
    rows = [(template.format(n, word), word) for n in range(50) for word in ("great", "awful")]
    summary = train(*zip(*rows, strict=True))
    assert (summary.model.training.folds, summary.scores.accuracy) == (5, 1)


def test_keeping_a_word_that_no_text_holds_names_overrides(english):
    with pytest.warns(TermsiftWarning, match="'zebra'.*`overrides=`"):
        TermClassifier(20, keep=["zebra"]).fit(*english)


def test_a_fragment_is_not_shown_by_a_phrase_of_another_class_or_of_few_of_its_texts():
    rng = np.random.default_rng(0)
    rest = [
        "".join(rng.choice(["房间", "早餐", "酒店", "位置", "前台", "空调", "价格", "楼层"], 4))
        for _ in range(400)
    ]
    starts = ["出差", "满意", "不错", "干净", "舒服", "推荐", "方便", "安静"] * 40 + [
        "太差",
        "太差",
        "极差",
        "最差",
    ] * 20
    labels = ["好评"] * 320 + ["差评"] * 80
    model = (
        TermClassifier(3)
        .fit([f"{start}，{text}" for start, text in zip(starts, rest, strict=True)], labels)
        .model_
    )
    assert "差" in model.terms_
    assert "出差" not in model.leading_terms(5)["差评"]
    assert "差" not in model.forms_
