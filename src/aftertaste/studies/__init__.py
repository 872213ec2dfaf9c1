"""The experiments of Braun and Timpe (`text`) and of Jiao and Fang (`history`), as plain data."""

from aftertaste.studies.results import DataSummary, StudyResults
from aftertaste.studies.runner import STUDIES, study

__all__ = ["STUDIES", "DataSummary", "StudyResults", "study"]
