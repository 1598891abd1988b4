"""The record of what language models have answered: writing it, reading it, and discarding a run.

A run is a labeller. Each of its calls is one action, whose details hold the tokens that it used.
"""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError
from termsift.core.results import Result
from termsift.data.background import Background
from termsift.label.answerers import Reply
from termsift.label.classes import ClassList
from termsift.label.database import as_json
from termsift.label.prompts import Task
from termsift.label.standing import Labeller, Standing
from termsift.label.store import Action, Decision, Store

# Scores rest on so many of a person's random rows at most.
_MOST_JUDGED = 20_000
# The actions of runs that stand. Proposing classes is no part of a run.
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
    """One run of asking a language model, with all the sittings that it took.

    Attributes
    ----------
    number
        What `Labels.discard` knows it by.
    texts, labelled
        The texts that it was asked about, and those to which it gave a label.
    unlabelled
        For the others, how many had each outcome: "none" of the classes, "unanswered" by a function, or the
        faults "refused", "cut_off", "unreadable", "missing", "repeated" and "no_such_class".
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


class Recorded(NamedTuple):
    """One stored answer."""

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


def read_answers(store: Store, of_words: bool = False) -> list[Recorded]:
    """The answers about texts, or about words, that have not been discarded, oldest first."""
    source = ("word", "word_decisions") if of_words else ("text_id", "decisions")
    with store.database.reading() as connection:
        rows = connection.execute(_ANSWERS.format(*source) + " ORDER BY calls.id")
        return list(map(Recorded._make, rows))


def read_runs(store: Store) -> list[Run]:
    """The runs that have not been discarded, oldest first."""
    with store.database.reading() as connection:
        calls = connection.execute(
            f"{_CALLS} SELECT run, name, at, details FROM calls ORDER BY id"
        ).fetchall()
    classes, texts, words = store.now().classes, read_answers(store), read_answers(store, of_words=True)
    runs = []
    for number in sorted({call[0] for call in calls}):
        own = [call for call in calls if call[0] == number]
        details = [json.loads(call[3]) for call in own]
        tokens = [sum(one["tokens"]) for one in details if one.get("tokens")]
        outcomes = Counter(one.outcome for one in texts if one.run == number)
        of_words = Counter(one.outcome for one in words if one.run == number)
        sizes = Counter(name for one in texts if one.run == number for name in one.names(classes))
        runs.append(
            Run(
                number,
                model=own[0][1],
                started=own[0][2],
                is_finished=any(one.get("is_finished") for one in details),
                texts=outcomes.total(),
                labelled=outcomes.pop("labelled", 0),
                unlabelled=dict(outcomes.most_common()),
                classes=dict(sizes.most_common()),
                words_asked=of_words.total(),
                words=of_words["labelled"],
                words_failed=of_words.total() - of_words["labelled"] - of_words["none"],
                tokens=sum(tokens) if tokens else None,
            )
        )
    return runs


def start_run(store: Store, model: str) -> int:
    """The number of a new run, which no run has had."""
    with store.database.writing() as connection:
        (last,) = connection.execute("SELECT max(CAST(run AS INTEGER)) FROM labellers").fetchone()
        number = int(last or 0) + 1
        _describe(Action(connection, "label", Labeller("model", model, str(number))), {})
    return number


def note_run(store: Store, labeller: Labeller, **details: Any) -> None:
    """Record something of a run that is no answer: `tokens`, or that it `is_finished`."""
    with store.acting("label", labeller) as (action, _):
        _describe(action, details)


def record(store: Store, labeller: Labeller, task: Task, reply: Reply) -> None:
    """Store the answers of one call, less those for texts that have been removed since."""
    with store.acting("label", labeller) as (action, before):
        _describe(action, {"tokens": reply.tokens})
        if reply.query.of_words:
            action.connection.executemany(
                "INSERT INTO word_decisions VALUES (NULL, ?, ?, ?, ?)",
                (
                    (action.id, word, outcome, as_json(classes))
                    for word, (outcome, classes) in zip(reply.query.strings, reply.answers, strict=True)
                ),
            )
            return
        unknown = sorted(action.classes.names.keys() - task.names.keys()) if task.has_tags else []
        action.decide(
            Decision(text_id, outcome, classes, unknown)
            for text_id, (outcome, classes) in zip(reply.query.ids, reply.answers, strict=True)
            if before.is_present[text_id]
        )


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


def read_background(store: Store, standing: Standing) -> Background:
    """What training can use of a store beside its labels."""
    classes, words = standing.classes, dict[Label, list[str]]()
    for word, one in {one.about: one for one in read_answers(store, of_words=True)}.items():
        for name in one.names(classes) if one.action <= standing.version else ():
            words.setdefault(name, []).append(word)
    labellers = (standing.verdicts[code].labeller for code in np.flatnonzero(np.bincount(standing.codes)))
    if not (names := sorted({one.name for one in labellers if one and one.kind == "model"})):
        return Background(classes.descriptions, words)
    latest = {
        one.about: one
        for one in read_answers(store)
        if one.action <= standing.version and one.outcome in ("labelled", "none")
    }
    drawn = store.texts(standing.order[standing.is_random[standing.order]][:_MOST_JUDGED])
    answers = {text: latest[one].names(classes) if one in latest else None for one, text in drawn.items()}
    n_labelled = int(standing.is_model_labelled.sum())
    return Background(classes.descriptions, words, names, n_labelled, answers)


def _describe(action: Action, details: Mapping[str, Any]) -> None:
    action.connection.execute("UPDATE actions SET details = ? WHERE id = ?", [as_json(details), action.id])
