"""Choose the reader for each path, by its first bytes, its name and its first lines; and read plain lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath

from termsift.core import progress
from termsift.core.errors import TermsiftError, check_choice
from termsift.core.wording import free_name
from termsift.data.cells import cell_text
from termsift.files.formats.compression import compression_of, without_compression
from termsift.files.formats.decoding import Text, open_text
from termsift.files.formats.folders import files_in, open_texts, partition_values
from termsift.files.formats.json_rows import ASSIGNMENT, is_json, open_json
from termsift.files.formats.layout import SEPARATOR_HINT
from termsift.files.formats.sniffing import first_lines, open_delimited
from termsift.files.formats.streams import File, open_file
from termsift.files.part import INPUT_FORMATS, Part, Row, Source, in_chunks

_ALIASES = {"tab": "tsv", "ndjson": "jsonl", "xlsm": "xlsx", "pq": "parquet"}
_SIGNATURES = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xls", b"PAR1\x15": "parquet"}
_OTHER_ARCHIVES = (b"BZh91AY", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!\x1a")
_FASTTEXT_LABEL = re.compile(r"(?<![^\s,，])__label__(\S*?)(?:[,，]?(?=__label__|$)|[,，]?\s)")
# The same, where a comma and no space parts the label from the text.
_LABEL_BEFORE_COMMA = re.compile(r"(?<![^\s,，])__label__([^\s,，]*)[,，]?[ \t]?")
# Hadoop, Hive and Spark name the parts of a table so, often with no extension.
_PART_NAME = re.compile(r"part-(?:[mr]-)?\d{5}|\d{6}_\d+(?:_copy_\d+)?")
_AS_TABLE = "Save its texts and labels as the columns of a CSV file"
_OTHER_FORMATS = {
    r"\A\s*<(\?xml|!doctype html|html|table|meta)\b": (
        "a web page or XML. Open it in a spreadsheet and save it as xlsx or CSV"
    ),
    r"\AFrom \S+ .*\n[\w-]+: ": (
        "a mailbox (mbox), with headers above each message. Save the messages' bodies as a column of a CSV "
        "file or as a folder of text files"
    ),
    r"\A(%.*\n)*\s*@relation\s": "Weka's ARFF. Save it as CSV from Weka",
    r"^nlu:\s*\n(#.*\n)*\s*- |\A## intent:": f"Rasa's training data, in YAML or Markdown. {_AS_TABLE}",
    r"\A(__(?!label__)\w+?__\S+ .*\n){2}": (
        "fastText with a prefix other than __label__. Give one set of labels that prefix, and delete the rest"
    ),
}


@dataclass(frozen=True)
class Input:
    """A file that has been found and not yet opened, or a folder with one text in each file."""

    name: str
    path: Path  # absolute, so that a change of the working folder does no harm
    folder: Path | None = None  # the folder that the user named, if it was found in one
    text_files: tuple[Path, ...] | None = None

    @property
    def is_file(self) -> bool:
        """Whether it is a file on disk, which any process can open at any time."""
        return self.name != "-" and self.path.is_file()

    def open(self, source: Source) -> Part:
        if self.text_files is not None:
            return open_texts(Path(self.name), list(self.text_files), source)
        part = _open_file(open_file(self.name, self.path), source)
        if self.folder is None:
            return part
        return replace(part, constants=partition_values(self.path.relative_to(self.folder)))


def find_inputs(source: Source) -> list[Input]:
    """The files that the source names, with the tables inside its folders."""
    if source.format is not None:
        check_choice("format", source.format, INPUT_FORMATS)
    inputs = []
    for name in source.paths:
        if name != "-" and Path(name).is_dir():
            inputs += _inputs_in(Path(name), source)
        else:
            inputs.append(Input(name, Path(name).absolute()))
    return inputs


def open_parts(source: Source, inputs: list[Input] | None = None) -> list[Part]:
    """A part for each of the source's inputs, which are found first unless they are given."""
    inputs = find_inputs(source) if inputs is None else inputs
    parts = [one.open(source) for one in inputs]
    return _labelled_by_name(parts, [one.path for one in inputs]) if source.label_from_name else parts


def _labelled_by_name(parts: list[Part], paths: list[Path]) -> list[Part]:
    """The files with a column of their names, or where all share one, of their extensions or folders."""
    unpacked = [path.with_name(without_compression(path.name)) for path in paths]
    stems = [path.stem for path in unpacked]
    extensions = [path.suffix[1:] for path in unpacked]
    folders = [path.parent.name for path in unpacked]
    labels = next((names for names in (stems, extensions, folders) if len(set(names)) > 1), stems)
    column = free_name("label", [name for part in parts for name in part.columns])
    return [
        replace(part, constants={column: label}, as_labelled=None)
        for part, label in zip(parts, labels, strict=True)
    ]


def format_by_name(name: str) -> str | None:
    extension = PurePath(without_compression(name).lower()).suffix[1:]
    extension = _ALIASES.get(extension, extension)
    return extension if extension in INPUT_FORMATS else None


