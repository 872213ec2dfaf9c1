"""The overall rating from the aspects."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste.features.evidence import Evidence
from aftertaste.learners.aspects import AspectForest, AspectLinear, AspectSgd, AspectSvr, AspectTree
from aftertaste.learners.aspects.base import FittedAspects
from aftertaste.learners.aspects.forest import Forest
from aftertaste.learners.baselines import Mean
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import Experiment
from aftertaste.studies.history.paper_scale import (
    ERROR_COLUMNS,
    SCALE_NOTE,
    both_scales,
    scale_top,
)

_TREES = (10, 25, 50, 100, 200)


def models(context: Context) -> Findings:
    experiment = Experiment.of(context, Evidence.ASPECTS)
    log2 = _log2(len(_aspects(experiment)))
    learners = {
        "mean": Mean(),
        "linear": AspectLinear(),
        "SGD": AspectSgd(),
        "tree, as in the paper": AspectTree(min_leaf=1),
        "tree, tuned": AspectTree(),
        "forest, as in the paper": AspectForest(min_leaf=1, trees=100, max_features=log2),
        "forest, tuned": AspectForest(),
        "SVR, linear": AspectSvr(kernel="linear"),
        "SVR, polynomial": AspectSvr(kernel="polynomial"),
        "SVR, RBF": AspectSvr(kernel="rbf"),
    }
    errors, rows = {}, []
    for name, learner in learners.items():
        run = experiment.run(learner)
        errors[name] = run.mse
        rows.append([name, *both_scales(context, run.mse), run.tuned])
    best = min(errors, key=errors.__getitem__)
    note = f"On {len(experiment.test.ratings):,} test reviews. {SCALE_NOTE}"
    return Findings(
        f"The lowest error is {errors[best]:.4f} ({best}), against {errors['linear']:.4f} for "
        f"linear regression and {errors['mean']:.4f} for the mean.",
        [Table("Test error of each regression", ["model", *ERROR_COLUMNS, "tuned"], rows, note)],
    )


def leave_out(context: Context) -> Findings:
    experiment = Experiment.of(context, Evidence.ASPECTS)
    aspects = _aspects(experiment)
    if len(aspects) < 2:
        raise Unsuited("It takes two aspects to leave one out.")
    whole = experiment.run(AspectLinear()).mse
    errors = {
        left: experiment.run(AspectLinear(aspects=tuple(a for a in aspects if a != left))).mse
        for left in aspects
    }
    order = sorted(errors, key=lambda name: -errors[name])
    rows: list[list[Cell]] = [["none", *both_scales(context, whole)]]
    rows += [[name, *both_scales(context, errors[name])] for name in reversed(order)]
    title = f"Leaving out {order[0]} costs the most"
    rises = [Series("rise in MSE", [errors[name] - whole for name in order])]
    return Findings(
        f"{title}: the error of linear regression goes from {whole:.4f} to {errors[order[0]]:.4f}.",
        [
            Chart("ranking", title, "aspect left out", "rise in MSE", order, rises),
            Table("Linear regression without each", ["left out", *ERROR_COLUMNS], rows, SCALE_NOTE),
        ],
    )


def forest(context: Context) -> Findings:
    experiment = Experiment.of(context, Evidence.ASPECTS)
    count, rows = len(_aspects(experiment)), len(experiment.training.ratings)
    is_validation = np.random.default_rng(context.seed).permutation(rows) < max(rows // 9, 5)
    tuning = replace(experiment, data=experiment.training, is_test=is_validation)
    choices = sorted({1, _log2(count), round(math.sqrt(count)), max(3 * count // 4, 1), count})
    grown = partial(AspectForest, min_leaf=1)
    errors = {
        (features, trees): error
        for features in choices
        for trees, error in _errors_by_size(tuning, grown(max_features=features)).items()
    }
    best = min(errors, key=errors.__getitem__)
    test_error = experiment.run(grown(max_features=best[0], trees=best[1])).mse
    series = [Series(f"{f} of {count} aspects", [errors[f, t] for t in _TREES]) for f in choices]
    title = f"Validation chose {best[1]} trees, and {best[0]} of {count} aspects at each split"
    note = "A ninth of the training rows is held back. Trees grow in full, as in the paper."
    return Findings(
        f"{title}. Its test error is {test_error:.4f}, or "
        f"{test_error / scale_top(context) ** 2:.5f} on the paper's scale.",
        [Chart("lines", title, "trees", "validation MSE", [*map(str, _TREES)], series, note=note)],
    )


def _errors_by_size(experiment: Experiment, learner: AspectForest) -> dict[int, float]:
    """The largest forest holds all the smaller ones."""
    fit = experiment.fit(replace(learner, trees=max(_TREES)))
    assert isinstance(fit, FittedAspects) and isinstance(fit.surface, Forest)
    fits = {trees: replace(fit, surface=fit.surface.first(trees)) for trees in _TREES}
    return {
        trees: experiment.mse(each.predict(experiment.test.features))
        for trees, each in fits.items()
    }


def _aspects(experiment: Experiment) -> list[str]:
    features = experiment.training.features
    return [name for name in features.schema.aspects if features.any_present(name)]


def _log2(count: int) -> int:
    return max(int(math.log2(count)), 1)
