"""What to know of a file before trusting a held-out score on it."""

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.caller import for_caller
from aftertaste.features.dataset import Dataset
from aftertaste.features.placeholders import Placeholders
from aftertaste.text.stated_scores import states_score
from aftertaste.validation.sampling import subsample

_MANY_STATE_SCORES = 0.05
_FORMULA_R2 = 0.97
_SAMPLE = 20_000


def cautions(features: Dataset, ratings: Floats) -> list[str]:
    sampled = subsample(np.ones(len(ratings), bool), _SAMPLE)
    sample = features.take(sampled)
    found = (
        Placeholders.blanked_in(features).note,
        _stated_scores(sample),
        _formula(sample, ratings[sampled]),
    )
    return [caution for caution in found if caution]


def _stated_scores(features: Dataset) -> str | None:
    if not features.any_present("text"):
        return None
    share = states_score(features.corpus)[features.notnull("text")].mean()
    if share < _MANY_STATE_SCORES:
        return None
    return (
        f'{share:.0%} of the reviews state a score in their text, such as "8/10". The model reads '
        "it, so expect a larger error on text that does not. "
        + for_caller(
            command_line="`aftertaste study --only stated-scores`",
            python='`study(..., only="stated-scores")`',
        )
        + " measures how much larger."
    )


def _formula(features: Dataset, ratings: Floats) -> str | None:
    names = [name for name in features.schema.aspects if features.any_present(name)]
    aspects = features.matrix(names)
    whole = ~np.isnan(aspects).any(axis=1)
    if not names or np.count_nonzero(whole) < 5 * (len(names) + 1) or not ratings[whole].var():
        return None
    design = np.column_stack([aspects[whole], np.ones(np.count_nonzero(whole))])
    errors = ratings[whole] - design @ np.linalg.lstsq(design, ratings[whole])[0]
    if (r2 := 1 - errors.var() / ratings[whole].var()) < _FORMULA_R2:
        return None
    return (
        f"The rating looks like a formula of the aspects ({', '.join(names)} explain {r2:.1%} of "
        "it), so the error from aspects shows arithmetic, not skill."
    )
