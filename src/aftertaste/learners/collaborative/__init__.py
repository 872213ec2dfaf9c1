"""Collaborative filtering: models of who rated what."""
