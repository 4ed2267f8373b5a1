"""numba's cache of compiled kernels: checksummed, usable read-only, and fast to load.

A corrupt file is a cache miss, and an unwritable cache only costs compile time.
"""

import functools
import hashlib
import inspect
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from llvmlite import binding
from numba.core.caching import (
    CompileResultCacheImpl,
    FunctionCache,
    IndexDataCacheFile,
    InTreeCacheLocator,
    UserProvidedCacheLocator,
)
from numba.core.runtime import rtsys

from signbox.core import checksum_file, paths

_EMPTY_BITCODE = binding.parse_assembly("").as_bitcode()


class _ReadOnlyLocator:
    """Disables numba's writability check, which skips read-only directories or raises."""

    def ensure_cache_path(self) -> None:
        pass


class _ConfiguredLocator(_ReadOnlyLocator, UserProvidedCacheLocator):  # type: ignore[misc]
    """NUMBA_CACHE_DIR, if it is set."""


class _InTreeLocator(_ReadOnlyLocator, InTreeCacheLocator):  # type: ignore[misc]
    """The module's __pycache__."""


class _ChecksummedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """One kernel's index and data files in one directory."""

    def load(self, key: Any) -> Any:
        # Data files are numbered by the index, so a rebuilt index can refer to another key's file.
        stored_key, payload = super().load(key) or (None, None)
        return payload if stored_key == key else None

    def save(self, key: Any, payload: Any) -> None:
        super().save(key, (key, payload))

    def _load_index(self) -> Any:
        return self._load_data(self._index_name) or {}

    def _save_index(self, overloads: Any) -> None:
        self._save_data(self._index_name, overloads)

    def _load_data(self, name: str) -> Any:
        data, header = checksum_file.read_file(Path(self._data_path(name))), self._compute_header()
        return pickle.loads(data[len(header) :]) if data and data[: len(header)] == header else None

    def _save_data(self, name: str, value: Any) -> None:
        checksum_file.write_file(
            Path(self._data_path(name)), self._compute_header() + self._dump(value)
        )

    def _compute_header(self) -> bytes:
        """Identify the numba version and the source, so that no stale file is unpickled."""
        return hashlib.sha256(repr((self._version, self._source_stamp)).encode()).digest()


class _SearchPath:
    """Loads from the first directory that has the key, and saves to the first that is writable."""

    def __init__(self, stores: list[_ChecksummedFiles]) -> None:
        self._stores = stores

    def load(self, key: Any) -> Any:
        return next(filter(None, (store.load(key) for store in self._stores)), None)

    def save(self, key: Any, payload: Any) -> None:
        for store in self._stores:
            with suppress(OSError):
                store.save(key, payload)
                return


class _Loader(CompileResultCacheImpl):  # type: ignore[misc]
    """Loads a kernel's machine code. Its bitcode is parsed only if a new kernel calls it."""

    _locator_classes = (_ConfiguredLocator, _InTreeLocator)

    def rebuild(self, target_context: Any, payload: Any) -> Any:
        (name, kind, (machine_code, bitcode)), description, *rest = payload
        engine = target_context.codegen()._engine
        engine._defined_symbols.add(description.llvm_cpython_wrapper_name)
        library = name, kind, (machine_code, _EMPTY_BITCODE)
        loaded = super().rebuild(target_context, (library, description, *rest))
        parse = functools.partial(binding.parse_bitcode, bitcode)
        loaded.library._get_module_for_linking = functools.cache(parse)
        return loaded


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A function cache that skips numba's compiler initialization on a hit.

    Before a lookup, numba imports all of its implementations, including scipy's BLAS. Cached
    machine code needs only the allocator, and on a miss the compiler loads the rest.
    """

    _impl_class = _Loader

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        locator = self._impl.locator
        subdirectory = locator.get_suitable_cache_subpath(inspect.getfile(function))
        directories = self.cache_path, paths.get_cache_directory() / "kernels" / subdirectory
        # The suffix distinguishes these files from those in numba's own format.
        stem, stamp = f"{self._impl.filename_base}.crc", locator.get_source_stamp()
        self._cache_file = _SearchPath([_ChecksummedFiles(d, stem, stamp) for d in directories])

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)
