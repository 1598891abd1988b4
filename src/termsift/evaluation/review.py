"""All that a report says of a model, with the source of every score."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import PurePath
from typing import Any, Literal

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.data.dataset import Batch, Dataset, WithoutLabels
from termsift.evaluation.adaptation import Changes
from termsift.evaluation.answer_key import AnswerKey
from termsift.evaluation.cases import Case, find_examples, find_suspects
from termsift.evaluation.evaluation import evaluate_model
from termsift.evaluation.exposure import Exposure, TrainingOverlap
from termsift.evaluation.ordered import OrderedEvaluation, evaluate_ordered, held_out_scores
from termsift.evaluation.performance import Performance
from termsift.evaluation.predictions import ModelPredictor, Predictor
from termsift.explore.quotes import Excerpt, excerpt, explained, find_uses, quote_uses
from termsift.explore.subjects import ClassSubjects, find_subjects
from termsift.linear.metrics import NO_TAG
from termsift.model.answers import Reason
from termsift.model.model import Model
from termsift.model.word_list import ListedWord
from termsift.text.characters import characters, normalise
from termsift.text.terms.matching import Matcher

# "training" is for scores on texts that were held out while the model was trained.
ScoreSource = Exposure | Literal["training"]
ShareSource = Literal["training", "labelled", "predicted"]

# A reader is likely to open only the first words of each class. The others have one quote each.
_LEADING_WORDS, _ALL_LEADING = 10, 1_000
_MOST_QUOTES = 5
# The quotes share this many bytes equally, which keeps a page small.
_ALL_BYTES = 1_200_000
_QUOTE_BYTES = 80, 240
# Past this many words, the least influential go without.
_QUOTED_WORDS = 16_000
_SUSPECTS = 30
# One more than a page lists, so that it can say whether its list is cut.
_SUBJECTS = 21
_CASE_BYTES = 420
_SEARCHED_CHARACTERS = 20_000


@dataclass(frozen=True)
class TermQuote:
    excerpt: Excerpt
    label: str | None


@dataclass(frozen=True)
class QuotedCase:
    """One text with its label and prediction, as positions among the matrix's classes or `NO_TAG`."""

    excerpt: Excerpt  # marked for the prediction and against it
    label: int
    predicted: int
    confidence: float | None  # None for "none of these"
    file: str  # without its folders, which are no business of a page's readers
    row: int | None  # None for a text that is a file
    override: str | None = None  # the phrase that decided, if one did
    turned_away: tuple[str, Label] | None = None  # for "none of these": the cause, and the nearest class


@dataclass(frozen=True)
class Outcomes:
    """The texts behind a confusion matrix, and those whose labels are most in doubt."""

    scores: Performance
    fairness: TrainingOverlap | None  # None for the texts that training held out
    cells: dict[tuple[int, int], list[QuotedCase]]
    suspects: list[QuotedCase]  # worst first
    disputed: int  # how many rows could have been among them


@dataclass(frozen=True)
class AnswerCounts:
    """What a model says of some texts."""

    by_label: list[int]  # how many get each of its `labels_`
    by_override: list[int]  # how many each of its overrides decides


@dataclass(frozen=True)
class Evidence:
    """What some texts add to a report."""

    files: list[str]  # without their folders
    texts: int
    holding: Array  # (n_words,): how many of the texts contain each word of `Review.words`, class by class
    quotes: dict[int, list[TermQuote]]  # by the word's position in `holding`
    subjects: list[ClassSubjects]
    outcomes: Outcomes | None = None  # if the texts have labels
    answers: AnswerCounts | None = None  # unless they are the texts that the model has just been trained on


