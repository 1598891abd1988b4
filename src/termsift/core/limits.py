"""Sizes past which input is refused. `docs/reference/limits.md` states them."""

from termsift.core.errors import TermsiftError

MAX_TEXT_CHARACTERS = 10_000_000
MAX_TERM_UNITS = 64
MAX_CLASSES = 5_000
MAX_SAMPLE_WEIGHT = 10**9
MAX_MODEL_BYTES = 256 * 2**20
MAX_MODEL_NESTING = 16
MAX_MODEL_WEIGHTS = 100_000_000
# JSON can spend twelve characters on one, and a whole JSON document may stand on a single line.
MAX_LINE_CHARACTERS = 200_000_000
MAX_JSON_CHARACTERS = MAX_LINE_CHARACTERS
MAX_COLUMNS = 16_384
MAX_SHEET_CELLS = 50_000_000
# Reading a sheet costs as much for an empty cell as for a filled one.
MAX_SHEET_SPARSITY = 100
# Up to this size a sheet may be as sparse as it likes.
FREE_SHEET_CELLS = 2_000_000
MAX_SHEET_ROWS = 1_048_576
# Text compresses 3 to 10 times, and a very repetitive export some 50 times.
MAX_EXPANSION = 200
# Up to this size a file may expand by any factor.
FREE_EXPANSION_BYTES = 128 * 2**20
MAX_REQUEST_BYTES = 16 * 2**20
MAX_REQUEST_TEXTS = 10_000
MAX_ANSWER_VALUES = 2_000_000


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    """Refuse a decompression bomb, given the bytes that have been read and those that they gave."""
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise TermsiftError(
            f"{name} expands to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If it is real data, unpack it or save it as plain CSV first."
        )


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TermsiftError(
            f"{name} has more than {MAX_COLUMNS:,} columns, which is the limit. "
            "Keep the columns that you need, with one row for each text."
        )


def too_long(where: str) -> TermsiftError:
    return TermsiftError(
        f"The text in {where} is longer than {MAX_TEXT_CHARACTERS:,} characters, which is the limit. "
        "Split it or leave it out."
    )


def line_too_long(name: str) -> TermsiftError:
    return TermsiftError(
        f"A line of {name} is longer than {MAX_LINE_CHARACTERS:,} characters, which is the limit. "
        "Save the table with one row to a line, as CSV or JSON Lines."
    )
