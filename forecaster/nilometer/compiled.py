"""The one way a function becomes a Numba kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

cache_on_disk = True
"""Turned off, before any kernel is defined, by a caller that has no safe folder for Numba's cache."""


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    Numba's cache watches only a kernel's own file, so a kernel calls no kernel of another module.
    """
    return _compiled(function)


def fast_kernel(function: Function) -> Function:
    """Like `kernel`, but free to reorder sums so that they vectorise. NaN and infinity stay intact.

    It must not use `**`. Numba compiles that once a process, with the flags of the first kernel that has it,
    so the last digits of a forecast would depend on the order of compiling.
    """
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def _compiled(function: Function, **options: object) -> Function:
    dispatcher = njit(cache=cache_on_disk, nogil=True, error_model="numpy", **options)(function)
    if cache_on_disk:
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba readies its whole compiler before it loads a kernel, which takes longer than a first forecast.

    Compiled code needs only the runtime. Compiling readies the rest for itself.
    """

    def load_overload(self, signature: object, context: Any) -> object:
        context.refresh = lambda: rtsys.initialize(context)  # Numba holds its compiler lock meanwhile.
        try:
            return super().load_overload(signature, context)
        finally:
            del context.refresh
