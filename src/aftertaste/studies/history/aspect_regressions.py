"""The overall rating from the aspects."""

import math
from dataclasses import astuple, replace
from functools import partial

import numpy as np

from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste.features.evidence import Evidence
from aftertaste.learners.aspects.base import FittedAspects
from aftertaste.learners.aspects.forest import AspectForest, AspectTree, Forest
from aftertaste.learners.aspects.linear import AspectLinear, AspectSgd, LinearModel
from aftertaste.learners.aspects.svr import AspectSvr
from aftertaste.learners.baselines import Mean
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import Experiment, ScoredFit
from aftertaste.studies.history.paper_scale import (
    SCALE_NOTE,
    scale_top,
    table_on_both_scales,
)
from aftertaste.studies.verdicts import (
    by_error,
    gain,
    rise_in_error,
    verdict,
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
    runs = {name: experiment.run(learner) for name, learner in learners.items()}
    comparison = by_error(runs)
    note = f"The SVRs standardise aspects and ratings first. {experiment.note}"
    return Findings(
        f"From a review's own sub-ratings ({', '.join(_aspects(experiment))}), linear regression "
        f"predicts its overall rating with an MSE of {runs['linear'].mse:.4f}, against "
        f"{runs['mean'].mse:.4f} for the mean; models that see no sub-ratings cannot be compared "
        f"with this. The lowest MSE is {runs[comparison.best].mse:.4f}. {verdict(comparison)}.",
        [
            table_on_both_scales(context, "The overall rating from sub-ratings", runs, note),
            _weights(context, runs["linear"]),
        ],
    )


def _weights(context: Context, linear: ScoredFit) -> Table:
    assert isinstance(linear.fit, FittedAspects) and isinstance(linear.fit.surface, LinearModel)
    space, line, top = linear.fit.space, linear.fit.surface, scale_top(context)
    weights, scales = line.slopes / space.deviations, context.features.schema.aspects
    intercept = float(line.intercept - weights @ space.means)
    rows: list[list[Cell]] = [
        [name, weight, weight * (scales[name].high or 1) / top]
        for name, weight in zip(space.names, weights.tolist(), strict=True)
    ]
    rows.append(["(intercept)", intercept, intercept / top])
    note = f"Points of the overall rating for each point of the aspect. {SCALE_NOTE}"
    return Table(
        "The weights of equation 2", ["aspect", "weight", "on the paper's scale"], rows, note
    )


def leave_out(context: Context) -> Findings:
    experiment = Experiment.of(context, Evidence.ASPECTS)
    aspects = _aspects(experiment)
    if len(aspects) < 2:
        raise Unsuited("It takes two aspects to leave one out.")
    whole = experiment.run(AspectLinear())
    without = {
        left: experiment.run(AspectLinear(aspects=tuple(a for a in aspects if a != left)))
        for left in aspects
    }
    order = sorted(without, key=lambda name: -without[name].mse)
    worst = without[order[0]]
    if gain(whole, worst) <= 0:
        title = "No one aspect is clearly missed"
    elif all(gain(without[name], worst) > 0 for name in order[1:]):
        title = f"Leaving out {order[0]} costs the most"
    else:
        title = "No one aspect clearly costs the most to leave out"
    rises = (rise_in_error(without[name], whole) for name in order)
    series = [Series("rise in MSE", *map(list, zip(*map(astuple, rises), strict=True)))]
    runs = {"all aspects": whole, **{f"without {name}": without[name] for name in reversed(order)}}
    return Findings(
        f"{title}: without {order[0]}, the MSE of linear regression on sub-ratings goes from "
        f"{whole.mse:.4f} to {worst.mse:.4f}.",
        [
            Chart("ranking", title, "aspect left out", "rise in MSE", order, series),
            table_on_both_scales(context, "Linear regression without each", runs),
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
        f"{title}. Its test MSE from sub-ratings is {test_error:.4f}, or "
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
