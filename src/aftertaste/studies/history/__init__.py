"""The experiments of Jiao and Fang, *Rating Prediction for Beer*."""

from collections.abc import Callable

from aftertaste.studies.context import Context, Findings, Study
from aftertaste.studies.history import neighbors, regressions, trends

_ASPECTS, _PAIRS = ("aspects",), ("user", "item")


def _study(
    name: str, title: str, run: Callable[[Context], Findings], place: str, needs: tuple[str, ...]
) -> Study:
    return Study(name, title, run, needs, f"Jiao and Fang, {place}")


STUDIES = [
    _study("years", "Reviews by year", trends.years, "Figure 1", ("time",)),
    _study("aspects-by-year", "Ratings by year", trends.by_year, "Figure 2", ("time",)),
    _study("aspects-by-abv", "Ratings by strength", trends.by_abv, "Figure 3", ("abv",)),
    _study("regressions", "The rating from its aspects", regressions.models, "Table I", _ASPECTS),
    _study("leave-out", "Leaving out each aspect", regressions.leave_out, "Table II", _ASPECTS),
    _study("forest", "Tuning the forest", regressions.forest, "Section V.A", _ASPECTS),
    _study("one-user", "One user's neighbours", neighbors.one_user, "Tables III and IV", _PAIRS),
    _study("neighbors", "The number of neighbours", neighbors.counts, "Figure 4", _PAIRS),
]
