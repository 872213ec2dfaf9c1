"""Rows as the arrays that learners share."""
