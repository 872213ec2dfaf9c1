"""The paper's neighbour model and its variants, scored on held-out rows."""

from dataclasses import replace

import numpy as np

from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste.features.evidence import Evidence
from aftertaste.learners.baselines import Mean, Offsets
from aftertaste.learners.collaborative.bpmf import BPMF
from aftertaste.learners.collaborative.bpmf.name_words import names_of
from aftertaste.learners.collaborative.neighbors import (
    FittedNeighbors,
    ItemNeighbors,
    UserNeighbors,
)
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import Experiment
from aftertaste.studies.history.paper_scale import (
    ERROR_COLUMNS,
    SCALE_NOTE,
    both_scales,
    scale_top,
)
from aftertaste.validation.metrics import mean_squared_error

_PAPER = UserNeighbors(neighbors=5, min_common=10, similarity="cosine", chosen="once")
# The paper's similarities of 0.998 are possible only with norms over shared items.
_AS_RUN = replace(_PAPER, similarity="shared-cosine")
_VARIANTS = {
    "equation 7": _PAPER,
    "shared norms": _AS_RUN,
    "shared norms, chosen per item": replace(_AS_RUN, chosen="each"),
    "centred": UserNeighbors(),
    "centred, between items": ItemNeighbors(),
}
_COUNTS = (1, 2, 5, 10, 20, 50, 100)
_SHOWN_ROWS = 10


def one_user(context: Context) -> Findings:
    experiment, fit = Experiment.of(context, Evidence.HISTORY), context.once(_fit, _AS_RUN)
    test, users = experiment.test, experiment.test.features.labels("user")
    predictions, support = fit.predict_with_support(test.features)
    if not support.any():
        raise Unsuited("No user shares 10 items with someone who rated one of their test items.")
    user = int(np.bincount(users.codes[support > 0]).argmax())
    name, (own,) = users.names[user], np.nonzero(users.codes == user)
    covered = own[support[own] > 0]
    mse = mean_squared_error(test.ratings[covered], predictions[covered])

    top, shown = scale_top(context), covered[:_SHOWN_ROWS]
    items = names_of(test.features, shown)
    rows: list[list[Cell]] = [
        [item, predicted, rated, predicted / top, rated / top, count]
        for item, predicted, rated, count in zip(
            items,
            *(each[shown].tolist() for each in (predictions, test.ratings, support)),
            strict=True,
        )
    ]
    columns = ["item", "predicted", "rated", "predicted / top", "rated / top", "neighbours used"]
    return Findings(
        f"The neighbours of {name} had rated {len(covered)} of that user's {len(own)} test items, "
        f"more than for anyone else. On those the MSE is {mse:.4f}, or {mse / top**2:.4f} on "
        "the paper's scale.",
        [
            _nearest_table(fit, name),
            Table("Their held-out ratings, by equation 8", columns, rows, SCALE_NOTE),
        ],
    )


def _nearest_table(fit: FittedNeighbors, user: str) -> Table:
    rows: list[list[Cell]] = [
        [other, f"{similarity:.4f}", shared]
        for other, similarity, shared in fit.nearest(user, _AS_RUN.neighbors).rows()
    ]
    how = "Cosine with norms over shared items, of which there must be at least 10."
    columns = ["user", "similarity", "shared items"]
    return Table(f"The nearest neighbours of {user}", columns, rows, how)


def counts(context: Context) -> Findings:
    experiment = Experiment.of(context, Evidence.HISTORY)
    errors, coverage, rows = [], [], []
    for name, learner in _VARIANTS.items():
        fit = context.once(_fit, learner)
        by_count = fit.predict_with_each(experiment.test.features, _COUNTS)
        mse = [experiment.mse(predictions) for predictions, _ in by_count]
        covered = [100 * float(np.mean(support > 0)) for _, support in by_count]
        errors.append(Series(name, [*mse]))
        coverage.append(Series(name, [*covered]))
        for at in dict.fromkeys([_COUNTS.index(_PAPER.neighbors), int(np.argmin(mse))]):
            row: list[Cell] = [name, _COUNTS[at], *both_scales(context, mse[at])]
            rows.append([*row, f"{covered[at]:.1f}%"])
    if not any(any(series.values) for series in coverage):
        raise Unsuited("No test row has a neighbour's rating to go by: users share too few items.")
    others = {"mean": Mean(), "offsets": Offsets(), "factors": BPMF()}
    baselines = {name: experiment.run(learner).mse for name, learner in others.items()}
    rows += [[name, None, *both_scales(context, mse), None] for name, mse in baselines.items()]

    x, paper = [str(count) for count in _COUNTS], _COUNTS.index(_PAPER.neighbors)
    fallback = "Offsets answer the rows that no neighbour rated, so low coverage can look good."
    columns = ["model", "neighbours", *ERROR_COLUMNS, "coverage"]
    return Findings(
        f"With the paper's five neighbours the MSE is {errors[0].values[paper]:.4f}, and "
        f"{coverage[0].values[paper]:.0f}% of test rows have a neighbour's rating to go by. "
        f"Offsets alone give {baselines['offsets']:.4f}, and factors {baselines['factors']:.4f}.",
        [
            Chart(
                "lines", "Error over all users", "neighbours", "test MSE", x, errors, note=fallback
            ),
            Chart("lines", "Rows that a neighbour had rated", "neighbours", "percent", x, coverage),
            Table(
                "With five neighbours, and with the number that tests best",
                columns,
                rows,
                SCALE_NOTE,
            ),
        ],
    )


def _fit(context: Context, learner: UserNeighbors | ItemNeighbors) -> FittedNeighbors:
    fit = Experiment.of(context, Evidence.HISTORY).fit(learner)
    assert isinstance(fit, FittedNeighbors)
    return fit
