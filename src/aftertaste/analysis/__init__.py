"""The analyst's questions, answered as plain data: themes, what changed, standings and more."""

from aftertaste.analysis.analyze import insights
from aftertaste.analysis.findings import Driver, GroupComparison, Profile, Quote, Standings
from aftertaste.analysis.results import Insights

__all__ = ["Driver", "GroupComparison", "Insights", "Profile", "Quote", "Standings", "insights"]