@dataclass(frozen=True)
class Review:
    model: Model
    words: dict[Label, list[ListedWord]]
    evidence: Evidence | None = None
    changes: Changes | None = None  # of a model that has just been adapted
    ordered: OrderedEvaluation | None = None  # of a model of ordered labels, on texts that have some

    @staticmethod
    def of(model: Model) -> "Review":
        """The review of a model alone."""
        return Review(model, model.words_by_class())

    @cached_property
    def held_out(self) -> Performance | None:
        return Performance.held_out(self.model)

    @property
    def outcomes(self) -> Outcomes | None:
        return self.evidence.outcomes if self.evidence else None

    @property
    def fairness(self) -> TrainingOverlap | None:
        return self.outcomes.fairness if self.outcomes else None

    @property
    def scores(self) -> Performance | None:
        """The scores on the given texts if they have labels, or else those that training measured."""
        return self.outcomes.scores if self.outcomes else self.held_out

    @property
    def source(self) -> ScoreSource | None:
        return self.fairness.source if self.fairness else "training" if self.scores else None

    @cached_property
    def shares(self) -> tuple[dict[Label, float], ShareSource]:
        """Each label's share of the given texts, by their labels or else by the answers; or of training's."""
        model, evidence = self.model, self.evidence
        if self.fairness and (scores := self.scores):
            return {entry.label: entry.texts / scores.texts for entry in scores.classes}, "labelled"
        if evidence and evidence.answers:
            counts = zip(model.labels_.tolist(), evidence.answers.by_label, strict=True)
            return {label: count / evidence.texts for label, count in counts}, "predicted"
        return dict(zip(model.classes_.tolist(), model.priors_.tolist(), strict=True)), "training"

    @property
    def folds(self) -> dict[str, str]:
        """What a search of the terms and classes needs of the text rules, beyond NFKC and lower case."""
        model = self.model
        names = [*model.terms_, *chain(*model.forms_.values()), *map(str, model.classes_.tolist())]
        used = set(chain.from_iterable(map(normalise, set(chain(*names)))))
        return {
            chr(code): folded
            for code, folded in characters().folds.items()
            if folded
            and used.issuperset(folded)
            and folded != unicodedata.normalize("NFKC", chr(code)).lower()
        }

    def to_dict(self) -> dict[str, Any]:
        head: dict[str, Any] = {
            "n_terms": len(self.model.terms_),
            "n_weights": self.model.n_weights_,
            "edited": self.model.is_edited,
            "files": self.evidence.files if self.evidence else [],
        }
        if self.ordered:
            return head | self.ordered.to_dict()
        if held_out := held_out_scores(self.model):
            return head | {"source": "training"} | held_out.to_dict()
        shares, share_source = self.shares
        head |= {
            "source": self.source,
            "trained_on": self.fairness and self.fairness.trained_on,
            "shares": {str(label): share for label, share in shares.items()},
            "share_source": share_source,
        }
        return head | (self.scores.to_dict() if self.scores else {})


def review_model(model: Model, dataset: Dataset) -> Review:
    """The review of a saved model and any texts, labelled or not."""
    review, dataset = Review.of(model), dataset.for_several_passes()
    evidence, has_labels = gather_evidence(review, dataset)
    counts = dataset.total(partial(_count_answers, model), "Predicting").tolist()
    n_labels = len(model.labels_)
    evidence = replace(evidence, answers=AnswerCounts(counts[:n_labels], counts[n_labels:]))
    if has_labels:
        evaluation = evaluate_model(model, dataset)
        labels = [entry.label for entry in evaluation.scores.classes]
        predictor = ModelPredictor(model, replace(AnswerKey.of(model, dataset), labels=labels))
        outcomes = quote_outcomes(model, dataset, predictor, evaluation.scores, evaluation.fairness)
        evidence = replace(evidence, outcomes=outcomes)
    return replace(review, evidence=evidence)


def review_ordered(model: Model, dataset: Dataset, is_scored: bool) -> Review:
    """The review of a model of ordered labels and some texts, which are low or high by their scores."""
    review, dataset = Review.of(model), dataset.for_several_passes()
    evidence, _ = gather_evidence(review, WithoutLabels(dataset))
    is_scored = is_scored and any(dataset.map_parts(_has_label, "Reading labels"))
    return replace(review, evidence=evidence, ordered=evaluate_ordered(model, dataset) if is_scored else None)


def _has_label(batches: Iterable[Batch]) -> bool:
    return any(label is not None for batch in batches for label in batch.labels)


