import pytest

import termsift
from termsift.core.errors import ModelFileError


@pytest.fixture(scope="module")
def model(english):
    texts, labels = list(english[0]), english[1]
    for at in range(30):
        texts[at] += f" zebra secrets 酒店的房间 mail bobsmith@example.com {'walrus' * (at < 9)} {at}"
    return termsift.train(texts + texts[:9], labels + labels[:9], ban=["secret", "房间"], assess=False).model


def test_only_harmless_words_of_ten_different_texts_are_listed(model):
    counts = model.training.common_words.counts()
    assert (counts["zebra"], counts["酒店"]) == (30, 30)
    assert not {"walrus", "secrets", "房间", "bobsmith", "example"} & counts.keys()


def test_the_list_comes_last_in_the_file_and_stays_out_of_exports(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    assert path.read_text("utf-8").splitlines()[-2].startswith('  "common_words"')
    assert termsift.load(path).training.common_words == model.training.common_words
    assert "by_count" not in str(model.portable())

    path.write_text(path.read_text("utf-8").replace('"by_count": [[', '"by_count": [[-'), "utf-8")
    with pytest.raises(ModelFileError, match="common_words"):
        termsift.load(path)


def test_unlabelled_texts_are_counted(english):
    texts, labels = english
    unlabelled = [f"{text} {'zebra' * (at < 20)}" for at, text in enumerate(texts[60:])]
    model = termsift.train(texts[:60], labels[:60], X_unlabelled=unlabelled, assess=False).model
    assert model.training.common_words.counts()["zebra"] >= 10


def test_an_adapted_model_lists_the_words_of_its_target(english):
    texts, labels = english
    target = [f"{text} zebra" for text in texts[:100]]
    model = termsift.DomainAdapter().fit(texts[100:], labels[100:], X_target=target).model_
    common = model.training.common_words
    assert common.counts()["zebra"] == common.texts == len(set(target))
