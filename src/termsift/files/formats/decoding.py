"""From bytes to lines of text."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, filterfalse, pairwise

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_LINE_CHARACTERS, line_too_long
from termsift.files.formats.streams import BLOCK_BYTES, File
from termsift.files.part import DAMAGE

_SMALL_BLOCK_BYTES = 2**14
EVIDENCE_BYTES = 2**16
_BYTE_ORDER_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32", codecs.BOM_UTF8: "utf-8"}
_BYTE_ORDER_MARKS |= {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# UTF-16 without its mark has a zero in its first line, and ISO-2022 has escapes. Both can pass for ASCII.
_NOT_REALLY_ASCII = re.compile(rb"\A[^\n\0]*+(?:\0|\n\0[^\n]*+\n\0)|\x1b\$[@B()]")
# A little ASCII shows chardet the language, and much would outweigh a few lines in another.
_CONTEXT_BYTES = 100
# In other encodings, under half of the characters happen to be valid UTF-8.
_MIN_VALID_PER_INVALID = 4
# Some code pages accept any bytes, so chardet names one even for noise, with next to no confidence.
_MIN_CONFIDENCE = 0.02
_ADVICE = "Save it as UTF-8, or name its encoding with `encoding=`"


def _euro_or_fail(error: UnicodeError) -> tuple[str, int]:
    """€ for the byte that Windows writes it as in code page 936, which Python's GBK and GB18030 lack."""
    if (
        isinstance(error, UnicodeDecodeError)
        and error.encoding[:2] == "gb"
        and error.object[error.start] == 0x80
    ):
        return "€", error.start + 1
    raise error


def _euro_or_mark(error: UnicodeError) -> tuple[str, int]:
    with suppress(UnicodeError):
        return _euro_or_fail(error)
    assert isinstance(error, UnicodeDecodeError)
    # A character that was cut short must not take the separator after it along.
    return DAMAGE, error.end if error.encoding.startswith("utf") else error.start + 1


codecs.register_error("termsift.strict", _euro_or_fail)
codecs.register_error("termsift.mark", _euro_or_mark)


