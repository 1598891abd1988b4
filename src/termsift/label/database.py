"""The store's SQLite file: making it, recognising it, and transactions whose errors name their cause.

It keeps a rollback journal and no write-ahead log, so between writes the one file holds everything. Only
SQLite opens it, since closing a file by any other means drops every lock that the process has on it.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from importlib.resources import files
from pathlib import Path

from termsift.core.errors import TermsiftError
from termsift.data.cells import cell_text

APPLICATION_ID = int.from_bytes(b"tsft")
VERSION = 1

# Another process may be adding a million rows.
_WAIT_SECONDS = 120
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


def is_database(path: str | os.PathLike[str]) -> bool:
    """Whether this is a SQLite file: a store, whole or damaged, or another program's."""
    if not Path(path).is_file():
        return False
    try:
        with closing(_connect(Path(path), "mode=ro&immutable=1")) as connection:
            return bool(connection.execute("PRAGMA page_count").fetchone()[0])
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT


class Database:
    """A store's file, made if need be. Each transaction has its own connection, so threads can share it."""

    def __init__(self, path: str | os.PathLike[str], has_tags: bool) -> None:
        self.name, self.path = os.fspath(path), Path(path).absolute()
        if not self.path.exists() or self._is_empty():
            self._create(has_tags)
        with self.reading() as connection:
            self._check(connection)
            self.has_tags = bool(connection.execute("SELECT has_tags FROM store").fetchone()[0])

    def last_action(self) -> int:
        """The id of the latest action, or 0. It is cheaper than a transaction."""
        with self._connection("rw") as connection:
            return int(connection.execute("SELECT max(id) FROM actions").fetchone()[0] or 0)

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """A transaction that sees one state of the store. Writers wait for it, so keep it short."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """A transaction that is on disk when the block ends, or that leaves no trace if it fails."""
        return self._transaction(f"{_SAFELY} BEGIN IMMEDIATE")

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
            with closing(_connect(self.path, f"mode={mode}")) as connection:
                yield connection
        except sqlite3.DatabaseError as error:
            cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, _CAUSES[sqlite3.SQLITE_CORRUPT])
            raise TermsiftError(cause.format(self.name)) from error

    def _is_empty(self) -> bool:
        return self.path.is_file() and not self.path.stat().st_size

    def _create(self, has_tags: bool) -> None:
        with self._transaction(f"{_SAFELY} BEGIN IMMEDIATE", "rwc") as connection:
            # Another process may have made it first.
            if self._is_empty():
                for statement in files(__package__).joinpath("schema.sql").read_text("utf-8").split(";"):
                    connection.execute(statement)
                connection.execute("INSERT INTO store VALUES (?)", [has_tags])
                connection.execute(f"PRAGMA application_id={APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version={VERSION}")

    def _check(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise TermsiftError(_NOT_A_STORE.format(self.name))
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise TermsiftError(
                f"{self.name} is a store of version {version}, and this termsift reads up to {VERSION}. "
                "Upgrade termsift."
            )
        if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise TermsiftError(_CAUSES[sqlite3.SQLITE_CORRUPT].format(self.name))


def _connect(path: Path, options: str) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?{options}"
    return sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)
