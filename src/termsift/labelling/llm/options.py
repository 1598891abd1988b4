"""The options for calling a language model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from termsift.core.errors import TermsiftError, check_count

_RESERVED_FIELDS = ("model", "messages", "stream")
_MAX_TIMEOUT = 86_400


@dataclass(frozen=True)
class ClientOptions:
    """The keywords of `Labels.ask` with the same names. Making one checks them."""

    extra_body: Mapping[str, Any] | None = None
    concurrency: int = 4
    batch_size: int = 20
    timeout: float = 300
    is_patient: bool = True  # It is no keyword: see `Transport`.

    def __post_init__(self) -> None:
        check_count("`concurrency=`", self.concurrency)
        check_count("`batch_size=`", self.batch_size)
        if not isinstance(self.timeout, Real) or not 0 < self.timeout <= _MAX_TIMEOUT:
            raise TermsiftError(
                f"`timeout=` must be a number of seconds, above 0 and up to a day; got {self.timeout!r}."
            )
        if self.extra_body is not None:
            _check_extra_body(self.extra_body)


def _check_extra_body(fields: Any) -> None:
    if not isinstance(fields, Mapping):
        raise TermsiftError('`extra_body=` must map fields to their values, as in {"top_k": 1}.')
    try:
        json.dumps(dict(fields), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise TermsiftError(f"`extra_body=` cannot be sent as JSON: {error}.") from None
    for name in _RESERVED_FIELDS:
        if fields.get(name, False) is not False:
            raise TermsiftError(f"`extra_body=` cannot set {name!r}.")
