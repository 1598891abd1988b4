"""Lists, dictionaries and arrays that refuse to be changed, and otherwise act as the usual ones."""

from typing import Any, NoReturn

import numpy as np


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("A model cannot be changed in place. Edit its file, or train again.")


class FrozenList(list[Any]):
    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenList, (list(self),)


class FrozenDict(dict[Any, Any]):
    update = setdefault = pop = popitem = clear = __setitem__ = __delitem__ = __ior__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


def frozen(value: Any) -> Any:
    """A copy of a list, dictionary or array that cannot be changed at any depth. Other values pass."""
    if isinstance(value, np.ndarray):
        value = value.copy()
        value.flags.writeable = False
    elif isinstance(value, dict):
        return FrozenDict({key: frozen(member) for key, member in value.items()})
    elif isinstance(value, list):
        return FrozenList(map(frozen, value))
    return value
