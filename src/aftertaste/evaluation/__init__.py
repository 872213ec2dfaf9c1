"""Scoring models on held-out rows: errors, coverage and ranking."""
