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
from termsift.data.dataset import Batch, Dataset
from termsift.evaluate.adaptation import Changes
from termsift.evaluate.cases import Case, find_examples, find_suspects
from termsift.evaluate.evaluation import Exposure, Fairness, evaluate_model, unoffered_tags
from termsift.evaluate.performance import Performance
from termsift.evaluate.predictions import HeldOutPredictor, ModelPredictor, Predictor, fit_each_trial
from termsift.evaluate.training_summary import TrainingSummary
from termsift.explore.quotes import Excerpt, excerpt, explained, find_uses, quote_uses
from termsift.explore.subjects import ClassSubjects, find_subjects
from termsift.learn.cross_validation import FoldPlan
from termsift.learn.supervised import sizes_to_try
from termsift.learn.term_fit import Sizes
from termsift.linear.metrics import NO_TAG
from termsift.model.answers import Reason
from termsift.model.model import Model
from termsift.model.word_list import ListedWord
from termsift.text.characters import characters, normalise

# "training" is for scores on texts that were held out while the model was trained.
ScoreSource = Exposure | Literal["training"]
ShareSource = Literal["training", "labelled", "predicted"]

# A reader is likely to open each class's first words, and so many in all. The others have one quote each.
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
    fairness: Fairness | None  # None for the texts that training held out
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
    holding: Array  # (n_terms,): how many of the texts hold each of the model's terms
    quotes: dict[int, list[TermQuote]]  # by the position of a word's `head` among the terms
    subjects: list[ClassSubjects]
    outcomes: Outcomes | None = None  # if the texts have labels
    answers: AnswerCounts | None = None  # unless they are the texts that the model has just been trained on


@dataclass(frozen=True)
class Review:
    model: Model
    words: dict[Label, list[ListedWord]]
    evidence: Evidence | None = None
    changes: Changes | None = None  # of a model that has just been adapted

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
    def fairness(self) -> Fairness | None:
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
        shares, share_source = self.shares
        head = {
            "n_terms": len(self.model.terms_),
            "n_weights": self.model.n_weights_,
            "edited": self.model.is_edited,
            "files": self.evidence.files if self.evidence else [],
            "source": self.source,
            "trained_on": self.fairness and self.fairness.trained_on,
            "shares": {str(label): share for label, share in shares.items()},
            "share_source": share_source,
        }
        return head | (self.scores.to_dict() if self.scores else {})


def review_training(summary: TrainingSummary) -> Review:
    """The review of a model that has just been trained, with the held-out prediction of each row."""
    model, dataset, settings = summary.model, summary.dataset.for_several_passes(), summary.settings
    review = Review.of(model)
    evidence, _ = _gather(review, dataset)
    if summary.nested is None or summary.scores is None:
        return replace(review, evidence=evidence)
    corpus = summary.corpus
    plan = FoldPlan.usual(corpus, settings.random_state)
    fits = fit_each_trial(corpus, settings, plan, _sizes_like(model, sizes_to_try(corpus, settings)))
    predictor = HeldOutPredictor(corpus, settings, plan, [summary.nested], fits)
    outcomes = _outcomes(model, dataset, predictor, summary.scores, None)
    return replace(review, evidence=replace(evidence, outcomes=outcomes))


def review_model(model: Model, dataset: Dataset) -> Review:
    """The review of a saved model and any texts, labelled or not."""
    review, dataset = Review.of(model), dataset.for_several_passes()
    evidence, has_labels = _gather(review, dataset)
    counts, n_labels = (
        dataset.total(partial(_count_answers, model), "Predicting").tolist(),
        len(model.labels_),
    )
    evidence = replace(evidence, answers=AnswerCounts(counts[:n_labels], counts[n_labels:]))
    if has_labels:
        evaluation = evaluate_model(model, dataset)
        labels = [entry.label for entry in evaluation.scores.classes]
        predictor = ModelPredictor(model, labels, unoffered_tags(model, dataset))
        outcomes = _outcomes(model, dataset, predictor, evaluation.scores, evaluation.fairness)
        evidence = replace(evidence, outcomes=outcomes)
    return replace(review, evidence=evidence)


def _sizes_like(model: Model, tried: Sizes) -> Sizes:
    """The one size that is about the model's."""
    size = model.n_weights_ if tried.count_weights else len(model.terms_)
    return replace(tried, counts=[min(max(size, 1), tried.counts[-1])] if tried.counts else ())


def _gather(review: Review, dataset: Dataset) -> tuple[Evidence, bool]:
    """The evidence that needs no labels, and whether there are any."""
    model = review.model
    position = {term: at for at, term in enumerate(model.terms_)}
    # The classes take turns, so that the first words of each come first.
    turns = (
        (rank, position[entry.head], k)
        for k, words in enumerate(review.words.values())
        for rank, entry in enumerate(words)
    )
    wanted = [(term, k) for _, term, k in sorted(turns)[:_QUOTED_WORDS]]
    n_leading = max(_ALL_LEADING, _LEADING_WORDS * len(review.words))
    found = find_uses(dataset, model.matcher, model.classes_.tolist(), wanted, _MOST_QUOTES, model.n_jobs)
    if not found.texts:
        raise TermsiftError(f"There are no texts in {dataset.name}. Check that it is the right input.")

    uses = [
        (wanted[at][0], use)
        for at, examples in found.examples.groups().items()
        for use in examples[: None if at < n_leading else 1]
    ]
    size = int(np.clip(_ALL_BYTES // max(len(uses), 1), *_QUOTE_BYTES))
    quotes: dict[int, list[TermQuote]] = {}
    for (term, use), quote in zip(
        uses, quote_uses(model.matcher, [(term, use.text) for term, use in uses], size), strict=True
    ):
        quotes.setdefault(term, []).append(TermQuote(quote, use.label))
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


def _outcomes(
    model: Model, dataset: Dataset, predictor: Predictor, scores: Performance, fairness: Fairness | None
) -> Outcomes:
    overruling = {override.phrase: override.label for override in model.overrides}

    def quoted(case: Case) -> QuotedCase:
        where, _, number = case.place
        file, row = (number, None) if isinstance(number, str) else (PurePath(where).name, number)
        # No held-out fit has overrides or "none of these", so the finished model speaks for those.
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
