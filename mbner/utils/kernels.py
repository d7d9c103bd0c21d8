"""The decorators that compile mbner's numba kernels."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from mbner.utils.files import PACKAGE_ROOT

F = TypeVar("F", bound=Callable[..., Any])


# numba recompiles a kernel when its own file changes, but not when a function or constant that it
# imports does. Kernels may import them only from these modules, whose checksum is part of each
# kernel's cache key.
_SHARED_SOURCES = (
    "utils/hashing.py",
    "utils/kernels.py",
    "utils/simd.py",
    "text/character_classes.py",
    "text/characters.py",
    "text/words.py",
    "learners/exact/distance.py",
)
_SHARED_CHECKSUM = zlib.crc32(
    b"".join((PACKAGE_ROOT / path).read_bytes() for path in _SHARED_SOURCES)
)


def kernel(function: F) -> F:
    """Compile `function` on first use, to run without the GIL.

    numba caches the result next to the source file or, if that is read-only, in the user's cache
    directory. Floating-point operations are not reordered, so results are reproducible.
    """
    return _compile_function(function)


def inline_kernel(function: F) -> F:
    """Like `kernel`, but inlined and without reference counting. `function` must not allocate.

    Reference counting is an atomic operation per array and call, and can dominate a small kernel.
    """
    return _compile_function(function, _nrt=False, forceinline=True)


class _SelfContainedResult(CompileResult):
    """A compiled kernel that is cached without the Python globals of the functions it calls.

    nopython code never reads them, and loading them would import modules such as numba's arrays.
    """

    def _find_referenced_environments(self) -> list[Any]:
        return []


class _KernelCache(FunctionCache):
    """numba's cache, which here loads machine code without initialising the compiler.

    That would import all of numba's library and SciPy, which takes a third of a short run.
    """

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # The allocator, which is all that the code links to.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

    def save_overload(self, signature: Any, result: Any) -> None:
        super().save_overload(signature, _SelfContainedResult(*result))


def _compile_function(function: F, **options: Any) -> F:
    function.__qualname__ += f"_{_SHARED_CHECKSUM:08x}"
    compiled: Any = njit(nogil=True, error_model="numpy", **options)(function)
    # The compiler scans the installed packages for extensions itself; a cache hit needs none.
    compiled._compilation_chain_init_hook = lambda: None
    with suppress(RuntimeError):  # No directory is writable, so every process recompiles.
        compiled._cache = _KernelCache(function)
    return cast(F, compiled)
