"""The one rule for writing where a file exists, for Python and the command alike.

An output replaces an empty file, or termsift's own earlier output of the same kind. It replaces any other
file only when forced, and a store of labels never.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

from termsift.core.atomic import is_stream
from termsift.core.errors import TermsiftError
from termsift.core.sqlite_files import is_database

# How every page starts, also those of earlier versions.
_PAGE_START = re.compile(
    rb'<!DOCTYPE html>\s*<html lang="[\w-]+">\s*<head>\s*<meta charset="utf-8">\s*'
    rb"""<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src \S*sha256-"""
)


def check_replaceable(path: str | os.PathLike[str], is_ours: Callable[[str], bool], force: bool) -> None:
    """Refuse to write to `path` if that would lose someone's work.

    `is_ours` says whether the file of a given name is an earlier output of the kind that is being written.
    """
    name = os.fspath(path)
    if is_stream(name) or not Path(name).is_file() or not Path(name).stat().st_size:
        return
    check_no_store(name)
    if not (force or is_ours(name)):
        raise TermsiftError(
            f"{name} exists, and may hold someone's work. "
            "Choose another name, or replace it with `force=True`."
        )


def check_no_store(path: str) -> None:
    """Refuse to replace a store, which may be the only copy of days of labelling."""
    if not is_stream(path) and is_database(path):
        raise TermsiftError(f"{path} is a store of labels or another database. Choose another name.")


def is_page(path: str) -> bool:
    """Whether a file is a report, or another page that termsift wrote."""
    with Path(path).open("rb") as stream:
        return _PAGE_START.search(stream.read(300)) is not None
