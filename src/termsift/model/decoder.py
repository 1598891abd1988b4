"""From a chunk's answers, which are positions and scores, to the labels and columns that callers get."""

from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array, softmax
from termsift.model.answers import DECIMALS, Decisions, Scored, confidence_of
from termsift.model.chunk_scorer import ChunkAnswers, top_classes
from termsift.model.overrides import NO_OVERRIDE
from termsift.model.saturation import Saturation
from termsift.model.scale import Scale


@dataclass(frozen=True, eq=False)
class Decoder:
    """Turns the positions and scores of `ChunkAnswers` into labels, probabilities and columns."""

    classes: Array
    labels: Array
    listed: Array  # from an override's place in order of precedence to its place in the model; -1 stays -1
    saturation: Saturation | None
    min_confidence: float | None  # the model's own
    scale: Scale | None

    def labelled(self, predicted: Array) -> Array:
        """`Scored.predicted` as labels, or as lists of tags."""
        if predicted.ndim == 1:
            return self.labels.take(predicted)
        rows, columns = np.divmod(np.flatnonzero(predicted), predicted.shape[1])
        tags = self.labels.take(columns).tolist()
        ends = np.bincount(rows, minlength=len(predicted)).cumsum().tolist()
        return np.fromiter(map(tags.__getitem__, map(slice, [0, *ends], ends)), object, len(ends))

    def on_scale(self, answers: ChunkAnswers) -> Array:
        """Each text's number on the scale of ordered labels."""
        assert self.scale
        return self.scale.score(softmax(answers.scores)[:, 1])

    def scored(self, answers: ChunkAnswers) -> Scored:
        overrides = None if answers.winners is None else self.listed[answers.winners]
        saturated = self.saturation.applied(answers.scores, answers.n_terms) if self.saturation else None
        return Scored(*answers[:4], overrides, answers.fits, saturated)

    def decisions(
        self,
        answers: ChunkAnswers,
        top: int,
        min_confidence: float,
        probabilities: bool,
        explanations: dict[str, Array],
    ) -> Decisions:
        """The columns of `Model.decide`, which end with the `explanations`."""
        n_unmatched = int((answers.n_terms == 0).sum())
        if self.scale:
            numbers = self.on_scale(answers).round(self.scale.decimals) + 0.0  # Adding 0 removes any -0.
            return Decisions({"prediction": numbers} | explanations, n_unmatched, n_doubtful=0)
        if answers.top_probability is None:
            scored = self.scored(answers)
            confidence = scored.confidence
        else:
            is_other = answers.predicted == len(self.classes)
            confidence = confidence_of(answers.top_probability, answers.fits, is_other, answers.winners)
        columns = {
            "prediction": self.labelled(answers.predicted).astype(object),
            "confidence": confidence.round(DECIMALS),
        }
        is_doubtful = columns["confidence"] < min_confidence
        if self.min_confidence is not None:
            is_doubtful |= confidence < self.min_confidence
        columns["prediction"][is_doubtful] = None

        if answers.fits is not None or answers.winners is not None:
            columns["decided_by"] = self._decided_by(answers)
        if top > 1:
            columns |= self._runners_up(scored, top)
        if probabilities:
            for k, label in enumerate(self.classes):
                columns[f"p_{label}"] = scored.probabilities[:, k].round(DECIMALS)
        return Decisions(columns | explanations, n_unmatched, int(is_doubtful.sum()))

    def _decided_by(self, answers: ChunkAnswers) -> Array:
        names = np.full(len(answers.predicted), "terms", object)
        if answers.fits is not None:
            names[answers.predicted == len(self.classes)] = "none of these"
        if answers.winners is not None:
            names[answers.winners != NO_OVERRIDE] = "override"
        return names

    def _runners_up(self, scored: Scored, top: int) -> dict[str, Array]:
        """The columns of the likeliest classes that are not the prediction. Tags start from the first."""
        gives_tags, rest = scored.predicted.ndim == 2, scored.scores
        if not gives_tags:
            rest = np.where(np.arange(len(self.classes)) == scored.predicted[:, None], -np.inf, rest)
        rows, columns = np.arange(len(rest)), {}
        places = range(1 if gives_tags else 2, min(top, len(self.classes)) + 1)
        for place, best in zip(places, top_classes(rest, len(places)), strict=True):
            columns[f"top{place}"] = self.classes[best].astype(object)
            columns[f"top{place}_confidence"] = scored.probabilities[rows, best].round(DECIMALS)
        return columns
