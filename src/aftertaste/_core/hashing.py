"""The constant that our multiplicative hashes share."""

import numpy as np

HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""2**64 over the golden ratio. Models save hashes, so this is part of their format."""