@dataclass(frozen=True)
class Text:
    """A file with its encoding. A byte that does not fit is an error, or with `marks_damage` is `DAMAGE`."""

    file: File
    encoding: str
    marks_damage: bool = False

    def lines(self) -> Iterator[str]:
        """Lines with their endings. Only CR and LF end one, so U+2028 and U+0085 stay in their text."""
        return chain.from_iterable(map(self.lines_in, self.blocks()))

    def blocks(self, most: int = _SMALL_BLOCK_BYTES) -> Iterator[bytes]:
        """Runs of whole lines as UTF-8, which is not yet checked. They grow to about `most` bytes."""
        blocks = _whole_lines(self.file.name, self._as_utf8(_pieces(self.file, most)))
        if first := next(blocks, b"").removeprefix(codecs.BOM_UTF8):
            yield first
        yield from blocks

    def lines_in(self, block: bytes) -> Iterable[str]:
        text = self._decoded(block)
        # StringIO is the quicker, but holds four bytes for each character.
        if len(text) < 2**23:
            return io.StringIO(text, newline="")
        return re.findall(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++", text)

    def whole(self, longest: int) -> str | None:
        """All of the text, or None if there is more than `longest`."""
        blocks, size = [], 0
        for block in map(self._decoded, self.blocks()):
            blocks.append(block)
            if (size := size + len(block)) > longest:
                return None
        return "".join(blocks)

    @property
    def _errors(self) -> str:
        return "termsift.mark" if self.marks_damage else "termsift.strict"

    def _as_utf8(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        if self.encoding == "utf-8":
            yield from pieces
            return
        try:
            for text in codecs.iterdecode(pieces, self.encoding, self._errors):
                yield text.encode(errors="surrogatepass")
        except UnicodeError:
            raise self._decoding_error() from None

    def _decoded(self, block: bytes) -> str:
        try:
            return block.decode(errors=self._errors if self.encoding == "utf-8" else "surrogatepass")
        except UnicodeError:
            raise self._decoding_error() from None

    def _decoding_error(self) -> TermsiftError:
        number, before = 1, ""
        # UTF-16 without its byte-order mark fails whatever `errors` says.
        with (
            suppress(UnicodeError),
            io.TextIOWrapper(self.file.open(), self.encoding, "termsift.mark") as stream,
        ):
            while (block := stream.read(BLOCK_BYTES)) and DAMAGE not in block:
                number += block.count("\n")
            before = block.partition(DAMAGE)[0]
        number, words = number + before.count("\n"), before.rpartition("\n")[2][-15:]
        return TermsiftError(
            f"Line {number} of {self.file.name} is not valid {self.encoding}{words and f' after {words!r}'}: "
            "a character is cut short or damaged, or the file is in another encoding or in several. "
            f"{_ADVICE}, or pass over such texts with `skip_damaged=True`."
        )


def _pieces(file: File, most: int = BLOCK_BYTES) -> Iterator[bytes]:
    size = _SMALL_BLOCK_BYTES
    with file.open() as stream:
        while piece := stream.read(size):
            yield piece
            size = min(most, 16 * size)


def _whole_lines(name: str, pieces: Iterable[bytes]) -> Iterator[bytes]:
    started: list[bytes] = []
    length = 0
    for piece in pieces:
        # A CR at the very end may be half of a CRLF.
        if end := piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1:
            yield b"".join([*started, memoryview(piece)[:end]])
            started, length = [], 0
        started.append(rest := piece[end:])
        if (length := length + len(rest.decode(errors="ignore"))) > MAX_LINE_CHARACTERS:
            raise line_too_long(name)
    if last := b"".join(started):
        yield last


def open_text(file: File, encoding: str | None, marks_damage: bool = False) -> Text:
    """The file with the encoding that was named, or else the one that its bytes show."""
    if encoding:
        return Text(file, known_encoding(encoding), marks_damage)
    evidence = evidence_of(file)
    return Text(file, unicode_form(evidence) or guess_encoding(file.name, evidence), marks_damage)


def known_encoding(encoding: str) -> str:
    """Python's name for an encoding that a user named."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise TermsiftError(
            f"Unknown encoding {encoding!r}. Common ones are utf-8, utf-16, gb18030, big5 and cp1252."
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def evidence_of(file: File) -> bytes:
    """The file's byte-order mark, or else its first lines that are not ASCII, however far in."""
    start = file.start(EVIDENCE_BYTES)
    if mark := next(filter(start.startswith, _BYTE_ORDER_MARKS), None):
        return mark
    if _NOT_REALLY_ASCII.search(start):
        return start
    found = bytearray()
    for block in filterfalse(bytes.isascii, _whole_lines(file.name, _pieces(file))):
        for before, line in pairwise([b"", *block.splitlines(keepends=True)]):
            if not line.isascii():
                found += (before[-_CONTEXT_BYTES:] if before.isascii() else b"") + line
        if len(found) >= EVIDENCE_BYTES:
            break
    return bytes(found)


def unicode_form(evidence: bytes) -> str | None:
    """The encoding if it needs no guess: the one that is marked, or UTF-8, with at most a little damage."""
    if evidence in _BYTE_ORDER_MARKS:
        return _BYTE_ORDER_MARKS[evidence]
    if evidence.isascii():
        return None if _NOT_REALLY_ASCII.search(evidence) else "utf-8"
    valid = evidence.decode(errors="ignore")
    n_damaged = len(evidence.decode(errors="replace")) - len(valid)
    n_valid = len(valid) - len(valid.encode("ascii", "ignore"))
    return "utf-8" if n_valid >= _MIN_VALID_PER_INVALID * n_damaged else None


def guess_encoding(name: str, evidence: bytes) -> str:
    """chardet's choice. It is only the likeliest, so a note shows a piece of the text."""
    import chardet

    guess = chardet.detect(evidence, prefer_superset=True, compat_names=False)
    encoding = guess["encoding"]
    if not encoding or guess["confidence"] < _MIN_CONFIDENCE:
        raise TermsiftError(
            f"{name} is not text in any one encoding that can be told, or is damaged. {_ADVICE}."
        )
    excerpt = _excerpt(evidence.decode(encoding, "replace"))
    progress.note(f"Reading {name} as {encoding}: {excerpt!r}. If it looks wrong, use `encoding=`.")
    return encoding


def _excerpt(text: str) -> str:
    """The piece of a line around the first character that is not ASCII."""
    found = re.search(r".{0,15}[^\0-\x7f].{0,24}", text)
    return (found[0] if found else text[:40]).splitlines()[0]
