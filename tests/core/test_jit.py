import errno
import subprocess
import sys

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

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
