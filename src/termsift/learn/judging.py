"""Score a model of a language model's labels. Only a person's random rows can say how good it is."""

from dataclasses import replace

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.data.background import MIN_JUDGED
from termsift.learn.corpus import Corpus
from termsift.learn.finishing import Trained
from termsift.learn.training_set import TrainingSet
from termsift.linear.metrics import Confusion


def judged(data: TrainingSet, trained: Trained) -> Trained:
    """The same model, with a record of any language model under `Training.teaching["language_model"]`.

    That has its `names` and how many `texts` it labelled. Once a person has labelled `random_needed` random
    rows, the model's scores become those on these `random_texts`, and `own_scores` are the language model's
    on the same. Until then `random_texts` is 0, and the scores are only agreement.
    """
    corpus, background, nested = data.corpus, data.dataset.background, trained.nested
    if not background.language_models:
        return trained
    model, teaching = trained.model, dict(trained.model.training.teaching)
    record = background.as_agreement()
    is_judge = np.array([text in background.answers for text in corpus.sample.texts])
    if nested and (is_scored := is_judge[nested.rows]).sum() >= MIN_JUDGED:
        rows = nested.rows[is_scored]
        table = _table(corpus, rows, nested.predicted[is_scored])
        if table.of_tags:
            counts = list(map(tuple, table.tag_counts().round(3).tolist()))
            beyond = model.training.tag_confusion[len(counts) :]  # tags that only overrides give
            model = model.recording(tag_confusion=[*counts, *beyond], usual_weights=[])
        else:
            model = model.recording(confusion=table.cells(), usual_weights=[])
        record["random_texts"] = len(rows)
        answers = [background.answers[corpus.sample.texts[row]] for row in rows.tolist()]
        if given := [answer for answer in answers if answer is not None]:
            record["own_scores"] = _own_scores(corpus, rows[[one is not None for one in answers]], given)
    return replace(trained, model=model.recording(teaching=teaching | {"language_model": record}))


def _own_scores(corpus: Corpus, rows: Array, answers: list[tuple[Label, ...]]) -> dict[str, float]:
    """The number of `texts` that the language model has answered, and its two overall scores on them."""
    given = np.array([[label in answer for label in corpus.classes] for answer in answers])
    if corpus.membership is None:
        # An answer that is none of the corpus's classes is wrong.
        given = np.where(given.any(axis=1), given.argmax(axis=1), len(corpus.classes))
    table = _table(corpus, rows, given)
    second = "micro_f1" if table.of_tags else "accuracy"
    return {"texts": len(rows), "macro_f1": round(table.macro_f1, 4), second: round(table.micro_f1, 4)}


def _table(corpus: Corpus, rows: Array, predicted: Array) -> Confusion:
    known = None if corpus.unknown is None else ~corpus.unknown[rows]
    return Confusion.of(corpus.truth[rows], predicted, known=known)
