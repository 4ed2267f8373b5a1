import os
import subprocess
import sys

import pytest

from signbox.core import checksum_file
from signbox.core.jit import jit_compile
from support.corruption import CORRUPTIONS

PROGRAM = """
import sys
import numpy as np
from signbox.core.jit import jit_compile

@jit_compile
def doubled(values):
    return values[::-1].copy() * 2

@jit_compile
def caller(values):
    return doubled(values.astype(np.int64)).astype(values.dtype)

print(doubled(np.array([2, 1])), "numba.np.linalg" in sys.modules)
print(caller(np.array([2, 1], sys.argv[1])))
"""


def test_cached_kernel_skips_compiler_and_links_into_new_kernel(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.check_output([sys.executable, program, dtype], env=environment, text=True)
        for dtype in ("int64", "float32")
    )
    assert first == "[2 4] True\n[2 4]\n"
    assert second == "[2 4] False\n[2. 4.]\n"


def increment_value(value):
    return value + 1


def is_cache_hit(value=1):
    """Call a new dispatcher for `increment_value`, as a new process would."""
    compiled = jit_compile(increment_value)
    assert compiled(value) == value + 1
    return bool(compiled.stats.cache_hits)


@pytest.fixture
def kernel_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path / "kernels"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "kernels"


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_cache_file_is_recompiled(kernel_directory, pattern, corruption):
    is_cache_hit()
    (path,) = kernel_directory.rglob(pattern)
    CORRUPTIONS[corruption](path)
    assert [is_cache_hit(), is_cache_hit()] == [False, True]


def test_data_file_of_other_signature_is_not_loaded(kernel_directory):
    assert [is_cache_hit(1), is_cache_hit(0.5)] == [False, False]
    first, second = kernel_directory.rglob("*.nbc")
    first.replace(second)
    assert [is_cache_hit(1), is_cache_hit(0.5)] == [False, False]


def test_read_only_cache_falls_back_to_user_cache_for_writes(kernel_directory, monkeypatch):
    def write_unless_read_only(path, data, write=checksum_file.write_file):
        if path.is_relative_to(kernel_directory):
            raise PermissionError
        write(path, data)

    is_cache_hit(1)
    monkeypatch.setattr(checksum_file, "write_file", write_unless_read_only)
    assert [is_cache_hit(1), is_cache_hit(0.5), is_cache_hit(0.5)] == [True, False, True]


def test_kernel_runs_without_writable_directory(kernel_directory, tmp_path):
    kernel_directory.touch()
    (tmp_path / "cache").touch()
    assert [is_cache_hit(), is_cache_hit()] == [False, False]
