"""The experiments of Jiao and Fang, *Rating Prediction for Beer*."""

from aftertaste.studies.context import Study

STUDIES: list[Study] = []
