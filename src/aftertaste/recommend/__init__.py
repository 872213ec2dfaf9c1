"""Lists of items for a person: what to try next, what is like this, who is like me."""
