"""The learners. `registry` finds one by name; `base` says what they have in common."""
