import numba
import numpy as np
import pytest

from aftertaste._core import simd


@numba.njit
def everything(left, right, out):
    for row in range(len(out)):
        a, b = simd.load(left, row), simd.load(right, row)
        mixed = simd.maximum(a, b) * 2 - simd.minimum(a, 0.5) / simd.sqrt(b * b + 1)
        simd.store(out, row, mixed + simd.greater(a, b) + simd.total(a) + simd.lane(b, 0))


@pytest.mark.parametrize("width", [1, 32])
def test_operations_agree_with_numpy(width):
    a, b = np.random.default_rng(0).normal(size=(2, 5, width)).astype(np.float32)
    out = simd.aligned_zeros(5, width)
    everything(*map(simd.as_lanes, (a, b, out)))
    mixed = np.maximum(a, b) * 2 - np.minimum(a, 0.5) / np.sqrt(b * b + 1)
    np.testing.assert_allclose(out, mixed + (a > b) + a.sum(1)[:, None] + b[:, :1], atol=1e-5)
    assert out.ctypes.data % 64 == 0


def test_other_dtypes_are_refused():
    with pytest.raises(TypeError):
        simd.as_lanes(np.zeros((2, 8)))
