"""What a model learns from its classes' names, and from the words that a language model has sorted."""

import json

import numpy as np
import pytest

import termsift
from termsift.data.columns import Columns
from termsift.semisupervised.reading import read_training_set
from termsift.semisupervised.scorers import VectorScorer
from termsift.training.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore::termsift.TermsiftWarning")

TOPICS = ("billing", "delivery", "login")
_LETTERS = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (4, 150, 7))
*WORDS, FILLERS = (["".join(word) for word in words] for words in _LETTERS)
TOPIC_OF = {word: topic for topic, words in zip(TOPICS, WORDS, strict=True) for word in words}


def tickets(n, seed):
    """Each has one word of its topic, so a few labels show few of those."""
    rng = np.random.default_rng(seed)
    return [" ".join([rng.choice(WORDS[at % 3]), *rng.choice(FILLERS[:12], 3)]) for at in range(n)]


def oracle(strings):
    return [TOPIC_OF.get(string.split()[0]) for string in strings]


def accuracy(model, texts):
    return np.mean(model.predict(texts) == np.array(oracle(texts)))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    labels = termsift.Labels(tmp_path_factory.mktemp("words") / "a.labels", classes=TOPICS)
    labels.add(tickets(1800, seed=1))
    labels.ask(oracle, 60)
    return labels


@pytest.fixture(scope="module")
def summary(store):
    return termsift.train(store)


def test_sorted_words_count_though_no_labelled_text_holds_them(store, summary):
    rows, test = store.to_polars(), tickets(300, seed=2)
    without = termsift.train(rows["text"], rows["label"], X_unlabelled=rows["text"]).model
    assert accuracy(without, test) < 0.6
    assert accuracy(summary.model, test) > 0.85


@pytest.mark.parametrize("budget", [{"n_terms": 2}, {"n_terms": 40}, {"n_weights": 6}, {"n_weights": 100}])
def test_they_count_towards_a_budget(store, budget):
    model = termsift.train(store, **budget).model
    assert len(model.terms_) <= budget.get("n_terms", np.inf)
    assert model.n_weights_ <= budget.get("n_weights", np.inf)


def test_a_banned_word_is_not_kept(store, summary):
    word = store.dataset().background.words["login"][0]
    assert word in summary.model.terms_
    assert word not in termsift.train(store, ban=[word]).model.terms_


def test_a_word_is_not_kept_once_only_one_text_holds_it(tmp_path):
    labels = termsift.Labels(tmp_path / "a.labels", classes=TOPICS)
    labels.add([*tickets(90, seed=1), "quillfeather rang", "quillfeather wrote"])
    labels.ask(lambda strings: ["login" if "quill" in one else oracle([one])[0] for one in strings], 92)
    assert "quillfeather" in termsift.train(labels).model.terms_
    labels.remove("quillfeather rang")
    assert "quillfeather" not in termsift.train(labels).model.terms_


def test_words_that_are_sorted_wrongly_get_no_weight(tmp_path):
    labels = termsift.Labels(tmp_path / "a.labels", classes=TOPICS)
    labels.add(tickets(600, seed=1))
    wrong = dict(zip(TOPICS, np.roll(TOPICS, 1), strict=True))
    labels.ask(
        lambda strings: oracle(strings) if " " in strings[0] else list(map(wrong.get, oracle(strings))), 600
    )
    assert termsift.train(labels).model.term_texts_.min() > 0


def test_none_of_these_takes_no_words(tmp_path):
    labels = termsift.Labels(tmp_path / "a.labels", classes=["billing", "another", "login"])
    labels.add(tickets(1800, seed=1))
    labels.ask(lambda strings: ["another" if one == "delivery" else one for one in oracle(strings)], 90)
    summary = termsift.train(labels, other="another")
    assert {column.label for column in summary.settings.pooling.columns} == {"billing", "login"}
    assert accuracy(summary.model, tickets(300, seed=2)[2::3]) > 0.7


def test_tags_take_words_too(tmp_path):
    labels = termsift.Labels(tmp_path / "a.labels", classes=TOPICS, tags=True)
    labels.add(tickets(1800, seed=1))
    labels.ask(lambda strings: [[one] if one else [] for one in oracle(strings)], 60)
    test = tickets(300, seed=2)
    given = termsift.train(labels).model.predict(test)
    assert np.mean([list(tags) == [topic] for tags, topic in zip(given, oracle(test), strict=True)]) > 0.7


NAMED = {
    "card_arrival": ["where is my card", "my card is not here", "card still in the post", "no card yet"],
    "refund_request": ["I want a refund", "refund me now", "money back please", "give it back"],
    "changing_address": ["I moved house", "new address here", "my address is old", "we have moved"],
}
FEW = [text for texts in NAMED.values() for text in texts], [name for name in NAMED for _ in range(4)]


