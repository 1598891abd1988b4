"""From bytes to lines of text."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_LINE_CHARACTERS, line_too_long
from termsift.files.part import DAMAGE
from termsift.files.streams import BLOCK_BYTES, File

_SMALL_BLOCK_BYTES = 2**14
EVIDENCE_BYTES = 2**16
_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32", codecs.BOM_UTF8: "utf-8"}
_MARKS |= {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_MULTIBYTE = ("utf-8", "gb18030", "big5hkscs", "cp932", "cp949", "euc_jis_2004")
# A few accents in English fit many code pages about equally, and this one is by far the commonest.
_PRIORS = {"cp1252": 1.5}
_DOUBTFUL = 0.1
_ASCII = bytes(range(0x80))
_WAY_OUT = "Save it as UTF-8, or name its encoding with `encoding=`"


def _euro_or_fail(error: UnicodeError) -> tuple[str, int]:
    """Windows writes € in code page 936 as a byte that GBK and GB18030 lack."""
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
            raise self._damage() from None

    def _decoded(self, block: bytes) -> str:
        try:
            return block.decode(errors=self._errors if self.encoding == "utf-8" else "surrogatepass")
        except UnicodeError:
            raise self._damage() from None

    def _damage(self) -> TermsiftError:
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
            f"{_WAY_OUT}, or pass over such texts with `skip_damaged=True`."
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
    if encoding:
        return Text(file, known_encoding(encoding), marks_damage)
    evidence = evidence_of(file)
    return Text(file, unicode_form(evidence) or guess_encoding(file.name, evidence), marks_damage)


def known_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise TermsiftError(
            f"Unknown encoding {encoding!r}. Common ones are utf-8, utf-16, gb18030, big5 and cp1252."
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def evidence_of(file: File) -> bytes:
    """The file's byte-order mark, or else its first lines that are not ASCII, however far in."""
    if mark := next(filter(file.start(4).startswith, _MARKS), None):
        return mark
    found = bytearray()
    for block in _whole_lines(file.name, _pieces(file)):
        for line in [] if block.isascii() else block.splitlines():
            if rest := line.lstrip(_ASCII):
                found += line[-len(rest) - 200 :] + b"\n"
        if len(found) >= EVIDENCE_BYTES:
            break
    return bytes(found)


def unicode_form(evidence: bytes) -> str | None:
    """The form of Unicode that needs no guess, since it is marked or is valid UTF-8."""
    with suppress(UnicodeError):
        evidence.decode()
        return "utf-8"
    return _MARKS.get(evidence)


def guess_encoding(name: str, evidence: bytes) -> str:
    """chardet's choice. It is only the likeliest, so a note shows a piece of the text."""
    confidence, encoding = _detect(evidence)
    if confidence < _DOUBTFUL and encoding not in _MULTIBYTE:
        # One damaged character rules out the true encoding, and leaves only those that accept any byte.
        for candidate in _MULTIBYTE:
            sound = evidence.decode(candidate, "ignore").encode(candidate, "ignore")
            if 2 * len(sound.translate(None, _ASCII)) > len(evidence.translate(None, _ASCII)):
                found = _detect(sound)
                if found[1] == candidate and found[0] > max(confidence, _DOUBTFUL):
                    confidence, encoding = found
    if not encoding or confidence < _DOUBTFUL / 20:
        raise TermsiftError(f"{name} is not text in any one encoding that can be told. {_WAY_OUT}.")
    if encoding == "big5hkscs":
        # Windows' Big5 has other signs at some codes, such as ～, but lacks Hong Kong's characters.
        lost = {one: evidence.decode(one, "replace").count("\ufffd") for one in ("cp950", encoding)}
        encoding = min(lost, key=lost.__getitem__)
    if encoding != "utf-8":
        excerpt = _excerpt(evidence[:1000].decode(encoding, "replace"))
        progress.note(f"Reading {name} as {encoding}: {excerpt!r}. If it looks wrong, use `encoding=`.")
    return encoding


def _detect(evidence: bytes) -> tuple[float, str]:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    guesses = chardet.detect_all(evidence, ignore_threshold=True, encoding_era=era, compat_names=False)
    odds = {guess["encoding"] or "": guess["confidence"] for guess in guesses}
    best = max(odds, key=lambda encoding: odds[encoding] * _PRIORS.get(encoding, 1))
    return odds[best], best


def _excerpt(text: str) -> str:
    line = text.partition("\n")[0]
    first = next((at for at, character in enumerate(line) if not character.isascii()), 0)
    return line[max(0, first - 15) :][:40]
