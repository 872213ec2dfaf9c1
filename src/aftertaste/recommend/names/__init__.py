"""Item names as people type them: their words, an index of a catalog's, and how well two agree."""
