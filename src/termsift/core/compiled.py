"""The decorators that make a kernel. Importing this module loads numba, so only kernel modules do."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No cache folder is writable.
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL.

    numba checks only a kernel's own file for changes, so what a kernel calls must be in that file.
    """
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered for SIMD: repeatable on one machine, not across machines."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def inline(function: Function) -> Function:
    """A helper for the kernels in the same file."""
    return cast(Function, numba.njit(inline="always")(function))