def test_a_name_teaches_a_word_that_no_text_has():
    model = termsift.train(*FEW).model
    assert model.predict(["arrived", "requested", "changed"]).tolist() == list(NAMED)
    assert model.training.texts == 12


def test_a_description_teaches_only_words_that_texts_contain(tmp_path):
    classes = {"1": "Parcel", "2": "Mail ann@shop.org, or pass to Ottoline Farquhar", "3": "Postcode"}
    labels = termsift.Labels(tmp_path / "a.labels", classes=classes)
    labels.add(FEW[0], np.repeat(list(classes), 4))
    labels.add([f"{word} {filler}" for word in ("parcel", "mail", "postcode") for filler in FILLERS[:12]])
    labels.add(["Ottoline wrote"])
    data = read_training_set(labels.dataset(), Settings())
    assert data.class_names == {"1": "1\nparcel", "2": "2\nmail", "3": "3\npostcode"}
    model = termsift.train(labels).model
    assert model.predict(["parcel", "mail", "postcode"]).tolist() == list(classes)
    assert not [term for term in model.terms_ if term.startswith(("ann", "shop", "otto", "farq"))]


@pytest.mark.parametrize("settings", [{"selector": "chi2"}, {"learner": "logistic"}])
def test_published_methods_take_no_names(settings):
    assert "arriv*" not in termsift.train(*FEW, **settings).model.terms_


def test_names_that_the_texts_do_not_use_change_no_prediction():
    renamed = [["alpha", "bravo", "delta"][sorted(NAMED).index(name)] for name in FEW[1]]
    numbered = [sorted(NAMED).index(name) for name in FEW[1]]
    named, plain = (termsift.train(FEW[0], y).model for y in (renamed, numbered))
    texts = ["no card in the post", "refund my money", "we moved", "I want it back", "a new house"]
    assert named.predict(texts).tolist() == named.classes_[plain.predict(texts)].tolist()
    assert named.term_texts_[named.terms_.index("alp*")] == 0


def test_with_no_random_rows_the_score_is_only_agreement(store, summary):
    for shown in (str(summary), summary.model._repr_html_(), json.dumps(summary.to_dict())):
        assert "agreement" in shown
        assert "accuracy" not in shown.lower()
    assert "Model-labelled by oracle: 60 texts" in str(summary)
    assert "accuracy" not in str(termsift.evaluate(summary.model, store)).lower()
    page = termsift.report(summary).to_html()
    assert "Texts that agree with their label" in page
    assert "labelled correctly" not in page


def test_scores_are_against_a_persons_random_rows_beside_the_language_models(tmp_path):
    labels = termsift.Labels(tmp_path / "a.labels", classes=TOPICS)
    labels.add(tickets(1800, seed=1))
    drawn = list(labels.store.texts(labels.store.now().order[:40]).values())
    labels.add(drawn, oracle(drawn))

    def biased(strings):
        return ["billing" if topic == "login" else topic for topic in oracle(strings)]

    labels.ask(biased, 400)
    summary = termsift.train(labels)
    share_of_others = 1 - oracle(drawn).count("login") / 40
    assert summary.scores.texts == 40
    assert summary.scores.language_model["own_scores"]["accuracy"] == pytest.approx(share_of_others)
    # It repeats the language model nearly always, and so shares its mistakes.
    assert summary.scores.accuracy == pytest.approx(share_of_others, abs=0.15)
    assert "the language model" in str(summary)
    summary.model.save(tmp_path / "model.json")
    assert "40 random texts" in termsift.load(tmp_path / "model.json")._repr_html_()


class Thesaurus:
    """An encoder that knows what "invoice" and "parcel" mean, though no text contains either."""

    def encode(self, texts):
        topics = {"invoice": "billing", "parcel": "delivery", "password": "login"} | TOPIC_OF
        noise = [np.random.default_rng(list(text.encode())).normal(size=40) for text in texts]
        meanings = [np.array(TOPICS) == topics.get(text.split()[0]) for text in texts]
        return np.hstack([4 * np.array(meanings), np.array(noise) * [[" " in text] for text in texts]])


def test_a_teacher_reads_the_names():
    texts = tickets(600, seed=1)
    truth = np.array(list(map(TOPICS.index, oracle(texts))))

    def share_right(names):
        dataset = Columns(texts[:6], [names[k] for k in truth[:6]])
        data = read_training_set(dataset, Settings(teacher=Thesaurus()), Columns(texts))
        scores = VectorScorer.of(data)(data.rows.y.clip(0), data.rows.is_labelled)
        scores = scores[data.pool_rows]
        wanted = [names[TOPICS.index(topic)] for topic in oracle(data.pool.texts)]
        return np.mean(np.take(data.classes, scores.argmax(axis=1)) == np.array(wanted))

    unnamed = share_right([0, 1, 2])
    assert share_right(["invoice", "parcel", "password"]) > unnamed + 0.1
