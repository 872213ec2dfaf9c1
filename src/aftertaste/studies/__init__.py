"""The experiments of Braun and Timpe (`text`), of Jiao and Fang (`history`), and `related` work."""

from aftertaste.studies.results import DataSummary, StudyResults
from aftertaste.studies.runner import STUDIES, study

__all__ = ["STUDIES", "DataSummary", "StudyResults", "study"]
