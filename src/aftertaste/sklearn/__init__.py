"""Estimators for scikit-learn pipelines, and a model's vectors for use as features."""

from aftertaste.model.embeddings import item_vectors, text_vectors, user_vectors
from aftertaste.sklearn.regressor import RatingRegressor
from aftertaste.sklearn.vectorizer import ReviewVectorizer

__all__ = ["RatingRegressor", "ReviewVectorizer", "item_vectors", "text_vectors", "user_vectors"]
