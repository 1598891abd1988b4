"""From bytes to lines of text."""

import codecs
import io
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_LINE_CHARACTERS, line_too_long
from termsift.files.streams import BLOCK_BYTES, File

_SHORTLIST = ["utf_8", "utf_16", "gb18030", "cp950", "cp1252"]
_BLOCK_CHARACTERS = 2**13
_SAMPLE_BYTES = 2**15
_MOST_CHAOS = 0.5
# Below 0x30, no byte is part of a longer character in UTF-8, GB18030 or Big5.
_INSIDE_A_CHARACTER = bytes(range(0x30, 0x100))
_LONG_ASCII_RUN = re.compile(rb"([\0-\x7f]{30})[\0-\x7f]+([\0-\x7f]{30})")
_WAY_OUT = "Save it as UTF-8, or name its encoding with `encoding=`."


@dataclass(frozen=True)
class Text:
    """A file with its encoding. Decoding is strict: a byte that does not fit is an error."""

    file: File
    encoding: str

    def lines(self) -> Iterator[str]:
        """Lines with their endings. Only CR and LF end one, so U+2028 and U+0085 stay in their text."""
        return chain.from_iterable(map(_split_lines, self._blocks()))

    def _blocks(self) -> Iterator[str]:
        """Runs of whole lines."""
        try:
            with io.TextIOWrapper(self.file.open(), self.encoding, newline="") as stream:
                block = stream.read(_BLOCK_CHARACTERS).removeprefix("\ufeff")
                while block:
                    if len(rest := stream.readline(MAX_LINE_CHARACTERS)) == MAX_LINE_CHARACTERS:
                        raise line_too_long(self.file.name)
                    yield block + rest
                    block = stream.read(_BLOCK_CHARACTERS)
        except UnicodeError:
            raise TermsiftError(
                f"Line {self._first_bad_line()} of {self.file.name} is not valid {self.encoding}: "
                f"the file is in another encoding, in several, or damaged. {_WAY_OUT}"
            ) from None

    def whole(self, longest: int) -> str | None:
        """All of the text, or None if there is more than `longest`."""
        blocks, size = [], 0
        for block in self._blocks():
            blocks.append(block)
            if (size := size + len(block)) > longest:
                return None
        return "".join(blocks)

    def _first_bad_line(self) -> int:
        number = 1
        with io.TextIOWrapper(self.file.open(), self.encoding, errors="replace") as stream:
            try:
                while (block := stream.read(BLOCK_BYTES)) and "\ufffd" not in block:
                    number += block.count("\n")
            except UnicodeError:  # UTF-16 without its byte-order mark fails whatever `errors` says.
                return number
        return number + block.partition("\ufffd")[0].count("\n")


def _split_lines(block: str) -> Iterable[str]:
    # StringIO is the quicker, but holds four bytes for each character.
    if len(block) < 100 * _BLOCK_CHARACTERS:
        return io.StringIO(block, newline="")
    return re.findall(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++", block)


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


def guess_encoding(name: str, evidence: bytes, most_chaos: float = _MOST_CHAOS) -> str:
    """charset-normalizer's choice from the shortlist."""
    if not evidence:
        return "utf-8"
    from charset_normalizer import from_bytes

    matches = from_bytes(
        evidence, steps=16, cp_isolation=_SHORTLIST, threshold=math.inf, preemptive_behaviour=False
    )
    # UTF-8 hardly ever fits by chance, but the library ranks it below the others for one in ten untidy files.
    if any("utf_8" in match.could_be_from_charset for match in matches):
        return "utf-8"
    if (best := matches.best()) is None or best.chaos > most_chaos:
        raise TermsiftError(f"{name} is not text in UTF-8, UTF-16, GB18030, Big5 or Windows-1252. {_WAY_OUT}")
    return codecs.lookup(best.encoding).name


def note_guess(name: str, evidence: bytes, encoding: str) -> None:
    """Show a piece of text in any encoding but Unicode's own, since those are told apart only by odds."""
    if not encoding.startswith("utf"):
        excerpt = _excerpt(evidence.decode(encoding))
        progress.note(f"Reading {name} as {encoding}: {excerpt!r}. If it looks wrong, use `encoding=`.")


def _excerpt(text: str) -> str:
    line = next((line for line in re.split("[\r\n]", text) if not line.isascii()), "")
    first = next((at for at, character in enumerate(line) if not character.isascii()), 0)
    return line[max(0, first - 15) :][:40]


def sample(file: File) -> bytes:
    """The first bytes that are not ASCII, however far in, with some context and in whole characters."""
    found, rest = bytearray(), bytearray()
    with file.open() as stream:
        if (block := stream.read(BLOCK_BYTES))[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            return block[:2]  # It cannot be cut as the others can, and the mark is evidence enough.
        while block and len(found) < _SAMPLE_BYTES:
            following = stream.read(BLOCK_BYTES)
            if whole := block.rstrip(_INSIDE_A_CHARACTER) if following else block:
                if not (rest := rest + whole).isascii():
                    found += _LONG_ASCII_RUN.sub(rb"\1\2", rest)
                rest.clear()
            rest += block[len(whole) :]
            if len(rest) > MAX_LINE_CHARACTERS:
                raise line_too_long(file.name)
            block = following
    return bytes(found)
