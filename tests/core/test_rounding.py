import numpy as np

from aftertaste._core.rounding import to_bits, to_steps


def test_steps_are_the_nearest_and_zero_has_no_sign():
    rounded = to_steps(np.float32([0.3, -0.4, -0.1, 7.0]), 0.25)
    assert rounded.tobytes() == np.float16([0.25, -0.5, 0, 7]).tobytes()


def test_eight_bits_leave_half_of_a_float32_empty_at_any_scale():
    values = np.float32(np.random.default_rng(0).normal(size=61) * 10.0 ** np.arange(-30, 31))
    rounded = to_bits(values, 8)
    np.testing.assert_allclose(rounded, values, rtol=2**-8, strict=True)
    assert not (rounded.view(np.uint32) & 0xFFFF).any()
