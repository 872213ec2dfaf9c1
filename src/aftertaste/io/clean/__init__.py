"""Cleaning raw values: ids, numbers, ratings, dates and markup."""
