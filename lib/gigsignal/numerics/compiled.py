"""The decorator through which gigsignal compiles all its numba functions."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numba

# numba's cache fails at import when the package is a wheel or zip on sys.path.
_CAN_CACHE = Path(__file__).is_file()


class Decorator(Protocol):
    def __call__[Function: Callable[..., Any]](self, function: Function, /) -> Function: ...


def compiled(**options: Any) -> Decorator:
    """`numba.njit`, cached on disk wherever that is possible."""

    def decorate[Function: Callable[..., Any]](function: Function) -> Function:
        try:
            return numba.njit(function, cache=_CAN_CACHE, nogil=True, **options)
        except RuntimeError:  # numba found no folder to write to, as in a read-only install with no home folder.
            return numba.njit(function, nogil=True, **options)

    return decorate
