"""Text as token ids, and the work done on words."""
