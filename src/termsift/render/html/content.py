"""A review as the page's class cards, and as the data from which its script draws terms and quotes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from termsift.analysis.performance import Performance
from termsift.analysis.quotes import Excerpt
from termsift.analysis.review import Evidence, QuotedCase, Review
from termsift.analysis.subjects import Subject
from termsift.core.arrays import Label
from termsift.core.wording import inert
from termsift.model.model import Model
from termsift.model.term_list import ListedTerm
from termsift.render.html.wording import Wording

# Past this many classes, a page shows less of each and folds most of them away.
FEW_CLASSES = 12
# Past this many, it lists the commonest mistakes and draws no matrix.
MATRIX_CLASSES = 200
_ROWS_OF_FEW, _ROWS_OF_MANY = 20, 10


@dataclass(frozen=True)
class ClassCard:
    label: Label
    share: float  # of the training texts
    n_terms: int
    bars: list[tuple[int, ListedTerm]]  # each with its position among the model's terms; heaviest first
    leading: list[str]  # the same terms, most influential first
    subjects: list[Subject]
    subject_texts: int


def class_cards(review: Review) -> list[ClassCard]:
    """A few classes stay in the model's order. Of many, the largest come first."""
    model = review.model
    are_few = len(model.classes_) <= FEW_CLASSES
    n_rows = _ROWS_OF_FEW if are_few else _ROWS_OF_MANY
    position = {term: at for at, term in enumerate(model.terms_)}
    leading = model.leading_terms(n_rows)
    cards = []
    for k, (label, listed) in enumerate(model.terms_by_class().items()):
        shown = set(leading[label])
        bars = sorted((entry for entry in listed if entry.term in shown), key=lambda entry: -entry.weight)
        about = review.evidence.subjects[k] if review.evidence else None
        cards.append(
            ClassCard(
                label,
                float(model.priors_[k]),
                len(listed),
                [(position[entry.term], entry) for entry in bars],
                leading[label],
                about.subjects[:n_rows] if about else [],
                about.texts if about else 0,
            )
        )
    return cards if are_few else sorted(cards, key=lambda card: -card.share)


def script_data(review: Review, cards: list[ClassCard], say: Wording) -> dict[str, Any]:
    """Rows are arrays, whose fields `page.js` names, since a page may have tens of thousands."""
    data = {
        "wording": say.sections["script"],
        "classes": [inert(str(label)) for label in review.model.classes_.tolist()],
        "terms": _terms(review.model),
        "quoted": None,
    }
    return data | ({"quoted": _quoted(review.evidence, cards, say)} if review.evidence else {})


def matrix_rows(scores: Performance) -> list[list[float]]:
    rows = [[0.0] * len(scores.classes) for _ in scores.classes]
    for true, guess, texts in scores.confusion:
        rows[true][guess] = texts
    return rows


def place(case: QuotedCase, evidence: Evidence, say: Wording) -> str:
    """Where a text stands. The file goes without saying if there is only one."""
    if case.row is None:
        return case.file
    row = say("page.row", n=case.row)
    return row if len(evidence.files) == 1 else f"{case.file}{say('page.comma')}{row}"


def sureness(case: QuotedCase) -> int:
    """As a percentage, which rounding must not turn into certainty."""
    return min(round(100 * case.confidence), 99)


def _terms(model: Model) -> list[tuple[Any, ...]]:
    favoured, leads, _ = model.influence()
    columns = favoured.tolist(), np.round(leads, 2).tolist(), model.term_texts_.tolist()
    return list(zip(model.terms_, *columns, strict=True))


def _quoted(evidence: Evidence, cards: list[ClassCard], say: Wording) -> dict[str, Any]:
    quotes, outcomes = evidence.quotes, evidence.outcomes
    labels = sorted({quote.label for found in quotes.values() for quote in found if quote.label})
    number = {label: at for at, label in enumerate(labels)}
    return {
        "labels": list(map(inert, labels)),
        "holding": evidence.holding.tolist(),
        "terms": {
            term: [[number.get(quote.label or "", -1), *_pieces(quote.excerpt)] for quote in found]
            for term, found in quotes.items()
        },
        "subjects": [[list(map(_pieces, subject.quotes)) for subject in card.subjects] for card in cards],
        "classes": [inert(str(entry.label)) for entry in outcomes.scores.classes] if outcomes else [],
        "cells": {
            f"{true},{guess}": [
                [inert(place(case, evidence, say)), sureness(case), *_pieces(case.excerpt)] for case in cases
            ]
            for (true, guess), cases in (outcomes.cells if outcomes else {}).items()
        },
    }


def _pieces(excerpt: Excerpt) -> list[Any]:
    return [[inert(text), side] if side else inert(text) for text, side in excerpt.pieces]
