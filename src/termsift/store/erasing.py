"""Erase a text from a store, with everything that was taken from it."""

import sqlite3
from collections.abc import Iterable

from termsift.text.normal_forms import normal_forms
from termsift.text.rules import TextRules

_READ_AT_ONCE = 2000


def erase_text(connection: sqlite3.Connection, text_id: int) -> None:
    """Erase a text, its rows and its labels' own spellings, and each sorted word that no text now has."""
    connection.execute("DELETE FROM rows WHERE text_id = ?", [text_id])
    connection.execute("UPDATE texts SET text = NULL, draw = NULL WHERE id = ?", [text_id])
    connection.execute("UPDATE decisions SET given = NULL WHERE text_id = ?", [text_id])
    connection.execute("DELETE FROM cascade_fits")  # Their terms may come from it.
    erase_unused_words(connection)


def erase_unused_words(connection: sqlite3.Connection) -> None:
    """Erase what language models said of the words that are in no text of the store."""
    decisions = connection.execute("SELECT id, word FROM word_decisions").fetchall()
    unused = _words_in_no_text(connection, (word for _, word in decisions))
    connection.executemany(
        "DELETE FROM word_decisions WHERE id = ?", [[row] for row, word in decisions if word in unused]
    )


def _words_in_no_text(connection: sqlite3.Connection, words: Iterable[str]) -> set[str]:
    unseen = set(words)
    cursor = connection.execute("SELECT text FROM texts WHERE text NOT NULL")
    while unseen and (rows := cursor.fetchmany(_READ_AT_ONCE)):
        texts = normal_forms([text for (text,) in rows])
        unseen = {word for word in unseen if not any(_holds(text, word) for text in texts if word in text)}
    cursor.close()
    return unseen


def _holds(text: str, word: str) -> bool:
    """Whether the word is in the text as whole units, as `ann` is in "ask ann" but not in "planning"."""
    text_units, word_units = (" ".join(TextRules().units(one)) for one in (text, word))
    return f" {word_units} " in f" {text_units} "
