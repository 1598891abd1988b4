"""Carry out a write once, however often a browser sends it after losing the answer."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

_REMEMBERED = 10_000


class Deduplicator:
    """Remembers the results of the latest writes by their idempotency keys."""

    def __init__(self) -> None:
        self._results = OrderedDict[str, Any]()
        self._lock = threading.Lock()

    def once(self, key: str | None, write: Callable[..., Any], *arguments: Any) -> Any:
        """The result of the write, which is carried out unless one with this key has succeeded."""
        if key is None:
            return write(*arguments)
        with self._lock:
            if key not in self._results:
                self._results[key] = write(*arguments)
                if len(self._results) > _REMEMBERED:
                    self._results.popitem(last=False)
            return self._results[key]
