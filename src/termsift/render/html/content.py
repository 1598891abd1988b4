"""A review as the page's class cards, and as the data from which its script draws words and quotes."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from termsift.core.arrays import Label
from termsift.core.wording import inert
from termsift.evaluation.performance import NO_TAG, Cell, Performance
from termsift.evaluation.review import Evidence, QuotedCase, Review
from termsift.explore.quotes import Excerpt
from termsift.explore.subjects import Subject
from termsift.model.training_record import OverrideEffect
from termsift.model.word_list import ListedWord
from termsift.render.wording import Wording

# Past this many classes, a page shows less of each and folds most of them away.
FEW_CLASSES = 12
# Past this many, it lists the commonest mistakes and draws no matrix.
MATRIX_CLASSES = 200
# Past this many, the matrix does not fit across a sheet of paper.
PRINTED_CLASSES = 20
_ROWS_OF_FEW, _ROWS_OF_MANY = 20, 10


@dataclass(frozen=True)
class ClassCard:
    label: Label
    share: float  # see `Review.shares`
    n_words: int
    bars: list[tuple[int, ListedWord]]  # each with its position among all the words; heaviest first
    leading: list[str]  # the same words, most influential first
    subjects: list[Subject]
    has_more_subjects: bool
    subject_texts: int


def class_cards(review: Review) -> list[ClassCard]:
    """A card for each class. A few stay in the model's order, and of many the largest come first."""
    model = review.model
    are_few = len(model.classes_) <= FEW_CLASSES
    n_rows = _ROWS_OF_FEW if are_few else _ROWS_OF_MANY
    cards, first = [], 0
    for k, (label, words) in enumerate(review.words.items()):
        spelt = ((at, entry) for at, entry in enumerate(words, first) if any(map(str.isalnum, entry.word)))
        leading, first = list(islice(spelt, n_rows)), first + len(words)
        about = review.evidence.subjects[k] if review.evidence else None
        cards.append(
            ClassCard(
                label,
                review.shares[0][label],
                len(words),
                sorted(leading, key=lambda bar: -bar[1].effect),
                [entry.word for _, entry in leading],
                about.subjects[:n_rows] if about else [],
                bool(about and about.subjects[n_rows:]),
                about.texts if about else 0,
            )
        )
    return cards if are_few else sorted(cards, key=lambda card: -card.share)


def script_data(review: Review, cards: list[ClassCard], say: Wording) -> dict[str, Any]:
    """The data for `report.js`, which names the fields of its rows: a page may have tens of thousands."""
    model = review.model
    classes = [inert(str(label)) for label in model.classes_.tolist()]
    data = {
        "wording": say.group("report.script"),
        "classes": classes,
        "terms": model.terms_,
        "words": _words(review),
        "beginnings": model.rules.beginnings,
        # In a model that records no counts at all, a count of 0 says nothing.
        "marksUnseen": bool(model.term_texts_.any()),
        "folds": review.folds,
        "quoted": None,
    }
    return data | ({"quoted": _quoted(review.evidence, cards, say)} if review.evidence else {})


def matrix_rows(scores: Performance) -> list[list[float]]:
    rows = [[0.0] * len(scores.classes) for _ in scores.classes]
    for true, column, texts in scores.confusion:
        rows[true][column] = texts
    return rows


def cell_share(row: list[float], true: int, column: int, recall: float) -> float:
    """A cell's share of its row. The counts are rounded, so it follows the recall that the summary gives.

    >>> [round(cell_share([73, 14, 14], 0, column, recall=0.724), 3) for column in range(3)]
    [0.724, 0.138, 0.138]
    """
    return recall if column == true else (1 - recall) * row[column] / (sum(row) - row[true])


def place(case: QuotedCase, evidence: Evidence, say: Wording) -> str:
    """Where a text stands. The file goes without saying if there is only one."""
    if case.row is None:
        return case.file
    row = say("report.row", n=case.row)
    return row if len(evidence.files) == 1 else f"{case.file}{say('common.comma')}{row}"


def grounds(case: QuotedCase, say: Wording) -> str:
    """What had the last word, or else the confidence, which rounding must not turn into certainty."""
    if case.override:
        return say("report.suspects.override", phrase=case.override)
    if case.turned_away:
        cause, nearest = case.turned_away
        return say(f"explanation.brief.{cause.replace(' ', '_')}", label=nearest)
    if case.confidence is None:
        return say("report.suspects.turned_away")
    return say("report.suspects.sure", confidence=min(round(100 * case.confidence), 99))


def label_names(scores: Performance, say: Wording) -> list[str]:
    """A name for each position in a cell. The last is that of `NO_TAG`."""
    return [*(inert(str(entry.label)) for entry in scores.classes), say("report.matrix.no_tag")]


def tag_rows(scores: Performance) -> list[list[Cell]]:
    """For each tag, the cells of the texts where it is found, missed and given wrongly. Most errors first."""
    texts = {(true, column): n for true, column, n in scores.confusion}
    rows = [
        [(*cell, texts.get(cell, 0)) for cell in ((k, k), (k, NO_TAG), (NO_TAG, k))]
        for k in range(len(scores.classes))
    ]
    return sorted(rows, key=lambda row: -row[1][2] - row[2][2])


def override_effects(review: Review) -> list[OverrideEffect | None]:
    """What training measured of each override, or None for one added since. Empty if it measured none."""
    waiting = defaultdict[str, list[OverrideEffect]](list)
    for effect in reversed(review.model.training.override_effects if review.held_out else []):
        waiting[effect.phrase].append(effect)
    effects = [waiting[one.phrase].pop() if waiting[one.phrase] else None for one in review.model.overrides]
    return effects if any(effects) else []


def word_numbers(review: Review) -> dict[str, int]:
    """For each term, the position of its word among all the words."""
    words = chain.from_iterable(review.words.values())
    return {term: at for at, entry in enumerate(words) for term in entry.terms}


def _words(review: Review) -> list[tuple[Any, ...]]:
    position = {term: at for at, term in enumerate(review.model.terms_)}
    return [
        (
            entry.word,
            k,
            round(entry.effect, 2),
            entry.texts,
            [position[term] for term in entry.terms],
            [(position[part.term], round(part.weight, 2)) for part in entry.parts],
            *entry.variants,
        )
        for k, words in enumerate(review.words.values())
        for entry in words
    ]


def _quoted(evidence: Evidence, cards: list[ClassCard], say: Wording) -> dict[str, Any]:
    quotes, outcomes = evidence.quotes, evidence.outcomes
    labels = sorted({quote.label for found in quotes.values() for quote in found if quote.label})
    number = {label: at for at, label in enumerate(labels)}
    return {
        "labels": list(map(inert, labels)),
        "holding": evidence.holding.tolist(),
        "words": {
            word: [[number.get(quote.label or "", -1), *_pieces(quote.excerpt)] for quote in found]
            for word, found in quotes.items()
        },
        "subjects": [[list(map(_pieces, subject.quotes)) for subject in card.subjects] for card in cards],
        "classes": label_names(outcomes.scores, say)[:-1] if outcomes else [],
        "cells": {
            f"{true},{column}": [
                [inert(place(case, evidence, say)), inert(grounds(case, say)), *_pieces(case.excerpt)]
                for case in cases
            ]
            for (true, column), cases in (outcomes.cells if outcomes else {}).items()
        },
    }


def _pieces(excerpt: Excerpt) -> list[Any]:
    return [[inert(text), side] if side else inert(text) for text, side in excerpt.pieces]
