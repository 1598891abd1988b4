"""Check parsed JSON against dataclasses' annotations, so that nothing downstream meets a wrong type."""

import dataclasses
import types
from contextlib import suppress
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_MODEL_NESTING

# No sum of such numbers overflows.
_LARGEST = 1e100
_NAMES = {str: "text", int: "a whole number", float: "a number", list: "a list", tuple: "a list"}
_CONTAINERS: dict[type, Any] = {list: list[Any], dict: dict[str, Any]}

_fields = cache(get_type_hints)


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and -_LARGEST < value < _LARGEST


def decode(kind: Any, value: Any, where: str, depth: int = 0) -> Any:
    """Return `value` as a `kind`, or raise an error that says what is wrong `where`."""
    if depth > MAX_MODEL_NESTING:
        raise TermsiftError(f"{where} is nested more than {MAX_MODEL_NESTING} levels deep")
    origin, parts = get_origin(kind) or kind, get_args(kind)

    def inner(kind: Any, key: Any) -> Any:
        return decode(kind, value[key], f"{where}.{key}".lstrip("."), depth + 1)

    if kind is Any:
        return decode(_CONTAINERS.get(type(value), type(value)), value, where, depth)
    if origin is types.UnionType:
        for part in parts:
            with suppress(TermsiftError):
                return decode(part, value, where, depth)
    elif dataclasses.is_dataclass(origin) and isinstance(value, dict):
        fields = _fields(kind)
        for name in sorted(fields.keys() ^ value.keys()):
            problem = "is missing" if name in fields else "is not part of the format"
            raise TermsiftError(f"{f'{where}.{name}'.lstrip('.')} {problem}")
        return kind(**{name: inner(field, name) for name, field in fields.items()})
    elif origin is dict and isinstance(value, dict):
        return {key: inner(parts[1], key) for key in value}
    elif origin in (list, tuple) and isinstance(value, list):
        kinds = parts if origin is tuple and parts[-1] is not ... else parts[:1] * len(value)
        if len(kinds) == len(value):
            return origin(inner(part, at) for at, part in enumerate(kinds))
    elif kind is float and is_number(value):
        return float(value)
    elif type(value) is kind and (kind not in (int, float) or is_number(value)):
        return value
    raise TermsiftError(f"{where} should be {_NAMES.get(origin, 'of another type')}")
