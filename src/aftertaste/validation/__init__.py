"""Holding rows out, and scoring predictions on them."""