def gather_evidence(review: Review, dataset: Dataset) -> tuple[Evidence, bool]:
    """The evidence that needs no labels, and whether there are any."""
    model = review.model
    matcher = Matcher([entry.word for words in review.words.values() for entry in words], model.rules)
    # The classes take turns, so that the first words of each come first.
    places = [(rank, k) for k, words in enumerate(review.words.values()) for rank in range(len(words))]
    order = sorted(range(len(places)), key=places.__getitem__)
    wanted = [(word, places[word][1]) for word in order[:_QUOTED_WORDS]]
    n_leading = max(_ALL_LEADING, _LEADING_WORDS * len(review.words))
    found = find_uses(dataset, matcher, model.classes_.tolist(), wanted, _MOST_QUOTES, model.n_jobs)
    if not found.texts:
        raise TermsiftError(f"There are no texts in {dataset.name}. Check that it is the right input.")

    uses = [
        (wanted[at][0], use)
        for at, examples in found.examples.groups().items()
        for use in examples[: None if at < n_leading else 1]
    ]
    size = int(np.clip(_ALL_BYTES // max(len(uses), 1), *_QUOTE_BYTES))
    quotes: dict[int, list[TermQuote]] = {}
    excerpts = quote_uses(matcher, [(word, use.text) for word, use in uses], size)
    for (word, use), quote in zip(uses, excerpts, strict=True):
        quotes.setdefault(word, []).append(TermQuote(quote, use.label))
    subjects = find_subjects(model, dataset, top=_SUBJECTS).classes
    evidence = Evidence(dataset.file_names or [dataset.name], found.texts, found.holding, quotes, subjects)
    return evidence, found.labelled > 0


def _count_answers(model: Model, batches: Iterable[Batch]) -> Array:
    """The two lists of `AnswerCounts`, end to end."""
    n_labels = len(model.labels_)
    counts = np.zeros(n_labels + len(model.overrides), int)
    for batch in batches:
        scored = model.score_texts(batch.texts_at(np.flatnonzero(batch.has_text)))
        np.add.at(counts, scored.predicted.nonzero()[1] if model.gives_tags else scored.predicted, 1)
        if scored.overrides is not None:
            np.add.at(counts, n_labels + scored.overrides[scored.is_overridden], 1)
    return counts


def quote_outcomes(
    model: Model,
    dataset: Dataset,
    predictor: Predictor,
    scores: Performance,
    fairness: TrainingOverlap | None,
) -> Outcomes:
    """The predictor's cases for each cell of the confusion matrix, and the labels that it doubts most."""
    overruling = {override.phrase: override.label for override in model.overrides}

    def quoted(case: Case) -> QuotedCase:
        where, _, number = case.place
        file, row = (number, None) if isinstance(number, str) else (PurePath(where).name, number)
        # No held-out fit has overrides or "none of these", so the finished model favours those.
        is_other = model.other is not None and case.predicted == len(model.classes_)
        why = model.explain(case.text[:_SEARCHED_CHARACTERS]) if overruling or is_other else None
        found = why.override if why else None
        if found and case.predicted != NO_TAG and overruling[found.phrase] == model.labels_[case.predicted]:
            marked = excerpt(case.text, [(*span, 1.0) for span in found.spans], _CASE_BYTES)
            return QuotedCase(marked, case.label, case.predicted, 1.0, file, row, found.phrase)
        away: tuple[str, Label] | None = None
        reasons = case.reasons(predictor)
        if is_other and why and why.turned_away:
            reasons += [Reason(word.text, word.span, 1.0) for word in why.turned_away.unknown]
            away = why.turned_away.cause, why.favoured
        elif is_other:  # The finished model has learnt this text, so the fit that had not must answer.
            unseen = predictor.models[case.explainer].explain(case.text[:_SEARCHED_CHARACTERS])
            if unseen.favoured in model.classes_.tolist():
                away = "held out", unseen.favoured
            elif unseen.against is not None:
                away = "like examples", unseen.against
        marked = explained(case.text, reasons, _CASE_BYTES)
        confidence = None if case.predicted >= len(model.classes_) else case.confidence
        return QuotedCase(marked, case.label, case.predicted, confidence, file, row, turned_away=away)

    cells = {
        cell: list(map(quoted, cases)) for cell, cases in find_examples(dataset, predictor, scores).items()
    }
    suspects = find_suspects(dataset, predictor, _SUSPECTS, copies=False)
    return Outcomes(scores, fairness, cells, list(map(quoted, suspects.worst)), suspects.disputed)
