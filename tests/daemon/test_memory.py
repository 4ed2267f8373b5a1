import re
from pathlib import Path

import numba

from signbox.daemon.memory import release_unused_memory


def read_llvm_resident_kb():
    matches = re.findall(
        r"libllvmlite\.so\n(?s:.*?)Rss: +(\d+)", Path("/proc/self/smaps").read_text()
    )
    return sum(map(int, matches))


def test_llvm_pages_are_released_and_jit_still_works():
    double = numba.njit(lambda number: 2 * number)
    assert double(2) == 4
    before_kb = read_llvm_resident_kb()
    release_unused_memory()
    assert read_llvm_resident_kb() < before_kb / 4
    assert (double(3), double(0.25)) == (6, 0.5)
