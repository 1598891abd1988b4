"""scikit-learn's model selection, with the settings that name a label and with tags."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.preprocessing import LabelEncoder, MultiLabelBinarizer

from termsift import TagClassifier, TermClassifier, TermsiftError


@pytest.mark.parametrize(
    ("setting", "named", "numbered"),
    [
        ("other", "unclear", -1),
        ("overrides", {"refund": "negative"}, {"refund": 0}),
        ("recall", {"negative": 0.5}, {0: 0.5}),
    ],
)
def test_cross_val_predict_renumbers_labels_and_the_error_gives_a_way(english, setting, named, numbered):
    def probabilities(labels, value):
        classifier = TermClassifier(30, **{setting: value})
        return cross_val_predict(classifier, english[0], labels, cv=2, method="predict_proba")

    with pytest.raises(TermsiftError, match=f"cross_val_predict.*LabelEncoder.*`{setting}=`"):
        probabilities(english[1], named)
    numbers = LabelEncoder().fit_transform(english[1])
    assert np.mean(probabilities(numbers, numbered).argmax(axis=1) == numbers) > 0.8


def test_log_loss_with_none_of_these(english):
    scores = cross_val_score(TermClassifier(30, other="unclear"), *english, cv=2, scoring="neg_log_loss")
    assert (scores > np.log(0.5)).all()


def test_a_search_over_tags_takes_a_splitter_or_a_matrix():
    texts = ["late parcel", "rude driver", "late and rude", "all fine"] * 10
    tags = [["delay"], ["staff"], ["delay", "staff"], []] * 10
    for y, cv in [(tags, KFold(2)), (MultiLabelBinarizer().fit_transform(tags), 2)]:
        assert GridSearchCV(TagClassifier(), {"n_terms": [10]}, cv=cv).fit(texts, y).best_score_ == 1
