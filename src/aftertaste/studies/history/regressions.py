"""The overall rating from the aspects."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste.features.evidence import Evidence
from aftertaste.learners.aspects import AspectForest, AspectLinear, AspectSgd, AspectSvr, AspectTree
from aftertaste.learners.aspects.forest import Forest
from aftertaste.learners.baselines import Mean
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.history.bench import ERROR_COLUMNS, SCALE_NOTE, Bench

_TREES = (10, 25, 50, 100, 200)


def models(context: Context) -> Findings:
    bench, seed = context.once(Bench.of, Evidence.ASPECTS), context.seed
    log2 = _log2(len(_aspects(bench)))
    learners = {
        "mean": Mean(),
        "linear": AspectLinear(),
        "SGD": AspectSgd(seed=seed),
        "tree, as in the paper": AspectTree(min_leaf=1, seed=seed),
        "tree, tuned": AspectTree(seed=seed),
        "forest, as in the paper": AspectForest(
            min_leaf=1, trees=100, max_features=log2, seed=seed
        ),
        "forest, tuned": AspectForest(seed=seed),
        "SVR, linear": AspectSvr(kernel="linear", seed=seed),
        "SVR, polynomial": AspectSvr(kernel="polynomial", seed=seed),
        "SVR, RBF": AspectSvr(kernel="rbf", seed=seed),
    }
    trials = {name: bench.trial(learner) for name, learner in learners.items()}
    errors = {name: mse for name, (mse, _) in trials.items()}
    best = min(errors, key=errors.__getitem__)
    rows: list[list[Cell]] = [
        [name, *bench.on_both_scales(mse), chosen] for name, (mse, chosen) in trials.items()
    ]
    note = f"On {len(bench.test.ratings):,} test reviews. {SCALE_NOTE}"
    return Findings(
        f"The lowest error is {errors[best]:.4f} ({best}), against {errors['linear']:.4f} for "
        f"linear regression and {errors['mean']:.4f} for the mean.",
        [Table("Test error of each regression", ["model", *ERROR_COLUMNS, "tuned"], rows, note)],
    )


def leave_out(context: Context) -> Findings:
    bench = context.once(Bench.of, Evidence.ASPECTS)
    aspects = _aspects(bench)
    if len(aspects) < 2:
        raise Unsuited("It takes two aspects to leave one out.")
    whole = bench.trial(AspectLinear())[0]
    errors = {
        left: bench.trial(AspectLinear(aspects=tuple(a for a in aspects if a != left)))[0]
        for left in aspects
    }
    order = sorted(errors, key=lambda name: -errors[name])
    rows: list[list[Cell]] = [["none", *bench.on_both_scales(whole)]]
    rows += [[name, *bench.on_both_scales(errors[name])] for name in reversed(order)]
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
    bench = context.once(Bench.of, Evidence.ASPECTS)
    count, rows = len(_aspects(bench)), len(bench.training.ratings)
    held = np.random.default_rng(context.seed).permutation(rows) < max(rows // 9, 5)
    tuning = replace(bench, training=bench.training.take(~held), test=bench.training.take(held))
    choices = sorted({1, _log2(count), round(math.sqrt(count)), max(3 * count // 4, 1), count})
    grown = partial(AspectForest, min_leaf=1, seed=context.seed)
    errors = {
        (features, trees): error
        for features in choices
        for trees, error in _errors_by_size(tuning, grown(max_features=features)).items()
    }
    best = min(errors, key=errors.__getitem__)
    test_error = bench.trial(grown(max_features=best[0], trees=best[1]))[0]
    series = [Series(f"{f} of {count} aspects", [errors[f, t] for t in _TREES]) for f in choices]
    title = f"Validation chose {best[1]} trees, and {best[0]} of {count} aspects at each split"
    note = "A ninth of the training rows is held back. Trees grow in full, as in the paper."
    return Findings(
        f"{title}. Its test error is {test_error:.4f}, or {test_error / bench.top**2:.5f} on the "
        "paper's scale.",
        [Chart("lines", title, "trees", "validation MSE", [*map(str, _TREES)], series, note=note)],
    )


def _errors_by_size(bench: Bench, learner: AspectForest) -> dict[int, float]:
    """The largest forest holds all the smaller ones."""
    fit = replace(learner, trees=max(_TREES)).fit(bench.training.features, bench.training.ratings)
    assert isinstance(fit.surface, Forest)
    fits = {trees: replace(fit, surface=fit.surface.first(trees)) for trees in _TREES}
    return {trees: bench.mse(each.predict(bench.test.features)) for trees, each in fits.items()}


def _aspects(bench: Bench) -> list[str]:
    features = bench.training.features
    return [name for name in features.schema.aspects if features.any_present(name)]


def _log2(count: int) -> int:
    return max(int(math.log2(count)), 1)
