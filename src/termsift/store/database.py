"""The store's SQLite file: making it, recognising it, and transactions whose errors name their cause.

It keeps a rollback journal and no write-ahead log, so between writes the one file holds everything.
A store of version 1 is read as it is, and is upgraded in the transaction of its first change.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

from termsift.core.errors import TermsiftError
from termsift.core.sqlite_files import connect
from termsift.data.cells import cell_text
from termsift.store.errors import StoreError

APPLICATION_ID = int.from_bytes(b"tsft")
VERSION = 2
OLDEST_SQLITE = "3.34"

# A write stays in memory up to this size, so that readers can go on until it is committed.
_CACHE_KIB = 256 * 1024
_SAFELY = f"PRAGMA synchronous=EXTRA; PRAGMA secure_delete=ON; PRAGMA cache_size=-{_CACHE_KIB};"
_NOT_A_STORE = "{} is not a store of labels, and is left as it is. Choose another name for the store."
_NOT_WRITTEN = "{} could not be read or written, so nothing was changed. Is the disk full?"
_CAUSES = {
    sqlite3.SQLITE_NOTADB: _NOT_A_STORE,
    sqlite3.SQLITE_CORRUPT: "{} is damaged, and is left as it is. Go back to a copy of it.",
    sqlite3.SQLITE_FULL: "The disk that holds {} is full, so nothing was changed. Make room, and try again.",
    sqlite3.SQLITE_IOERR: _NOT_WRITTEN,
    sqlite3.SQLITE_BUSY: "Another program keeps {} locked, so nothing was changed. Close it, and try again.",
    sqlite3.SQLITE_READONLY: "{} or its folder is read-only, so nothing was changed.",
    sqlite3.SQLITE_CANTOPEN: "Cannot open {}. Check that its folder exists, and that you may write there.",
}

as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=cell_text).encode


class Database:
    """A store's file, made if need be. Each transaction has its own connection, so threads can share it."""

    def __init__(self, path: str | os.PathLike[str], has_tags: bool) -> None:
        self.name, self.path = os.fspath(path), Path(path).absolute()
        if not self.path.exists() or self._is_empty():
            self._create(has_tags)
        with self._transaction("BEGIN") as connection:
            self._check(connection)
            self.has_tags = bool(connection.execute("SELECT has_tags FROM store").fetchone()[0])

    def last_action(self) -> int:
        """The id of the latest action, or 0. It is cheaper than a transaction."""
        with self._connection("rw") as connection:
            return int(connection.execute("SELECT max(id) FROM actions").fetchone()[0] or 0)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A transaction that sees one state of the store. Writers wait for it, so keep it short."""
        with self._transaction("BEGIN") as connection:
            if _version(connection) == 1:
                _create_tables(connection, "schema_2.sql", temporary=True)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on disk when the block ends, or that leaves no trace if it fails."""
        with self._transaction(f"{_SAFELY} BEGIN IMMEDIATE") as connection:
            if _version(connection) == 1:
                _upgrade(connection)
            yield connection

    def vacuum(self) -> None:
        """Write the file anew. Pages that were once split can hold stale copies of deleted rows."""
        with self._connection("rw") as connection:
            connection.executescript(f"{_SAFELY} VACUUM")

    @contextmanager
    def _transaction(self, begin: str, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        with self._connection(mode) as connection:
            connection.executescript(begin)
            yield connection
            connection.execute("COMMIT")

    @contextmanager
    def _connection(self, mode: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(connect(self.path, f"mode={mode}")) as connection:
                yield connection
        except sqlite3.DatabaseError as error:
            raise StoreError(_explain(error, self.name)) from error

    def _is_empty(self) -> bool:
        return self.path.is_file() and not self.path.stat().st_size

    def _create(self, has_tags: bool) -> None:
        with self._transaction(f"{_SAFELY} BEGIN IMMEDIATE", "rwc") as connection:
            # Another process may have made it first.
            if self._is_empty():
                _create_tables(connection, "schema.sql")
                _upgrade(connection)
                connection.execute("INSERT INTO store VALUES (?)", [has_tags])
                connection.execute(f"PRAGMA application_id={APPLICATION_ID}")

    def _check(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise TermsiftError(_NOT_A_STORE.format(self.name))
        if (version := _version(connection)) > VERSION:
            raise TermsiftError(
                f"{self.name} is a store of version {version}, and this termsift reads up to {VERSION}. "
                "Upgrade termsift."
            )
        if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise TermsiftError(_CAUSES[sqlite3.SQLITE_CORRUPT].format(self.name))


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _upgrade(connection: sqlite3.Connection) -> None:
    _create_tables(connection, "schema_2.sql")
    connection.execute(f"PRAGMA user_version={VERSION}")


def _create_tables(connection: sqlite3.Connection, file_name: str, temporary: bool = False) -> None:
    script = files(__package__).joinpath(file_name).read_text("utf-8")
    if temporary:
        script = script.replace("CREATE TABLE", "CREATE TEMP TABLE")
    # `executescript` would commit the transaction.
    for statement in script.split(";"):
        connection.execute(statement)


def _explain(error: sqlite3.DatabaseError, name: str) -> str:
    """A message for SQLite's error. Only one that SQLite reports as corruption is called damage."""
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if primary_code in _CAUSES:
        return _CAUSES[primary_code].format(name)
    return (
        f"SQLite {sqlite3.sqlite_version} could not use {name}, and nothing was changed: {error}. "
        f"A store needs SQLite {OLDEST_SQLITE} or later, with its JSON functions."
    )
