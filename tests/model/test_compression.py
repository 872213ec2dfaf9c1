import numpy as np
import pytest

from aftertaste.model.compression import compress, decompress


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f2", "f4", "f8", "i8"])
@pytest.mark.parametrize("shape", [[300_001], [500, 4, 8]])
def test_an_array_comes_back_as_it_was(dtype, shape):
    array = np.random.default_rng(0).integers(9, size=shape).astype(dtype)
    stored = compress(array)
    back = decompress(stored, array.dtype.str, shape)
    np.testing.assert_array_equal(back, array, strict=True)
    assert back.flags.writeable and back.flags.c_contiguous
    assert len(stored) < array.nbytes * 0.6


def test_what_would_not_shrink_is_left_as_it_is():
    assert compress(np.random.default_rng(0).integers(256, size=10_000, dtype="u1")) is None


def test_what_shrinks_to_almost_nothing_still_opens():
    assert not decompress(compress(np.zeros(1_000_001)), "<f8", [1_000_001]).any()


@pytest.mark.parametrize(("count", "cause"), [(10_001, "cut short"), (10**12, "too large")])
def test_a_wrong_shape_is_refused(count, cause):
    with pytest.raises(ValueError, match=cause):
        decompress(compress(np.arange(10_000) ** 2), "<i8", [count])
