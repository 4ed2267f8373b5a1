"""JIT compilation of loops over arrays."""

from collections.abc import Callable
from typing import cast


def jit_compile[Function: Callable[..., object]](function: Function) -> Function:
    """Compile `function` with numba, cached on disk. Release the GIL so rendering continues."""
    import numba

    from signbox.core.numba_cache import KernelCache

    # Sums may be reordered so that they vectorize, but infinities keep IEEE semantics.
    fastmath = {"reassoc", "contract", "nsz", "arcp"}
    compiled = numba.njit(nogil=True, fastmath=fastmath, error_model="numpy")(function)
    compiled._cache = KernelCache(function)  # replaces cache=True
    return cast(Function, compiled)
