"""Results as titled sections, each with its finding in words, for a report to draw."""
