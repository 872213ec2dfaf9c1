"""Small neural networks, trained one row at a time in SIMD lanes."""
