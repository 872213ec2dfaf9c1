import errno
import gc
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target

from aftertaste._core.jit import kernel


def double(number):
    return 2 * number


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("kept_bytes", [0, 40])
def test_a_damaged_cache_is_compiled_again_and_mended(cache, ending, kept_bytes):
    kernel(double)(1)
    (file,) = cache.rglob(f"*.{ending}")
    file.write_bytes(file.read_bytes()[:kept_bytes])
    assert kernel(double)(2) == 4
    later = kernel(double)
    assert later(3) == 6
    assert later.stats.cache_hits


def test_a_full_disk_fails_no_call(cache, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert kernel(double)(2) == 4


def test_a_new_process_runs_cached_kernels_without_importing_the_compiler():
    script = (
        "import sys, polars; from aftertaste.text.tokens import tokenize\n"
        "print(tokenize(polars.Series(['Not bad.'])).lengths, 'numba.np.linalg' in sys.modules)"
    )
    subprocess.check_output([sys.executable, "-c", script])
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[3] False\n"


def median_of_roots(values):
    if not len(values):
        raise ValueError("no values")
    roots = np.sqrt(values)
    return roots[np.argsort(roots, kind="mergesort")[len(roots) // 2]]


def test_a_kernel_may_allocate_recurse_and_raise_and_leaves_numba_as_it_was(cache):
    values, codegen = np.arange(99.0)[::-1].copy(), cpu_target.target_context.codegen()
    for compiled in kernel(median_of_roots), kernel(median_of_roots), numba.njit(median_of_roots):
        assert compiled(values) == 7
        with pytest.raises(ValueError, match="no values"):
            compiled(values[:0])
    assert type(codegen.create_library("other")) is JITCodeLibrary
    assert gc.isenabled()
