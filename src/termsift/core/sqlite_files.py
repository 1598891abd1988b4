"""Open a SQLite file, and tell one from other files.

Only SQLite may open such a file, since closing it by any other means drops the process's locks on it.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path, PurePath
from urllib.parse import quote

# Another process may be adding a million rows.
_WAIT_SECONDS = 120


def connect(path: Path, options: str) -> sqlite3.Connection:
    """A connection that starts no transaction by itself. `options` is the query of a SQLite URI."""
    address = f"{uri_of(path.absolute())}?{options}"
    return sqlite3.connect(address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)


def uri_of(path: PurePath) -> str:
    r"""The URI of an absolute path. Unlike `Path.as_uri` it never has a host, which SQLite would refuse.

    >>> from pathlib import PureWindowsPath
    >>> uri_of(PureWindowsPath(r"\\server\share\a.labels")), uri_of(PureWindowsPath(r"C:\50% #1.labels"))
    ('file:////server/share/a.labels', 'file:///C:/50%25%20%231.labels')
    """
    quoted = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file:///{quoted.removeprefix('/')}"


def is_database(path: str | os.PathLike[str]) -> bool:
    """Whether this is a SQLite file: a store, whole or damaged, or another program's."""
    if not Path(path).is_file():
        return False
    try:
        with closing(connect(Path(path), "mode=ro&immutable=1")) as connection:
            return bool(connection.execute("PRAGMA page_count").fetchone()[0])
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT
