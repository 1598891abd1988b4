"""The errors that a user can put right. Each message names the cause and the way out."""

import difflib
from collections.abc import Collection


class TermsiftError(ValueError):
    """Bad input or a bad setting. The command line prints the message and exits with status 2."""


class ModelFileError(TermsiftError):
    """A file that is not a whole, consistent model of a format that this version reads."""


def check_choice(what: str, name: object, known: Collection[str]) -> None:
    """Refuse a name that is not one of `known`, and list those that are."""
    if isinstance(name, str) and name in known:
        return
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise TermsiftError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(known)}.")
