"""From bytes to lines of text."""

import codecs
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.files.limits import MAX_LINE_CHARACTERS, too_long
from termsift.files.streams import BLOCK_BYTES, File

_SHORTLIST = ["utf_8", "utf_16", "gb18030", "cp950", "cp1252"]
_SAMPLE_BYTES = 2**15
_MOST_CHAOS = 0.5
# Below 0x30, no byte is part of a longer character in UTF-8, GB18030 or Big5.
_INSIDE_A_CHARACTER = bytes(range(0x30, 0x100))
_WAY_OUT = "Save it as UTF-8, or name its encoding with --encoding."


@dataclass(frozen=True)
class Text:
    """A file with its encoding. Decoding is strict: a byte that does not fit is an error."""

    file: File
    encoding: str

    def lines(self, longest: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
        """Lines with their endings. Only CR and LF end one, so U+2028 and U+0085 stay in their text."""
        try:
            with io.TextIOWrapper(self.file.open(), self.encoding, newline="") as stream:
                line, number = stream.readline(longest + 2).removeprefix("\ufeff"), 1
                while line:
                    if len(line) > longest:
                        raise too_long(f"line {number} of {self.file.name}")
                    yield line
                    line, number = stream.readline(longest + 2), number + 1
        except UnicodeError:
            raise TermsiftError(
                f"Line {self._first_bad_line()} of {self.file.name} is not valid {self.encoding}: "
                f"the file is in another encoding, in several, or damaged. {_WAY_OUT}"
            ) from None

    def _first_bad_line(self) -> int:
        number = 1
        with io.TextIOWrapper(self.file.open(), self.encoding, errors="replace") as stream:
            try:
                while (block := stream.read(BLOCK_BYTES)) and "\ufffd" not in block:
                    number += block.count("\n")
            except UnicodeError:  # UTF-16 without its byte-order mark fails whatever `errors` says.
                return number
        return number + block.partition("\ufffd")[0].count("\n")


def open_text(file: File, encoding: str | None) -> Text:
    if encoding:
        return Text(file, known_encoding(encoding))
    evidence = sample(file)
    text = Text(file, guess_encoding(file.name, evidence))
    note_guess(file.name, evidence, text.encoding)
    return text


def known_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise TermsiftError(
            f"Unknown encoding {encoding!r}. Common ones are utf-8, utf-16, gb18030, big5 and cp1252."
        ) from None
    return codecs.lookup(encoding).name


def guess_encoding(name: str, evidence: bytes, is_final: bool = True) -> str:
    """The library's choice from the shortlist. A final choice is refused if it reads as nonsense."""
    if not evidence:
        return "utf-8"
    from charset_normalizer import from_bytes

    # With no threshold every encoding that fits is listed. UTF-8 never fits by chance, but the library
    # ranks it below the others when the text itself is untidy.
    matches = from_bytes(evidence, cp_isolation=_SHORTLIST, threshold=math.inf, preemptive_behaviour=False)
    best = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if best is None or (is_final and best.chaos > _MOST_CHAOS and not best.encoding.startswith("utf")):
        raise TermsiftError(f"{name} is not text in UTF-8, UTF-16, GB18030, Big5 or Windows-1252. {_WAY_OUT}")
    return codecs.lookup(best.encoding).name


def note_guess(name: str, evidence: bytes, encoding: str) -> None:
    """Show a piece of text in any encoding but Unicode's own, since those are told apart only by odds."""
    if not encoding.startswith("utf"):
        line = evidence.decode(encoding).partition("\n")[0].rstrip()
        start = max(0, next((at for at, character in enumerate(line) if not character.isascii()), 0) - 15)
        progress.note(
            f"Reading {name} as {encoding}: {line[start : start + 40]!r}. If it looks wrong, use --encoding."
        )


def sample(file: File) -> bytes:
    """The first lines that are not plain ASCII, however far in they lie, never cut inside a character."""
    found, rest = bytearray(), bytearray()
    with file.open() as stream:
        if (block := stream.read(BLOCK_BYTES))[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            return block[:2]  # Its lines cannot be picked out as bytes, and the mark is evidence enough.
        while block and len(found) < _SAMPLE_BYTES:
            following = stream.read(BLOCK_BYTES)
            if whole := block.rstrip(_INSIDE_A_CHARACTER) if following else block:
                if not (rest := rest + whole).isascii():
                    found += b"".join(line + b"\n" for line in rest.splitlines() if not line.isascii())
                rest.clear()
            rest += block[len(whole) :]
            if len(rest) > MAX_LINE_CHARACTERS:
                raise too_long(file.name)
            block = following
    return bytes(found)