def is_plain_text(file: File) -> bool:
    """Whether this is neither a workbook, Parquet nor JSON."""
    is_json_file = format_by_name(file.name) in ("json", "jsonl")
    return not (file.start(8).startswith(tuple(_SIGNATURES)) or is_json_file)


def _inputs_in(folder: Path, source: Source) -> list[Input]:
    paths = tables = files_in(folder)
    if not source.label_from_name:
        tables = [path for path in paths if source.format or source.separator or _is_table(path)]
        nested = sum(path.parent != folder for path in set(paths) - set(tables))
        if not tables or nested > len(tables):
            return [Input(str(folder), folder.absolute(), text_files=tuple(paths))]
    if others := len(paths) - len(tables):
        progress.warn(f"Left out {others:,} of the files in {folder}, because they are not named as tables.")
    return [Input(str(path), path.absolute(), folder.absolute()) for path in tables]


def _is_table(path: Path) -> bool:
    if format_by_name(path.name) or _PART_NAME.fullmatch(without_compression(path.name)):
        return True
    return path.suffix != ".txt" and File(str(path), path).start(4) == b"PAR1"


def _open_file(file: File, source: Source) -> Part:
    start = file.start(8)
    if start.startswith(_OTHER_ARCHIVES) or compression_of(start):
        raise TermsiftError(
            f"{file.name} is packed in a way other than one layer of gzip or Zstandard. Unpack it first."
        )
    # Many programs name a text export .xls, so the bytes outrank the name.
    signed = next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), None)
    named = source.format or format_by_name(file.name)
    if signed in ("xlsx", "xls"):
        from termsift.files.formats.read_workbook import open_workbook

        return open_workbook(file, source)
    if (signed or named) == "parquet":
        from termsift.files.formats.parquet import open_parquet

        return open_parquet(file)
    if source.sheet and len(source.paths) == 1:
        raise TermsiftError(f"{file.name} is not a workbook, so it has no sheets. Leave out `sheet=`.")
    return _open_text(open_text(file, source.encoding, source.skip_damaged), named, source)


def _open_text(text: Text, kind: str | None, source: Source) -> Part:
    """The rows of a text file. `kind` is the format that the user or the file's name gives, if any."""
    lines = first_lines(text)
    if not lines:
        return replace(_open_lines(text, has_header=False), columns=[])
    first = lines[0].strip()
    if first.count("\0") > len(first) / 10 and not source.encoding:
        raise TermsiftError(
            f"{text.file.name} is not text, or is UTF-16 without a byte-order mark. "
            'Save it as UTF-8, or use `encoding="utf-16-le"`.'
        )
    if kind != "lines":
        _refuse_other_formats(text.file.name, lines)

    if kind in ("json", "jsonl") or (kind is None and _looks_like_json(ASSIGNMENT.sub("", first))):
        return open_json(text, lines, source, named_lines=kind == "jsonl")
    if (source.separator and kind != "fasttext") or (kind is None and SEPARATOR_HINT.fullmatch(first)):
        kind = "csv"
    labels = [match[1] for line in lines if "__label__" in line and (match := _FASTTEXT_LABEL.search(line))]
    if kind == "fasttext" or (kind is None and 2 * len(labels) > len(lines)):
        n_with_comma = sum("," in label or "，" in label for label in labels)
        return _open_fasttext(
            text, ends_at_comma=n_with_comma > 0.9 * len(labels) and not source.whole_labels
        )

    plain_lines = _open_lines(text, bool(source.header))
    if kind == "lines":
        return plain_lines
    table = open_delimited(text, lines, source, separator={"csv": ",", "tsv": "\t"}.get(kind or ""))
    if source.label_from_name and kind is None and not (table and table.has_header):
        return plain_lines
    as_labelled = partial(open_delimited, text, lines, source, separator=None, expects_table=True)
    return table or replace(plain_lines, as_labelled=as_labelled)


def _refuse_other_formats(name: str, lines: list[str]) -> None:
    start = "".join(line[:200].rstrip() + "\n" for line in lines[:50])
    for pattern, advice in _OTHER_FORMATS.items():
        if re.search(pattern, start, re.IGNORECASE | re.MULTILINE):
            raise TermsiftError(f'{name} is {advice}, or use `format="lines"` if each line is one text.')


def _looks_like_json(line: str) -> bool:
    return (
        line in ("[", "{") or bool(re.match(r'(\[\s*)?\{\s*"', line)) or (line[:2] == '["' and is_json(line))
    )


def _open_lines(text: Text, has_header: bool) -> Part:
    return Part(text.file.name, ["text"], partial(in_chunks, partial(_plain_rows, text, has_header)), "line")


def _open_fasttext(text: Text, ends_at_comma: bool) -> Part:
    if ends_at_comma:
        progress.note(f"Each label in {text.file.name} ends at its comma. If not, use `whole_labels=True`.")
    rows = partial(_fasttext_rows, text, _LABEL_BEFORE_COMMA if ends_at_comma else _FASTTEXT_LABEL)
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
        content = "".join(pieces[::2]).strip()
        yield number, [content, cell_text(labels) if len(labels) > 1 else "".join(labels)]
