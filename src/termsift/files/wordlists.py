"""Users' lists of words: stop lists, dictionaries, terms to ban or keep, lexicons and overrides."""

import re
from typing import Literal

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.data.cells import cell_text, column_text, unguarded
from termsift.data.labels import label_key, whole_number
from termsift.files.formats.decoding import open_text
from termsift.files.formats.detection import is_plain_text, open_parts
from termsift.files.formats.streams import open_file
from termsift.files.names import LABEL, TEXT, name_key
from termsift.files.part import Source

_POLARITIES = {
    **dict.fromkeys(["positive", "pos", "+", "正面", "正向", "积极", "褒义", "好评"], 1.0),
    **dict.fromkeys(["negative", "neg", "-", "负面", "负向", "消极", "贬义", "差评"], -1.0),
    **dict.fromkeys(["neutral", "中性"], 0.0),
}
_PHRASE_NAMES = {
    *("phrase", "term", "word", "keyword", "pattern", "trigger", "override"),
    *("短语", "短語", "词", "詞", "词语", "詞語", "词组", "关键词", "關鍵詞", "关键字", "關鍵字"),
}
# A heading is looked up without a closing s, so "unless" is here as "unles".
_EXCEPTION_NAMES = {
    *("exception", "except", "unles", "exclude", "exclusion"),
    *("例外", "例外词", "排除", "排除词", "除外"),
}
_MAX_TITLE_ROWS = 5


def read_text(path: str) -> str:
    return "".join(open_text(open_file(path), None).lines()).removesuffix("\n")


def read_words(path: str) -> list[str]:
    """The words or terms of a file, one to a line. Any line counts, since "#" and "," can be terms."""
    return list(filter(None, map(str.strip, read_text(path).splitlines())))


def read_lexicon(path: str) -> dict[str, float]:
    """A table of words, each followed by a strength or a polarity. A word listed twice gets the mean."""
    found: dict[str, list[float]] = {}
    with progress.silenced():
        parts = open_parts(Source((path,)))
    for part in parts:
        rows = [(number, column_text(cells)) for number, cells in part.rows()]
        if part.has_header:
            rows.insert(0, (0, part.columns))
        for at, (number, cells) in enumerate(rows):
            fields = cells if len(cells) > 1 else cells[0].rsplit(maxsplit=1)
            word, value, *_ = *fields, "", ""
            if (strength := _strength(value)) is not None:
                found.setdefault(word, []).append(strength)
            elif at:  # The first row may be a header.
                raise TermsiftError(
                    f"{part.unit.capitalize()} {number} of {part.name} gives {word!r} the value {value!r}. "
                    "A lexicon has a word and then a number, or positive or negative."
                )
    return {word: sum(strengths) / len(strengths) for word, strengths in found.items()}


def read_overrides(path: str) -> list[tuple[str, str, list[str]]]:
    """A table of phrases, each with its class or tag and any exceptions. It may have a header."""
    rows = typed_rows(path)
    order: list[int] = []
    for at, (_, cells) in enumerate(rows[:_MAX_TITLE_ROWS]):
        roles = [_override_role(cell) for cell in cells]
        if "phrase" in roles and "class" in roles:
            # Other columns, such as notes, are passed over.
            exception_columns = [column for column, role in enumerate(roles) if role == "exception"]
            order = [roles.index("phrase"), roles.index("class"), *exception_columns]
            rows = rows[at + 1 :]
            break
    found = []
    for place, cells in rows:
        ordered = [cells[column] if column < len(cells) else "" for column in order] or cells
        phrase, label, *rest = *ordered, "", ""
        if not phrase or not label:
            raise TermsiftError(
                f"{place} lacks a phrase or its class. Write a phrase, its class and any exceptions, "
                "as in allerg*,complaint,no allerg*."
            )
        exceptions = [one.strip() for cell in rest for one in re.split(r"[|｜;；,，、\r\n]", cell)]
        found.append((phrase, whole_number(label), list(filter(None, exceptions))))
    return found


def typed_rows(path: str) -> list[tuple[str, list[str]]]:
    """Each row's place and cells, in a short table whose rows may differ in length and in separator."""
    file = open_file(path)
    if not is_plain_text(file):
        with progress.silenced():
            (part,) = open_parts(Source((path,), header=False))
        body = [(number, list(map(_joined, cells))) for number, cells in part.rows()]
        rows = [(0, part.columns), *body] if part.has_header and "column 1" not in part.columns else body
    else:
        lines = enumerate(open_text(file, None).lines(), 1)
        rows = [(number, _typed_cells(line)) for number, line in lines if not re.match(r"# |sep=.$", line)]
    stripped = [(number, [unguarded(cell).strip() for cell in cells]) for number, cells in rows]
    return [(f"Row {number} of {file.name}", cells) for number, cells in stripped if any(cells)]


def _joined(cell: object) -> str:
    return "|".join(column_text(cell)) if isinstance(cell, list) else cell_text(cell)


def _typed_cells(line: str) -> list[str]:
    """The cells of a line, split at a tab, or else at its first comma or the like, or else at an arrow."""
    line = line.strip("\r\n")
    unquoted = re.sub(r'"[^"]*"', "", line)
    separators = (re.search(pattern, unquoted) for pattern in ("\t", "[,，;；|]", "=>|->|[→=:：]"))
    separator = next(filter(None, separators), None)
    if separator is None:
        return line.split() if len(line.split()) == 2 or not line.isascii() else [line]
    pattern = "[,，]" if separator[0] in ",，" else re.escape(separator[0])
    found = re.findall(rf' *(?:"((?:[^"]|"")*+)" *|(.*?))(?:{pattern}|$)', line)
    return [plain or quoted.replace('""', '"') for quoted, plain in found]


def _override_role(heading: str) -> Literal["phrase", "class", "exception"] | None:
    key = name_key(heading).rstrip("0123456789").removesuffix("s")
    if key in _EXCEPTION_NAMES:
        return "exception"
    if key in _PHRASE_NAMES or TEXT.is_certain(heading):
        return "phrase"
    return "class" if LABEL.rank(heading) else None


def _strength(value: str) -> float | None:
    try:
        return float(key := label_key(value).replace(",", ".").replace("−", "-"))
    except ValueError:
        return _POLARITIES.get(key)
