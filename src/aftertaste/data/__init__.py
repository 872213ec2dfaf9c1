"""The clean table of reviews: its schema, its rating scale, and a generator of synthetic ones."""
