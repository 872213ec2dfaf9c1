"""The paper's neighbour model and its variants, scored on held-out rows."""

from collections.abc import Callable
from dataclasses import astuple, replace
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Mask
from aftertaste._core.caller import option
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
from aftertaste.studies.experiment import Experiment, Scored
from aftertaste.studies.history.paper_scale import (
    SCALE_NOTE,
    scale_top,
    table_on_both_scales,
)
from aftertaste.studies.verdicts import (
    DIFFERENCE_COLUMNS,
    against,
    rise_in_error,
)
from aftertaste.validation.metrics import mean_squared_error

_NEIGHBORS = 5
_COUNTS = (1, 2, _NEIGHBORS, 10, 20, 50, 100)
_SHOWN_ROWS = 10


def _variants(context: Context) -> dict[str, UserNeighbors | ItemNeighbors]:
    paper = UserNeighbors(
        neighbors=_NEIGHBORS, min_common=context.min_common, similarity="cosine", chosen="once"
    )
    # The paper's similarities of 0.998 are possible only with norms over shared items.
    as_run = replace(paper, similarity="shared-cosine")
    return {
        "equation 7": paper,
        "shared norms": as_run,
        "shared norms, chosen per item": replace(as_run, chosen="each"),
        "centred": UserNeighbors(),
        "centred, between items": ItemNeighbors(),
    }


def one_user(context: Context) -> Findings:
    experiment = Experiment.of(context, Evidence.HISTORY)
    fit = context.once(_fit, _variants(context)["shared norms"])
    test, users = experiment.test, experiment.test.features.labels("user")
    predictions, support = fit.predict_with_support(test.features)
    name = context.neighbors_of
    if name is None and not support.any():
        raise Unsuited(
            f"No user shares {context.min_common} items with someone who rated one of their test "
            f"items. Try a lower {option('min_common')}."
        )
    name = users.names[np.bincount(users.codes[support > 0]).argmax()] if name is None else name
    if name not in fit.histories.users.positions:
        raise Unsuited(f"{name} rated no item in the training rows.")
    (own,) = np.nonzero(users.codes == users.names.index(name))
    covered = own[support[own] > 0]
    coverage = (
        f"The neighbours of {name} had rated {len(covered)} of that user's {len(own)} test items"
    )
    if not len(covered):
        return Findings(f"{coverage}, so there is no error to give.", [_nearest_table(fit, name)])
    coverage += ", and nobody's had rated more" * (context.neighbors_of is None)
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
        f"{coverage}. On those the MSE is {mse:.4f}, or {mse / top**2:.4f} on the paper's scale.",
        [
            _nearest_table(fit, name),
            Table("Their held-out ratings, by equation 8", columns, rows, SCALE_NOTE),
        ],
    )


def _nearest_table(fit: FittedNeighbors, user: str) -> Table:
    rows: list[list[Cell]] = [*map(list, fit.nearest(user, _NEIGHBORS).rows())]
    how = f"Cosine with norms over shared items, of which there must be at least {fit.min_common}."
    columns = ["user", "similarity", "shared items"]
    return Table(f"The nearest neighbours of {user}", columns, rows, how)


class _Answers(NamedTuple):
    """Those of one variant with one number of neighbours."""

    scored: Scored
    covered: Mask
    """The test rows that a neighbour had rated. Offsets answer the others."""

    @property
    def percent(self) -> float:
        return 100 * float(self.covered.mean())

    def covered_mse(self, scored: Scored | None = None) -> float | None:
        errors = (scored or self.scored).errors[self.covered]
        return float(errors.mean()) if len(errors) else None


def counts(context: Context) -> Findings:
    experiment = Experiment.of(context, Evidence.HISTORY)
    curves = {
        name: [
            _Answers(experiment.score(predictions), support > 0)
            for predictions, support in context.once(_fit, learner).predict_with_each(
                experiment.test.features, _COUNTS
            )
        ]
        for name, learner in _variants(context).items()
    }
    if not any(curve[-1].percent for curve in curves.values()):
        raise Unsuited("No test row has a neighbour's rating to go by: users share too few items.")
    five = {name: curve[_COUNTS.index(_NEIGHBORS)] for name, curve in curves.items()}
    others = {"mean": Mean(), "offsets": Offsets(), "factors": BPMF()}
    baselines = {name: experiment.run(learner) for name, learner in others.items()}
    runs = {**{name: each.scored for name, each in five.items() if each.percent}, **baselines}

    def chart(title: str, y_label: str, value: Callable[[_Answers], float | None]) -> Chart:
        series = [Series(name, [*map(value, curve)]) for name, curve in curves.items()]
        return Chart("lines", title, "neighbours", y_label, [*map(str, _COUNTS)], series)

    fallback = "Offsets answer the rows that no neighbour rated, so low coverage can look good."
    return Findings(
        f"{_papers_result(five['equation 7'], baselines['offsets'], context.min_common)} Over all "
        f"test rows, offsets give {baselines['offsets'].mse:.4f} and factors "
        f"{baselines['factors'].mse:.4f}.",
        [
            chart("Error on covered rows, as in the paper", "test MSE", _Answers.covered_mse),
            chart("Rows that a neighbour had rated", "percent", lambda each: each.percent),
            chart(
                "Error on all rows, with offsets for the uncovered",
                "test MSE",
                lambda each: each.scored.mse if each.percent else None,
            ),
            _covered_table(context, five, baselines["offsets"]),
            table_on_both_scales(context, "All rows, with five neighbours", runs, fallback),
        ],
    )


def _papers_result(paper: _Answers, offsets: Scored, min_common: int) -> str:
    if not paper.percent:
        return (
            f"The paper's five neighbours, who must share {min_common} items, cover no test row, "
            "so they have no error to give."
        )
    return (
        f"The paper's five neighbours cover {paper.covered.sum():,} of {len(paper.covered):,} test "
        f"rows. On those their MSE is {paper.covered_mse():.4f}, "
        f"{against(paper.scored, offsets, rows=paper.covered)} that of offsets "
        f"({paper.covered_mse(offsets):.4f})."
    )


def _covered_table(context: Context, answers: dict[str, _Answers], offsets: Scored) -> Table:
    rows: list[list[Cell]] = []
    for name, each in answers.items():
        errors: list[Cell] = [None] * 6
        if (mse := each.covered_mse()) is not None:
            gap = astuple(rise_in_error(each.scored, offsets, each.covered))
            errors = [mse, mse / scale_top(context) ** 2, each.covered_mse(offsets), *gap]
        rows.append([name, each.percent, *errors])
    columns = ["model", "percent covered", "MSE", "on the paper's scale", "MSE of offsets"]
    note = "Each variant covers rows of its own, so its difference is from offsets on those rows."
    return Table("Covered rows, with five neighbours", [*columns, *DIFFERENCE_COLUMNS], rows, note)


def _fit(context: Context, learner: UserNeighbors | ItemNeighbors) -> FittedNeighbors:
    fit = Experiment.of(context, Evidence.HISTORY).fit(learner)
    assert isinstance(fit, FittedNeighbors)
    return fit
