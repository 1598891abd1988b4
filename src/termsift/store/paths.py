"""Choose the file of the store that some tables are added to."""

from collections.abc import Sequence
from pathlib import Path

from termsift.core.errors import TermsiftError
from termsift.core.sqlite_files import is_database
from termsift.files.classes import TABLE_SUFFIXES

_SUFFIX = ".labels"


def store_path(inputs: Sequence[str], output: str | None) -> str:
    """`output` if it is given, or else the first store among the inputs, or else a name beside the first."""
    path = output or next(filter(is_database, inputs), None) or _name_beside(inputs[0])
    if not Path(path).exists() and Path(path).suffix.lower() in TABLE_SUFFIXES:
        raise TermsiftError(f"{path} would be a store, and not such a file. End its name in {_SUFFIX}.")
    folders = [Path(one).resolve() for one in inputs if Path(one).is_dir()]
    if any(Path(path).resolve().is_relative_to(folder) for folder in folders):
        raise TermsiftError(f"{path} is in a folder that is read as texts. Put it elsewhere.")
    return path


def _name_beside(path: str) -> str:
    if path == "-":
        raise TermsiftError(
            f'Texts from standard input need a name for their store: `output="texts{_SUFFIX}"`.'
        )
    source = Path(path) if Path(path).name not in ("", "..") else Path(path).resolve()
    if source.is_dir():
        return f"{source}{_SUFFIX}"
    return str(source.with_name(source.name.removesuffix(".gz")).with_suffix(_SUFFIX))
