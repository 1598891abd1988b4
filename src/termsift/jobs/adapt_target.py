"""Read a table of target texts in bounded memory, and join the user's labels to it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from termsift.adapt.new_labels import find_new_classes
from termsift.adapt.target import Target
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.progress import counted
from termsift.files import Batch, Table, label_key, merge_spellings
from termsift.jobs.adapt_sheet import Answer, text_key
from termsift.jobs.datasets import with_progress
from termsift.learn import sampling
from termsift.learn.labels import UNLABELLED
from termsift.learn.rows import Rows, content_keys
from termsift.model.records import Label

# Adapting holds several scores for each text and class.
_MAX_SCORES = 20_000_000


def sample_rows(table: Table, n_classes: int) -> tuple[Rows, int]:
    """The table's distinct texts, or a sample of them chosen by content, and how many rows have a text."""
    unlabelled = (replace(batch, labels=[""] * len(batch)) for batch in with_progress(table, "Reading"))
    survey = sampling.Survey.take(unlabelled, lambda _: 0, sampling.SAMPLE_BYTES)
    if not (n_texts := survey.labels.total()):
        raise TermsiftError(
            f"There are no texts in {table.name}. Check the file, or name a column with --text."
        )
    if survey.n_blank:
        progress.note(f"Left out {counted(survey.n_blank, 'row')} of {table.name} with no text.")
    rows, room = survey.sample({0: 0}), _MAX_SCORES // n_classes
    rows = Rows(rows.keys[:room], rows.y[:room], rows.counts[:room])
    if rows.counts.sum() < n_texts:
        note_sample(rows.counts.sum(), n_texts, table)
    return rows, n_texts


def note_sample(n_used: float, n_texts: float, table: Table) -> None:
    progress.note(f"Using a sample of {n_used:,.0f} of the {n_texts:,.0f} texts in {table.name}.")


def find_rows(table: Table, rows: Rows) -> Iterator[tuple[Batch, list[tuple[int, int]]]]:
    """Each batch, with the position and the row of those of its texts that `rows` hold."""
    seen = np.zeros(len(rows.keys), bool)
    for batch in with_progress(table, "Reading texts"):
        first = np.searchsorted(rows.keys, keys := content_keys(batch.texts))
        n_rows = np.searchsorted(rows.keys, keys, side="right") - first
        # A text has a row for each label that it was given.
        found = [
            (at, row)
            for at in np.flatnonzero(n_rows).tolist()
            for row in range(first[at], first[at] + n_rows[at])
        ]
        seen[[row for _, row in found]] = True
        yield batch, found
    if not seen.all():
        raise TermsiftError(f"{table.name} changed while it was being read. Run the command again.")


def read_texts(table: Table, rows: Rows) -> list[str]:
    texts = {row: batch.texts[at] for batch, found in find_rows(table, rows) for at, row in found}
    return [texts[row] for row in range(len(texts))]


def read_target(
    table: Table, answers: Sequence[Answer], source_classes: list[Label], declared: Collection[str]
) -> Target:
    labels, classes = _name_labels(answers, source_classes, declared)
    rows, n_texts = sample_rows(table, len(classes))
    texts = read_texts(table, rows)
    originals = _originals(answers, texts)
    if (n_lost := originals.count(None)) and rows.counts.sum() == n_texts:
        progress.note(
            f"Could not find {counted(n_lost, 'labelled text')} in {table.name}, starting with "
            f"{answers[originals.index(None)].where}. They are used as they are written there."
        )
    labelled = [original or answer.text for original, answer in zip(originals, answers, strict=True)]
    copies = Counter(labelled)
    counts = [*(rows.counts - [copies[text] for text in texts]), *[1] * len(labelled)]
    y = [*[UNLABELLED] * len(texts), *map(classes.index, labels)]
    return Target.of([*texts, *labelled], np.array(y), np.array(counts), classes)


def _name_labels(
    answers: Sequence[Answer], source_classes: list[Label], declared: Collection[str]
) -> tuple[list[Label], list[Label]]:
    """Each answer's class, however it was spelt, and all the classes."""
    known = {label_key(str(label)): label for label in source_classes}
    new = merge_spellings(Counter(one.label for one in answers if label_key(one.label) not in known))
    labels = [new.get(answer.label) or known[label_key(answer.label)] for answer in answers]
    places: dict[Label, list[str]] = {}
    for label, answer in zip(labels, answers, strict=True):
        places.setdefault(label, []).append(answer.where)
    vouched = [name for name in new.values() if label_key(name) in map(label_key, declared)]
    return labels, sorted(
        [*source_classes, *find_new_classes(places, source_classes, vouched, "--new-class")]
    )


def _originals(answers: Sequence[Answer], texts: list[str]) -> list[str | None]:
    """The target text that each answer stands for."""
    if not answers:
        return []
    exact, alike = set(texts), {text_key(text): text for text in texts}
    return [one.text if one.text in exact else alike.get(text_key(one.text)) for one in answers]
