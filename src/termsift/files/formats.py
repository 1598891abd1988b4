"""Choose the reader for each path, by its first bytes, its name and its first lines; and read plain lines."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from termsift.core import progress
from termsift.core.errors import TermsiftError, check_choice
from termsift.core.wording import free_name
from termsift.data.cells import cell_text
from termsift.files.decoding import Text, open_text
from termsift.files.folders import files_in, open_texts, partition_values
from termsift.files.json_rows import ASSIGNMENT, is_json, open_json
from termsift.files.part import INPUT_FORMATS, Part, Row, Source, in_chunks
from termsift.files.separators import first_lines, open_delimited
from termsift.files.streams import File, open_file

_ALIASES = {"tab": "tsv", "ndjson": "jsonl", "xlsm": "xlsx", "pq": "parquet"}
_SIGNATURES = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xls", b"PAR1\x15": "parquet"}
_OTHER_ARCHIVES = (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a", b"\x1f\x8b")
_FASTTEXT_LABEL = re.compile(r"(?<![^\s,，])__label__(\S*?)(?:[,，]?(?=__label__|$)|[,，]?\s)")
# The same, where a comma and no space parts the label from the text.
_GLUED_LABEL = re.compile(r"(?<![^\s,，])__label__([^\s,，]*)[,，]?[ \t]?")
# Hadoop, Hive and Spark name the parts of a table so, often with no extension.
_PART_NAME = re.compile(r"part-(?:[mr]-)?\d{5}(?:\.gz)?|\d{6}_\d+(?:_copy_\d+)?(?:\.gz)?")
_AS_TABLE = "Save its texts and labels as the columns of a CSV file"
_OTHER_FORMATS = {
    r"\A\s*<(\?xml|!doctype html|html|table|meta)\b": (
        "a web page or XML. Open it in a spreadsheet and save it as xlsx or CSV"
    ),
    r"\A(%.*\n)*\s*@relation\s": "Weka's ARFF. Save it as CSV from Weka",
    r"^nlu:\s*\n(#.*\n)*\s*- |\A## intent:": f"Rasa's training data, in YAML or Markdown. {_AS_TABLE}",
    r"\A(__(?!label__)\w+?__\S+ .*\n){2}": (
        "fastText with a prefix other than __label__. Give one set of labels that prefix, and delete the rest"
    ),
}


def open_parts(source: Source) -> list[Part]:
    if source.format is not None:
        check_choice("format", source.format, INPUT_FORMATS)
    parts, paths = [], []
    for path in source.paths:
        if path == "-" or not Path(path).is_dir():
            parts.append(_open_file(path, source))
            paths.append(Path(path))
        elif source.label_from_name:
            paths += (inside := files_in(Path(path)))
            parts += [_open_file(str(one), source) for one in inside]
        else:
            parts += _open_folder(Path(path), source)
    return _labelled_by_name(parts, paths) if source.label_from_name else parts


def _labelled_by_name(parts: list[Part], paths: list[Path]) -> list[Part]:
    """The files with a column of their names, or where all share one, of their extensions or folders."""
    names = [path.with_name(path.name.removesuffix(".gz")) for path in paths]
    choices = [[name.stem, name.suffix[1:], name.absolute().parent.name] for name in names]
    labels = next(
        (found for found in zip(*choices, strict=True) if len(set(found)) > 1), [name.stem for name in names]
    )
    column = free_name("label", [name for part in parts for name in part.columns])
    return [
        replace(part, constants={column: label}, as_labelled=None)
        for part, label in zip(parts, labels, strict=True)
    ]


def _format_by_name(name: str) -> str | None:
    extension = PurePath(name.lower().removesuffix(".gz")).suffix[1:]
    extension = _ALIASES.get(extension, extension)
    return extension if extension in INPUT_FORMATS else None


def is_plain_text(file: File) -> bool:
    """Whether this is neither a workbook, Parquet nor JSON."""
    is_json_file = _format_by_name(file.name) in ("json", "jsonl")
    return not (file.start(8).startswith(tuple(_SIGNATURES)) or is_json_file)


def _open_folder(folder: Path, source: Source) -> list[Part]:
    paths = files_in(folder)
    tables = [path for path in paths if source.format or source.separator or _is_table(path)]
    nested = sum(path.parent != folder for path in set(paths) - set(tables))
    if not tables or nested > len(tables):
        return [open_texts(folder, paths, source)]
    if others := len(paths) - len(tables):
        progress.warn(f"Left out {others:,} of the files in {folder}, because they are not named as tables.")
    return [
        replace(_open_file(str(path), source), constants=partition_values(path.relative_to(folder)))
        for path in tables
    ]


def _is_table(path: Path) -> bool:
    if _format_by_name(path.name) or _PART_NAME.fullmatch(path.name):
        return True
    return path.suffix != ".txt" and File(str(path), path).start(4) == b"PAR1"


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
    return _open_text(open_text(file, source.encoding, source.skip_damaged), named, source)


def _open_text(text: Text, kind: str | None, source: Source) -> Part:
    lines = first_lines(text)
    if not lines:
        return replace(_open_lines(text, has_header=False), columns=[])
    first = lines[0].strip()
    if first.count("\0") > len(first) / 10 and not source.encoding:
        raise TermsiftError(
            f"{text.file.name} is not text, or is UTF-16 without a byte-order mark. "
            'Save it as UTF-8, or use `encoding="utf-16-le"`.'
        )
    start = "".join(line[:200].rstrip() + "\n" for line in lines[:50])
    for pattern, advice in _OTHER_FORMATS.items():
        if kind != "lines" and re.search(pattern, start, re.IGNORECASE | re.MULTILINE):
            raise TermsiftError(
                f'{text.file.name} is {advice}, or use `format="lines"` if each line is one text.'
            )

    if kind in ("json", "jsonl") or (kind is None and _looks_like_json(ASSIGNMENT.sub("", first))):
        return open_json(text, lines, source, named_lines=kind == "jsonl")
    if source.separator and kind != "fasttext":
        kind = "csv"
    labels = [match[1] for line in lines if "__label__" in line and (match := _FASTTEXT_LABEL.search(line))]
    if kind == "fasttext" or (kind is None and 2 * len(labels) > len(lines)):
        is_glued = sum("," in label or "，" in label for label in labels) > 0.9 * len(labels)
        return _open_fasttext(text, is_glued and not source.whole_labels)
    separator = {"csv": ",", "tsv": "\t"}.get(kind or "")
    prose = _open_lines(text, bool(source.header))
    if kind == "lines":
        return prose
    table = open_delimited(text, lines, source, separator)
    if source.label_from_name and kind is None and not (table and table.has_header):
        return prose
    return table or replace(prose, as_labelled=partial(open_delimited, text, lines, source, None, True))


def _looks_like_json(line: str) -> bool:
    return (
        line in ("[", "{") or bool(re.match(r'(\[\s*)?\{\s*"', line)) or (line[:2] == '["' and is_json(line))
    )


def _open_lines(text: Text, has_header: bool) -> Part:
    return Part(text.file.name, ["text"], partial(in_chunks, partial(_plain_rows, text, has_header)), "line")


def _open_fasttext(text: Text, is_glued: bool) -> Part:
    if is_glued:
        progress.note(f"Each label in {text.file.name} ends at its comma. If not, use `whole_labels=True`.")
    rows = partial(_fasttext_rows, text, _GLUED_LABEL if is_glued else _FASTTEXT_LABEL)
    return Part(text.file.name, ["text", "label"], partial(in_chunks, rows), "line")


def _plain_rows(text: Text, has_header: bool = False) -> Iterator[Row]:
    rows = ((number, [line.rstrip("\r\n")]) for number, line in enumerate(text.lines(), 1) if line.strip())
    if has_header:
        next(rows, None)
    return rows


def _fasttext_rows(text: Text, label: re.Pattern[str]) -> Iterator[Row]:
    """Each line's text and label. Several labels become a list in JSON, as in a cell of CSV."""
    for number, (line,) in _plain_rows(text):
        pieces = label.split(line)
        labels = list(dict.fromkeys(pieces[1::2]))
        yield (
            number,
            ["".join(pieces[::2]).strip(), cell_text(labels) if len(labels) > 1 else "".join(labels)],
        )
