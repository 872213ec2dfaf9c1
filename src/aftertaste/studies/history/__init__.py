"""The experiments of Jiao and Fang, *Rating Prediction for Beer*."""

from functools import partial

from aftertaste.studies.context import Study
from aftertaste.studies.history import trends
from aftertaste.studies.history.aspect_regressions import forest, leave_out, models
from aftertaste.studies.history.neighbor_models import counts, one_user

_ASPECTS, _PAIRS = ("aspects",), ("user", "item")

_study = partial(Study, "Jiao and Fang")

STUDIES = [
    _study("years", "Reviews by year", trends.years, "Figure 1", ("time",)),
    _study("aspects-by-year", "Ratings by year", trends.by_year, "Figure 2", ("time",)),
    _study("aspects-by-abv", "Ratings by strength", trends.by_abv, "Figure 3", ("abv",)),
    _study("regressions", "The rating from its aspects", models, "Table I", _ASPECTS),
    _study("leave-out", "Leaving out each aspect", leave_out, "Table II", _ASPECTS),
    _study("forest", "Tuning the forest", forest, "Section V.A", _ASPECTS),
    _study("one-user", "One user's neighbours", one_user, "Tables III and IV", _PAIRS),
    _study("neighbors", "The number of neighbours", counts, "Figure 4", _PAIRS),
]
