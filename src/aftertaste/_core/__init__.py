"""Plumbing that every layer shares: arrays, compilation, files, options and serialization."""
