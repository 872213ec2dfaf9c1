"""Collaborative filtering from the most similar users or items (Jiao and Fang, equations 7, 8)."""

from aftertaste.learners.neighbors.learner import FittedNeighbors, ItemNeighbors, UserNeighbors

__all__ = ["FittedNeighbors", "ItemNeighbors", "UserNeighbors"]
