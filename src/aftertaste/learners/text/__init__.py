"""Linear and kernel models of a bag of n-grams."""
