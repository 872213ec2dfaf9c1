"""The experiments of Jiao and Fang, *Rating Prediction for Beer*."""

from functools import partial

from aftertaste.studies.context import Study
from aftertaste.studies.history import aspect_regressions, neighbor_models, trends

_ASPECTS, _PAIRS = ("aspects",), ("user", "item")

_study = partial(Study, "Jiao and Fang")

STUDIES = [
    _study("years", "Reviews by year", trends.years, "Figure 1", ("time",)),
    _study("aspects-by-year", "Ratings by year", trends.by_year, "Figure 2", ("time",)),
    _study("aspects-by-abv", "Ratings by strength", trends.by_abv, "Figure 3", ("abv",)),
    _study(
        "regressions", "The rating from its aspects", aspect_regressions.models, "Table I", _ASPECTS
    ),
    _study(
        "leave-out", "Leaving out each aspect", aspect_regressions.leave_out, "Table II", _ASPECTS
    ),
    _study("forest", "Tuning the forest", aspect_regressions.forest, "Section V.A", _ASPECTS),
    _study(
        "one-user", "One user's neighbours", neighbor_models.one_user, "Tables III and IV", _PAIRS
    ),
    _study("neighbors", "The number of neighbours", neighbor_models.counts, "Figure 4", _PAIRS),
]
