"""Optimisers on sparse matrices, free of any learner's options."""
