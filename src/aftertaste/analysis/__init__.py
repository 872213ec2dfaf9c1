"""The analyst's questions, answered as plain data: standings, telling phrases, contradictions."""

from aftertaste.analysis.analyze import insights
from aftertaste.analysis.groupings import columns_to_keep
from aftertaste.analysis.results import Insights, Profile, Quote, Standings

__all__ = ["Insights", "Profile", "Quote", "Standings", "columns_to_keep", "insights"]
