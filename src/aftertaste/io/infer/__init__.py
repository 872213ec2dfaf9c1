"""Inferring what a file means: column roles, known exports, the rating scale and date order."""
