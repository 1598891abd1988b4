"""The record of what language models have answered: writing it, reading it, and discarding a run.

A run is a labeller. Each of its calls is one action, whose details hold the tokens that it used.
"""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError
from termsift.core.results import Result
from termsift.data.background import Background
from termsift.data.cells import encodable
from termsift.store.actions import Action, Decision
from termsift.store.annotations import Labeller
from termsift.store.classes import ClassList
from termsift.store.replaying import highest_id
from termsift.store.rows import SourceLayout, store_rows, store_texts, to_seconds
from termsift.store.snapshot import Snapshot
from termsift.store.store import Store

# A language model is scored on at most this many of the random texts that a person has labelled.
_MAX_SCORED_ROWS = 20_000
# The actions of runs that have not been discarded. Proposing classes is no part of a run.
_CALLS = """
    WITH calls AS (
        SELECT actions.id, name, CAST(run AS INTEGER) AS run, at, details
        FROM labellers JOIN actions ON labeller_id = labellers.id
        WHERE labellers.kind = 'model' AND run != '' AND actions.id NOT IN (SELECT action_id FROM undone)
    )
"""
_ANSWERS = (
    _CALLS + "SELECT {}, calls.id, name, run, outcome, classes FROM calls JOIN {} ON action_id = calls.id"
)


@dataclass(frozen=True, repr=False)
class Run(Result, view="run"):
    """One run of asking a language model, including any times that it was resumed.

    Attributes
    ----------
    number
        What `Labels.discard` knows it by.
    texts, labelled
        The texts that it was asked about, and those to which it gave a label.
    unlabelled
        For the others, how many had each outcome: "none" of the classes, "unanswered" by a function, or the
        faults "refused", "cut_off", "prompt_cut", "unreadable", "wrong_ids", "missing", "repeated" and
        "no_such_class".
    classes
        How many texts it gave each class.
    words_asked, words, words_failed
        The words that it was asked about, those that it put in a class, and those lost to a fault.
    tokens
        Sent and received, as the server counted them. None if it did not.
    """

    number: int
    model: str
    started: str
    is_finished: bool
    texts: int
    labelled: int
    unlabelled: dict[str, int]
    classes: dict[Label, int]
    words_asked: int
    words: int
    words_failed: int
    tokens: int | None


class StoredAnswer(NamedTuple):
    """A language model's answer about one text or word, as the store has it."""

    about: Any  # the id of a text, or a word
    action: int
    model: str
    run: int
    outcome: str
    classes: str  # JSON

    def names(self, classes: ClassList) -> tuple[Label, ...]:
        """The present names of its classes."""
        numbers = set(filter(None, map(classes.present, json.loads(self.classes))))
        return tuple(sorted(classes.names[number] for number in numbers))


class AnsweredText(NamedTuple):
    """A text that is not blank, with a language model's answer. `schema_2.sql` describes the sample."""

    text: str
    outcome: str
    classes: Sequence[int]
    is_sampled: bool = False
    is_repeat: bool = False


class _Call(NamedTuple):
    """One action of a run."""

    model: str
    at: str
    details: dict[str, Any]


def read_answers(store: Store, of_words: bool = False) -> list[StoredAnswer]:
    """The answers about texts, or about words, that have not been discarded, oldest first."""
    source = ("word", "word_decisions") if of_words else ("text_id", "decisions")
    with store.database.reading() as connection:
        rows = connection.execute(_ANSWERS.format(*source) + " ORDER BY calls.id")
        return list(map(StoredAnswer._make, rows))


def read_runs(store: Store) -> list[Run]:
    """The runs that have not been discarded, oldest first."""
    with store.database.reading() as connection:
        calls = connection.execute(
            f"{_CALLS} SELECT run, name, at, details FROM calls ORDER BY id"
        ).fetchall()
    classes = store.now().classes
    text_answers = read_answers(store)
    word_answers = read_answers(store, of_words=True)
    calls_by_run = defaultdict[int, list[_Call]](list)
    for number, model, at, details in calls:
        calls_by_run[number].append(_Call(model, at, json.loads(details)))
    return [
        _summarise_run(
            number,
            calls_by_run[number],
            [answer for answer in text_answers if answer.run == number],
            [answer for answer in word_answers if answer.run == number],
            classes,
        )
        for number in sorted(calls_by_run)
    ]


def _summarise_run(
    number: int, calls: list[_Call], texts: list[StoredAnswer], words: list[StoredAnswer], classes: ClassList
) -> Run:
    tokens = [sum(call.details["tokens"]) for call in calls if call.details.get("tokens")]
    unlabelled = Counter(answer.outcome for answer in texts if answer.outcome != "labelled")
    word_outcomes = Counter(answer.outcome for answer in words)
    class_sizes = Counter(name for answer in texts for name in answer.names(classes))
    return Run(
        number,
        model=calls[0].model,
        started=to_seconds(calls[0].at),
        is_finished=any(call.details.get("is_finished") for call in calls),
        texts=len(texts),
        labelled=len(texts) - unlabelled.total(),
        unlabelled=dict(unlabelled.most_common()),
        classes=dict(class_sizes.most_common()),
        words_asked=len(words),
        words=word_outcomes["labelled"],
        words_failed=len(words) - word_outcomes["labelled"] - word_outcomes["none"],
        tokens=sum(tokens) if tokens else None,
    )


