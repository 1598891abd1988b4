"""The output of each input: the same name and format, inside another folder."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from termsift.core.errors import TermsiftError
from termsift.files.formats.compression import without_compression
from termsift.files.formats.detection import Input, format_by_name
from termsift.files.formats.streams import open_file
from termsift.files.part import Source
from termsift.files.writing import EXTENSIONS

# Formats that termsift reads and does not write get the nearest one that it does.
_WRITTEN_AS = {"json": "jsonl", "xls": "xlsx", "fasttext": "csv", "lines": "csv"}


class Shard(NamedTuple):
    input: Input
    name: str  # the output's path inside the folder, with / between its parts


def is_folder(output: str) -> bool:
    """Whether the user means a folder: one that exists, or a name that ends in a slash."""
    return output != "-" and (output.endswith(("/", os.sep)) or Path(output).is_dir())


def name_shards(inputs: Sequence[Input], source: Source, folder: Path) -> list[Shard]:
    """Each input with its output, which keeps its path below the folder that all the inputs share."""
    if not inputs or not all(one.is_file for one in inputs):
        raise TermsiftError(
            "A folder gets one output for each file of rows, which a pipe, a store or a folder of texts is "
            f"not. Name one file to write, such as {folder / 'out.csv'}."
        )
    root = os.path.commonpath([os.path.normpath(one.folder or one.path.parent) for one in inputs])
    input_files = {one.path.resolve() for one in inputs}
    shards: dict[str, Shard] = {}
    for one in inputs:
        name = Path(os.path.relpath(one.path, root)).with_name(_output_name(one, source)).as_posix()
        output = (folder / name).resolve()
        if output in input_files or (one.folder and output.is_relative_to(one.folder.resolve())):
            raise TermsiftError(
                f"Writing into {folder} would mix outputs with inputs. Choose another folder."
            )
        # Many file systems ignore case.
        if other := shards.get(name.lower()):
            raise TermsiftError(
                f"{other.input.name} and {one.name} would both be written to {folder / name}. Leave one out."
            )
        shards[name.lower()] = Shard(one, name)
    return list(shards.values())


def _output_name(one: Input, source: Source) -> str:
    name = one.path.name
    if name.lower().endswith(EXTENSIONS) and source.format in (None, format_by_name(name)):
        return name
    plain_name = without_compression(name)
    kind = source.format or format_by_name(name) or _format_by_start(one)
    extension = "." + _WRITTEN_AS.get(kind, kind)
    if (with_compression := extension + name.removeprefix(plain_name).lower()) in EXTENSIONS:
        extension = with_compression
    has_extension = format_by_name(name) or plain_name.lower().endswith(".txt")
    return (Path(plain_name).stem if has_extension else plain_name) + extension


def _format_by_start(one: Input) -> str:
    start = open_file(one.name, one.path).start(4)
    return "parquet" if start == b"PAR1" else "jsonl" if start.startswith(b'{"') else "csv"
