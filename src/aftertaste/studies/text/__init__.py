"""The experiments of Braun and Timpe, *Text based rating predictions from beer and wine reviews*."""

from aftertaste.studies.context import Study

STUDIES: list[Study] = []
