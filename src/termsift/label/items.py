"""A store's texts as a person is shown them, and finding texts by their words."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from termsift.core.arrays import Label
from termsift.data.cells import cell_text
from termsift.data.provenance import Origin
from termsift.data.tags import listed_label
from termsift.label.choosing import Question, Reason
from termsift.label.quick_fit import QuickFit
from termsift.label.rows import first_rows
from termsift.label.standing import Standing, Verdict
from termsift.label.store import Store

# One for each digit key.
_SHORTLIST = 9
_SEARCHED_AT_ONCE = 2000


@dataclass(frozen=True)
class Item:
    """One text. Where texts have tags, `label` and `suggestion` are lists."""

    id: int
    text: str
    cells: dict[str, str]  # the other columns of its first row
    copies: int
    label: Any
    unknown_tags: list[Label]
    labelled_by: str | None
    is_model_labelled: bool
    reason: Reason
    suggestion: Any
    shortlist: list[Label]  # the likeliest classes first


def items_of(store: Store, questions: Iterable[Question], fit: QuickFit | None) -> list[Item]:
    """The items of those texts that still exist. A random row shows no label and no suggestion."""
    standing, questions = store.now(), list(questions)
    with store.database.reading() as connection:
        found = first_rows(connection, [question.text_id for question in questions])
    items = []
    for text_id, reason, own_suggestion in questions:
        if text_id in found:
            row, copies = found[text_id]
            verdict = Verdict() if reason == "random" else standing.verdict(text_id)
            cells = {name: cell_text(row.cells[name]) for name in row.layout.own}
            suggestion, shortlist = _suggested(None if reason == "random" else fit, standing, text_id)
            items.append(
                Item(
                    text_id,
                    row.text,
                    {name: cell for name, cell in cells.items() if name not in row.layout.text_columns},
                    copies,
                    listed_label(verdict.label),
                    sorted(verdict.unknown_tags),
                    str(verdict.labeller) if verdict.labeller else None,
                    verdict.origin == Origin.LANGUAGE_MODEL,
                    reason,
                    suggestion if own_suggestion is None else own_suggestion,
                    shortlist,
                )
            )
    return items


def search(store: Store, query: str, n: int) -> list[int]:
    """The ids of up to `n` texts that hold every word of the query, in any case, unlabelled ones first."""
    standing, words, found = store.now(), _folded(query).split(), list[int]()
    ids = standing.order[np.argsort(standing.is_labelled[standing.order], kind="stable")]
    for start in range(0, len(ids) if words else 0, _SEARCHED_AT_ONCE):
        texts = store.texts(ids[start : start + _SEARCHED_AT_ONCE])
        folded = zip(texts, map(_folded, texts.values()), strict=True)
        found += (text_id for text_id, text in folded if all(word in text for word in words))
        if len(found) >= n:
            break
    return found[:n]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _suggested(fit: QuickFit | None, standing: Standing, text_id: int) -> tuple[Any, list[Label]]:
    """The fit's answer and its shortlist, less any classes that have gone since."""
    if fit is None or not fit.classes or not len(rows := np.flatnonzero(fit.vectors.ids == text_id)):
        return None, []
    scores, present = fit.scores[rows[0]], set(standing.classes.names.values())
    ranked = [k for k in np.argsort(-scores, kind="stable").tolist() if fit.classes[k] in present]
    shortlist = [fit.classes[k] for k in ranked[:_SHORTLIST]]
    if standing.has_tags:
        return [fit.classes[k] for k in ranked if scores[k] > 0], shortlist
    return next(iter(shortlist), None), shortlist
