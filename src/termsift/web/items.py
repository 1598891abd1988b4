"""A store's texts as a person is shown them, and finding texts by their words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from termsift.core.arrays import Label
from termsift.core.unicode import unicode_form
from termsift.data.cells import cell_text
from termsift.data.provenance import Origin
from termsift.data.tags import listed_label
from termsift.labelling.query_strategies import Question, Reason
from termsift.labelling.quick_fit import QuickFit
from termsift.store.annotations import Annotation
from termsift.store.rows import first_rows
from termsift.store.snapshot import Snapshot
from termsift.store.store import Store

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
    version: int  # of its labels, which a write sends back
    is_shared: bool  # whether another person has labelled it, or anyone has settled it
    votes: list[tuple[str, Any]]  # each person's name and label, if there are several


def items_of(
    store: Store, questions: Iterable[Question], fit: QuickFit | None, person: str = ""
) -> list[Item]:
    """The items of those texts that still exist, as `person` is shown them.

    A random text, and a text that awaits a second opinion, show no label and no suggestion.
    """
    snapshot, questions = store.now(), list(questions)
    with store.database.reading() as connection:
        found = first_rows(connection, [question.text_id for question in questions])
    items = []
    for text_id, reason, own_suggestion in questions:
        if text_id not in found:
            continue
        row, copies = found[text_id]
        is_blind = reason in ("random", "second")
        annotation = Annotation() if is_blind else snapshot.annotation(text_id)
        votes = {} if is_blind else snapshot.votes(text_id)
        is_settled = text_id in snapshot.several and snapshot.several[text_id].settlement is not None
        suggestion, shortlist = _suggested(None if is_blind else fit, snapshot, text_id)
        other_columns = [name for name in row.layout.own if name not in row.layout.text_columns]
        named_labels = [(name, listed_label(vote.annotation.label)) for name, vote in votes.items()]
        items.append(
            Item(
                text_id,
                row.text,
                cells={name: cell_text(row.cells[name]) for name in other_columns},
                copies=copies,
                label=listed_label(annotation.shown_label),
                unknown_tags=sorted(annotation.unknown_tags),
                labelled_by=str(annotation.labeller) if annotation.labeller else None,
                is_model_labelled=annotation.origin == Origin.LANGUAGE_MODEL,
                reason=reason,
                suggestion=suggestion if own_suggestion is None else own_suggestion,
                shortlist=shortlist,
                version=snapshot.label_version(text_id),
                is_shared=is_settled or bool(votes.keys() - {person}),
                votes=named_labels if len(votes) > 1 else [],
            )
        )
    return items


def search(store: Store, query: str, n: int) -> list[int]:
    """The ids of up to `n` texts that contain every word of the query, in any case, unlabelled ones first."""
    snapshot, words, found = store.now(), _folded(query).split(), list[int]()
    ids = snapshot.order[np.argsort(snapshot.is_labelled[snapshot.order], kind="stable")]
    for start in range(0, len(ids) if words else 0, _SEARCHED_AT_ONCE):
        texts = store.texts(ids[start : start + _SEARCHED_AT_ONCE])
        folded = zip(texts, map(_folded, texts.values()), strict=True)
        found += (text_id for text_id, text in folded if all(word in text for word in words))
        if len(found) >= n:
            break
    return found[:n]


def _folded(text: str) -> str:
    return unicode_form("NFKC", text).casefold()


def _suggested(fit: QuickFit | None, snapshot: Snapshot, text_id: int) -> tuple[Any, list[Label]]:
    """The fit's answer and its shortlist, less any classes that have gone since."""
    if fit is None or not fit.classes or not len(rows := np.flatnonzero(fit.vectors.ids == text_id)):
        return None, []
    scores, present = fit.scores[rows[0]], set(snapshot.classes.names.values())
    ranked = [k for k in np.argsort(-scores, kind="stable").tolist() if fit.classes[k] in present]
    shortlist = [fit.classes[k] for k in ranked[:_SHORTLIST]]
    if snapshot.has_tags:
        return [fit.classes[k] for k in ranked if scores[k] > 0], shortlist
    return next(iter(shortlist), None), shortlist
