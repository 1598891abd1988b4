"""Folders: one subfolder for each class and one file for each text, or the part files of one table."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_TEXT_CHARACTERS, too_long
from termsift.files.formats.decoding import (
    EVIDENCE_BYTES,
    Text,
    evidence_of,
    guess_encoding,
    known_encoding,
    unicode_form,
)
from termsift.files.formats.streams import File, open_file
from termsift.files.part import Part, Row, Source, in_chunks

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "_success", "_metadata", "_common_metadata"}
_SYSTEM_PREFIXES = (".", "~$", "__MACOSX", "_temporary", "_committed_", "_started_", "_delta_log")
_SPLITS = {"train", "test", "dev", "val", "valid", "validation"}


def files_in(folder: Path) -> list[Path]:
    """The user's files at any depth, in order, without those that systems and tools leave about."""
    found = []
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.name.startswith(_SYSTEM_PREFIXES) or entry.name.lower() in _SYSTEM_FILES:
                continue
            path = Path(entry.path)
            if entry.is_file():
                found.append(path)
            elif entry.is_dir() and not folder.resolve().is_relative_to(path.resolve()):
                found += files_in(path)
    return found


def partition_values(path: Path) -> dict[str, str | None]:
    """The columns that Spark and Hive move into folder names, as in `label=spam/part-0.parquet`."""
    pairs = [map(unquote, name.split("=", 1)) for name in path.parent.parts if "=" in name]
    return {column: None if value == "__HIVE_DEFAULT_PARTITION__" else value for column, value in pairs}


def open_texts(folder: Path, paths: list[Path], source: Source) -> Part:
    """One row for each file. Its label is the subfolder that it lies in, where there are any."""
    labelled = [path for path in paths if path.parent != folder]
    if labelled and (loose := len(paths) - len(labelled)):
        progress.warn(
            f"Left out {loose:,} of the files in {folder}, because they are in no class's subfolder."
        )
    tops = {path.relative_to(folder).parts[0] for path in labelled}
    if tops and tops <= _SPLITS and all(path.parent.parent != folder for path in labelled):
        raise TermsiftError(
            f"The subfolders of {folder} are splits of a data set, not classes. "
            f"Name one of them, such as {folder / max(tops, key=lambda name: name == 'train')}."
        )
    files = [open_file(str(path)) for path in labelled or paths]
    if source.encoding:
        encodings = [known_encoding(source.encoding)] * len(files)
    else:
        encodings = _encodings(str(folder), files)
    texts = [
        Text(file, encoding, source.skip_damaged) for file, encoding in zip(files, encodings, strict=True)
    ]
    columns = ["file", "text", "label"] if labelled else ["file", "text"]
    return Part(str(folder), columns, partial(in_chunks, partial(_rows, folder, texts, len(columns))), "file")


def _encodings(name: str, files: list[File]) -> list[str]:
    """A short file is too little to tell GB18030 from Big5, so those not in Unicode are judged together."""
    forms, pooled = [], bytearray()
    for file in files:
        forms.append(form := unicode_form(evidence := evidence_of(file)))
        if form is None and len(pooled) < EVIDENCE_BYTES:
            pooled += evidence
    shared = guess_encoding(name, bytes(pooled)) if pooled else "utf-8"
    return [form or shared for form in forms]


def _rows(folder: Path, texts: list[Text], width: int) -> Iterator[Row]:
    for number, text in enumerate(texts, 1):
        if (content := text.whole(MAX_TEXT_CHARACTERS)) is None:
            raise too_long(text.file.name)
        path = Path(text.file.name).relative_to(folder)
        yield number, [path.as_posix(), content.rstrip("\r\n"), path.parts[0]][:width]
