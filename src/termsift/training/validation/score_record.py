"""The evaluation step: write the scores of held-out predictions into a model's record. Nothing else does."""

from dataclasses import replace
from typing import Any

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.data.background import MIN_EVALUATION_TEXTS, Background
from termsift.linear.folds import FOLD_VARIANCE
from termsift.linear.metrics import Confusion
from termsift.linear.ordered_metrics import Clusters
from termsift.linear.statistics import ratio
from termsift.model.model import Model
from termsift.model.training_record import OrderedScores
from termsift.training.calibration.overrides import overrule
from termsift.training.features.corpus import Corpus
from termsift.training.sampling_design import SamplingDesign
from termsift.training.validation.nested_score import NestedScore
from termsift.training.validation.ordered_scores import score_ordered

_QUANTILES = np.linspace(0, 1, 21)


def scoring_design(corpus: Corpus, design: SamplingDesign, background: Background) -> SamplingDesign:
    """The design to score by. Beside a language model's labels, a person's random texts are the evidence."""
    is_checked = _checked_rows(corpus, background)
    return design if is_checked is None else replace(design, is_random=is_checked)


def record_scores(
    model: Model, corpus: Corpus, design: SamplingDesign, nested: NestedScore
) -> tuple[Model, NestedScore]:
    """The model with a record of the held-out predictions, and those predictions after its overrides."""
    n_classes, n_labels = len(model.classes_), len(model.labels_)
    weights = design.scoring_weights(corpus)[nested.rows]
    if corpus.scale:
        return model.recording(ordered_scores=_ordered_scores(corpus, nested, weights)), nested
    truth, predicted = corpus.truth[nested.rows], nested.predicted
    is_known = np.ones(truth.shape, bool) if corpus.unknown is None else ~corpus.unknown[nested.rows]
    if model.gives_tags:
        # A tag that only overrides give was on offer for no row.
        padding = (0, 0), (0, n_labels - n_classes)
        truth, predicted, is_known = (np.pad(part, padding) for part in (truth, predicted, is_known))

    facts: dict[str, Any] = {"quantiles": _quantiles(nested, weights)}
    if model.overrides:
        texts = corpus.texts_at(nested.rows)
        row_weights = corpus.score_weights[nested.rows]
        predicted, facts["override_effects"] = overrule(model, texts, truth, predicted, row_weights, is_known)
    if model.gives_tags:
        counts = Confusion.of(truth, predicted, weights, is_known).tag_counts()
        facts["tag_confusion"] = list(map(tuple, counts.round(3).tolist()))
        predicted = predicted[:, :n_classes]
    else:
        table = Confusion.of(truth, predicted, weights, n_labels=len(corpus.classes))
        facts["confusion"] = table.cells()
        if design.is_estimate:
            facts["usual_weights"] = _usual_weights(table)
    return model.recording(**facts), replace(nested, predicted=predicted)


def language_model_record(
    corpus: Corpus, background: Background, nested: NestedScore | None
) -> dict[str, Any]:
    """The "language_model" entry of `Training.teaching`, or nothing if all the labels are a person's.

    It has the `names` of the language models and how many `texts` they labelled. Once a person has labelled
    `random_needed` random texts, it has the number of those `random_texts`, and the language model's
    `own_scores` on them. Until then `random_texts` is 0, and the model's scores are only agreement.
    """
    if not background.language_models:
        return {}
    record = background.as_agreement()
    is_checked = _checked_rows(corpus, background)
    if nested and is_checked is not None:
        rows = nested.rows[is_checked[nested.rows]].tolist()
        record["random_texts"] = len(rows)
        answers = {row: background.answers[corpus.sample.texts[row]] for row in rows}
        given = {row: answer for row, answer in answers.items() if answer is not None}
        if given and not corpus.scale:
            record["own_scores"] = _own_scores(corpus, given)
    return {"language_model": record}


def _ordered_scores(corpus: Corpus, nested: NestedScore, weights: Array) -> OrderedScores | None:
    """The scores of the held-out rows that have a weight. None if they are too few to mean anything."""
    assert corpus.sample.numbers is not None
    rows, predicted, weights = (part[weights > 0] for part in (nested.rows, nested.predicted, weights))
    groups = corpus.vocabulary.groups
    if len(np.unique(groups[rows])) < MIN_EVALUATION_TEXTS:
        return None
    is_cross_validated = len(nested.rows) == len(groups)
    clusters = Clusters(groups[rows], weights, FOLD_VARIANCE if is_cross_validated else 1)
    return score_ordered(corpus.sample.numbers[rows], predicted, weights, clusters)


def _checked_rows(corpus: Corpus, background: Background) -> Array | None:
    """A mask of a person's random texts among a language model's labels. None if they are too few."""
    if not background.language_models:
        return None
    is_checked = np.array([text in background.answers for text in corpus.sample.texts])
    return is_checked if is_checked.sum() >= MIN_EVALUATION_TEXTS else None


def _own_scores(corpus: Corpus, answers: dict[int, tuple[Label, ...]]) -> dict[str, float]:
    """The number of `texts` that the language model has answered, and its two overall scores on them."""
    rows = list(answers)
    predicted = np.array([[label in answer for label in corpus.classes] for answer in answers.values()])
    if corpus.membership is None:
        # An answer that is none of the corpus's classes is wrong.
        predicted = np.where(predicted.any(axis=1), predicted.argmax(axis=1), len(corpus.classes))
    table = Confusion.of(corpus.truth[rows], predicted, known=corpus.known_tags(rows))
    second = "micro_f1" if table.of_tags else "accuracy"
    return {"texts": len(rows), "macro_f1": round(table.macro_f1, 4), second: round(table.micro_f1, 4)}


def _quantiles(nested: NestedScore, weights: Array) -> dict[str, list[float]]:
    """`Training.quantiles`, or nothing if no row has a weight."""
    if not weights.any():
        return {}
    points = np.quantile(nested.confidence.astype(float), _QUANTILES, weights=weights, method="inverted_cdf")
    return {"confidence": points.round(4).tolist()}


def _usual_weights(table: Confusion) -> list[float]:
    """What a row of each class weighs in a reweighted table, so that intervals can count the rows."""
    weights, squares = table.actual
    return np.where(weights > 0, ratio(squares, weights), 1).tolist()
