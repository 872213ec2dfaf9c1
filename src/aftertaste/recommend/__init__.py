"""Lists of items for a user: what to try next, what is like this, who is like me."""
