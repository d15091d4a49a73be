"""Numba's compiler, with its cache wherever there is a place for one."""

from collections.abc import Callable

import numba
from numba.core.dispatcher import Dispatcher


def compiled[F: Callable](
    *, fastmath: bool | set[str], nogil: bool = False
) -> Callable[[F], Dispatcher[F]]:
    """``numba.njit``. A user who can write to no cache folder compiles in each process."""

    def decorate(function: F) -> Dispatcher[F]:
        try:
            return numba.njit(function, cache=True, fastmath=fastmath, nogil=nogil)
        except RuntimeError:  # Neither the package nor the home folder can be written.
            return numba.njit(function, fastmath=fastmath, nogil=nogil)

    return decorate
