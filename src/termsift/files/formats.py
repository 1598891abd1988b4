"""Choose the reader for each path, by its first bytes, its name and its first lines; and read plain lines."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from termsift.core import progress
from termsift.core.errors import TermsiftError, check_choice
from termsift.files.decoding import Text, open_text
from termsift.files.delimited import first_lines, open_delimited
from termsift.files.folders import files_in, open_texts, partition_values
from termsift.files.json_rows import is_json, open_json
from termsift.files.part import INPUT_FORMATS, Part, Row, Source
from termsift.files.streams import File, open_file

_ALIASES = {"tab": "tsv", "ndjson": "jsonl", "xlsm": "xlsx", "pq": "parquet"}
_SIGNATURES = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xls", b"PAR1\x15": "parquet"}
_OTHER_ARCHIVES = (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a", b"\x1f\x8b")
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)[ \t]?")


def open_parts(source: Source) -> list[Part]:
    if source.format is not None:
        check_choice("format", source.format, INPUT_FORMATS)
    parts = []
    for path in source.paths:
        if path != "-" and Path(path).is_dir():
            parts += _open_folder(Path(path), source)
        else:
            parts.append(_open_file(path, source))
    return parts


def _format_by_name(name: str) -> str | None:
    extension = PurePath(name.lower().removesuffix(".gz")).suffix[1:]
    extension = _ALIASES.get(extension, extension)
    return extension if extension in INPUT_FORMATS else None


def is_plain_text(file: File) -> bool:
    """Whether this is neither a workbook, Parquet nor JSON."""
    return not file.start(8).startswith(tuple(_SIGNATURES)) and _format_by_name(file.name) not in (
        "json",
        "jsonl",
    )


def _open_folder(folder: Path, source: Source) -> list[Part]:
    paths = files_in(folder)
    tables = [path for path in paths if source.format or _format_by_name(path.name)]
    nested = sum(path.parent != folder for path in set(paths) - set(tables))
    if not tables or nested > len(tables):
        return [open_texts(folder, paths, source.encoding)]
    if others := len(paths) - len(tables):
        progress.warn(f"Left out {others:,} of the files in {folder}, because they are not named as tables.")
    return [
        replace(_open_file(str(path), source), constants=partition_values(path.relative_to(folder)))
        for path in tables
    ]


def _open_file(path: str, source: Source) -> Part:
    file = open_file(path)
    start = file.start(8)
    if start.startswith(_OTHER_ARCHIVES):
        raise TermsiftError(f"{file.name} is packed in a way other than one layer of gzip. Unpack it first.")
    # Many programs name a text export .xls, so the bytes outrank the name.
    signed = next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), None)
    named = source.format or _format_by_name(path)
    if signed in ("xlsx", "xls"):
        from termsift.files.read_workbook import open_workbook

        return open_workbook(file, source)
    if (signed or named) == "parquet":
        from termsift.files.parquet import open_parquet

        return open_parquet(file)
    if source.sheet and len(source.paths) == 1:
        raise TermsiftError(f"{file.name} is not a workbook, so it has no sheets. Leave out `sheet=`.")
    return _open_text(open_text(file, source.encoding), named, source)


def _open_text(text: Text, kind: str | None, source: Source) -> Part:
    lines = first_lines(text)
    if not lines:
        return replace(open_lines(text, has_header=False), columns=[])
    first = lines[0].strip()
    if first.count("\0") > len(first) / 10 and not source.encoding:
        raise TermsiftError(
            f"{text.file.name} is not text, or is UTF-16 without a byte-order mark. "
            'Save it as UTF-8, or use `encoding="utf-16-le"`.'
        )
    if kind != "lines" and re.match(r"<(\?xml|!doctype html|html|table|meta)\b", first, re.IGNORECASE):
        raise TermsiftError(
            f"{text.file.name} is a web page or XML. Open it in a spreadsheet and save it as xlsx or CSV, "
            'or use `format="lines"` if each line is one text.'
        )

    if kind in ("json", "jsonl") or (kind is None and _looks_like_json(first)):
        return open_json(text, lines, named_lines=kind == "jsonl")
    is_fasttext = 2 * sum(bool(FASTTEXT_LABEL.search(line)) for line in lines) > len(lines)
    if kind == "fasttext" or (kind is None and is_fasttext):
        return open_fasttext(text)
    separator = {"csv": ",", "tsv": "\t"}.get(kind or "")
    prose = open_lines(text, bool(source.header))
    if kind == "lines":
        return prose
    table = open_delimited(text, lines, source, separator)
    return table or replace(prose, as_labelled=partial(open_delimited, text, lines, source, None, True))


def _looks_like_json(line: str) -> bool:
    return (
        line in ("[", "{") or bool(re.match(r'(\[\s*)?\{\s*"', line)) or (line[:2] == '["' and is_json(line))
    )


def open_lines(text: Text, has_header: bool) -> Part:
    return Part(text.file.name, ["text"], partial(_plain_rows, text, has_header), unit="line")


def open_fasttext(text: Text) -> Part:
    return Part(text.file.name, ["text", "label"], partial(_fasttext_rows, text), unit="line")


def _plain_rows(text: Text, has_header: bool = False) -> Iterator[Row]:
    rows = ((number, [line.rstrip("\r\n")]) for number, line in enumerate(text.lines(), 1) if line.strip())
    if has_header:
        next(rows, None)
    return rows


def _fasttext_rows(text: Text) -> Iterator[Row]:
    for number, (line,) in _plain_rows(text):
        pieces = FASTTEXT_LABEL.split(line)
        labels = list(dict.fromkeys(pieces[1::2]))
        yield number, ["".join(pieces[::2]).strip(), labels if len(labels) > 1 else "".join(labels)]
