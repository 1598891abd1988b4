"""The errors that a user can correct. Each message names the cause and the way out.

A message names a setting as a Python keyword between backticks, such as `format="lines"` or `label=`. The
command line shows the option in its place: see `wording.as_options`.
"""

import difflib
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


class TermsiftError(ValueError):
    """Bad input or a bad setting. The command line prints the message and exits with status 2."""


class ModelFileError(TermsiftError):
    """A file that is not a whole, consistent model of a format that this version reads."""


class TermsiftWarning(UserWarning):
    """Something in the input that may need action, such as rows that were left out."""


def check_choice(what: str, name: object, known: Collection[str]) -> None:
    """Refuse a name that is not one of `known`, and list those that are."""
    if isinstance(name, str) and name in known:
        return
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise TermsiftError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(known)}.")


def check_count(what: str, count: Any, least: int = 1) -> int:
    """The count as an `int`. Anything but a whole number of at least `least` is refused."""
    if not isinstance(count, Integral) or isinstance(count, bool) or int(count) < least:
        raise TermsiftError(f"{what} must be a whole number, {least} or more; got {count!r}.")
    return int(count)


def check_share(what: str, share: Any) -> float:
    """The share as a `float`. Anything but a number from 0 to 1 is refused."""
    if not isinstance(share, Real) or isinstance(share, bool) or not 0 <= float(share) <= 1:
        raise TermsiftError(f"{what} must be a number from 0 to 1; got {share!r}.")
    return float(share)
