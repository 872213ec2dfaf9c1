"""Seeded beer reviews with planted structure, for the demo and the tests."""
