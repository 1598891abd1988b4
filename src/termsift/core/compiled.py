"""The decorators that make a kernel. Importing this module loads numba, so only kernel modules do."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from termsift.core import progress

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache on disk, which here only saves time: no fault in it may stop the work.

    With plain `cache=True` a damaged file or a full disk is a crash, and a race can load the wrong code.
    numba has no public way to mend that, so pyproject.toml bounds its version.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # A damaged pickle can raise anything.
            compiled = None
            with suppress(OSError):
                self.flush()
        # Processes that save at the same moment can leave one signature's code under another's name.
        if compiled is not None and compiled.signature.args == tuple(signature):
            return compiled
        progress.advance(progress.COMPILING, 0)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # Saving reads the index first, which may be damaged and read-only.
            super().save_overload(signature, compiled)


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # No cache folder is writable.
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """The function as a kernel: compiled on first use, cached on disk, and run without the GIL.

    numba checks only a kernel's own file for changes, so what a kernel calls must be in that file.
    """
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered for SIMD: repeatable on one machine, not across machines."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def inline(function: Function) -> Function:
    """A helper for the kernels in the same file."""
    return cast(Function, numba.njit(inline="always")(function))