def new_run(connection: sqlite3.Connection, model: str) -> Labeller:
    """A run of this model, with a number that no run has had. Its first action records it."""
    (last,) = connection.execute("SELECT max(CAST(run AS INTEGER)) FROM labellers").fetchone()
    return Labeller("model", model, str(int(last or 0) + 1))


def start_run(store: Store, model: str, is_finished: bool = False) -> int:
    """The number of a new run. One that `is_finished` from its start is never resumed."""
    with store.database.writing() as connection:
        labeller = new_run(connection, model)
        Action(connection, "label", labeller).set_details({"is_finished": is_finished})
    return int(labeller.run)


def add_answered_texts(
    store: Store,
    labeller: Labeller,
    answered: Sequence[AnsweredText],
    offered: Collection[int],
    details: Mapping[str, Any],
) -> None:
    """Store texts with a run's answers, in a time that does not grow with the store.

    `offered` are the numbers of the classes that the language model could choose from.
    """
    layout = SourceLayout("", ["text"], ["text"], ["label"])
    with store.database.writing() as connection:
        action = Action(connection, "add", labeller)
        action.set_details(details)
        last_old_id = highest_id(connection, "texts")
        stored = store_texts(connection, [encodable(one.text) for one in answered])
        new_ids = sorted({one.id for one in stored if one.id > last_old_id})
        store_rows(connection, layout, [(text_id, None, "[]") for text_id in new_ids])

        unknown = sorted(action.classes.names.keys() - offered) if store.has_tags else []
        # A text that was removed for good stays out.
        kept = [(text_id, one) for (text_id, text), one in zip(stored, answered, strict=True) if text]
        action.decide(Decision(text_id, one.outcome, one.classes, unknown) for text_id, one in kept)
        connection.executemany(
            "INSERT INTO sampled_texts VALUES (NULL, ?, ?, ?)",
            ((text_id, action.id, one.is_repeat) for text_id, one in kept if one.is_sampled),
        )


def note_run(store: Store, labeller: Labeller, **details: Any) -> None:
    """Record something of a run that is no answer: `tokens`, or that it `is_finished`."""
    with store.acting("label", labeller) as (action, _):
        action.set_details(details)


def discard_run(store: Store, number: int | None) -> None:
    """Undo every call of a run, or else of the latest."""
    with store.acting("undo") as (action, _):
        connection = action.connection
        numbers = [
            run for (run,) in connection.execute(f"{_CALLS} SELECT DISTINCT run FROM calls ORDER BY 1")
        ]
        if not numbers:
            raise TermsiftError(f"{store.name} has no run of a language model to discard.")
        if number is not None and number not in numbers:
            raise TermsiftError(f"{store.name} has no run {number!r}. It has {', '.join(map(str, numbers))}.")
        connection.execute(
            f"{_CALLS} INSERT INTO undone SELECT id, ? FROM calls WHERE run = ?",
            [action.id, int(number or numbers[-1])],
        )


def read_background(store: Store, snapshot: Snapshot) -> Background:
    """What training can use of a store beside its labels."""
    descriptions = snapshot.classes.descriptions
    words = _words_by_class(store, snapshot)
    codes_in_use = np.flatnonzero(np.bincount(snapshot.codes))
    labellers = [snapshot.annotations[code].labeller for code in codes_in_use]
    models = sorted({labeller.name for labeller in labellers if labeller and labeller.kind == "model"})
    if not models:
        return Background(descriptions, words)
    n_labelled = int(snapshot.is_model_labelled.sum())
    return Background(descriptions, words, models, n_labelled, _answers_on_random_rows(store, snapshot))


def _words_by_class(store: Store, snapshot: Snapshot) -> dict[Label, list[str]]:
    """The words that language models have put in each class. A word's latest answer counts."""
    latest = {answer.about: answer for answer in read_answers(store, of_words=True)}
    words: dict[Label, list[str]] = {}
    for word, answer in latest.items():
        if answer.action <= snapshot.version:
            for name in answer.names(snapshot.classes):
                words.setdefault(name, []).append(word)
    return words


def _answers_on_random_rows(store: Store, snapshot: Snapshot) -> dict[str, tuple[Label, ...] | None]:
    """A language model's classes for each random text that a person has labelled, or None if it gave none."""
    latest = {
        answer.about: answer.names(snapshot.classes)
        for answer in read_answers(store)
        if answer.action <= snapshot.version and answer.outcome in ("labelled", "none")
    }
    random_ids = snapshot.random_ids[:_MAX_SCORED_ROWS]
    return {text: latest.get(text_id) for text_id, text in store.texts(random_ids).items()}
