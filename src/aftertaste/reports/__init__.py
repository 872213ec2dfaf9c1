"""Results as one self-contained page. Charts and templates live here; statistics do not."""

from aftertaste.reports.contents import report
from aftertaste.reports.document import Report

__all__ = ["Report", "report"]
