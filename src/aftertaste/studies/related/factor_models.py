"""McAuley and Leskovec's two extensions of the factor model: experience levels, and topics."""

from dataclasses import astuple, replace

import numpy as np

from aftertaste._core.figures import Cell, Chart, Table
from aftertaste.features.evidence import Evidence
from aftertaste.learners.baselines import Offsets
from aftertaste.learners.collaborative.bpmf import BPMF
from aftertaste.learners.collaborative.bpmf.name_words import names_of
from aftertaste.learners.collaborative.experience_levels import ExperienceLevels, FittedLevels
from aftertaste.learners.collaborative.hft import HFT, FittedHFT
from aftertaste.studies.context import Context, Findings
from aftertaste.studies.experiment import Experiment, Scored
from aftertaste.studies.verdicts import (
    DIFFERENCE_COLUMNS,
    against,
    error_table,
    gain,
    rise_in_error,
)
from aftertaste.validation.paired import is_clear, paired_difference

_PLAIN, _BAYESIAN = ExperienceLevels(levels=1), "Bayesian factors, with item facts and dates"
_ACTIVITY = {"1 to 5": (1, 5), "6 to 20": (6, 20), "over 20": (21, np.inf)}
_SHOWN, _FEWEST_RATINGS = 5, 10


def experience(context: Context) -> Findings:
    experiment = Experiment.of(context, Evidence.HISTORY)
    plain = experiment.run(_PLAIN)
    levelled = ExperienceLevels(**plain.fit.settings())
    learners = {
        "levels at an even pace": replace(levelled, progress="uniform"),
        "learned levels": levelled,
    }
    runs = _beside_baselines(experiment, dict(experiment.run_all(learners)))
    learned = experiment.run(levelled)
    assert isinstance(learned.fit, FittedLevels)
    finding = (
        f"With five learned levels of experience the MSE is {learned.mse:.4f}, "
        f"{against(learned, plain)} one level's {plain.mse:.4f}."
    )
    figures: list[Table | Chart] = [error_table("Levels of experience", runs, experiment.note)]
    if gain(learned, plain) <= 0:
        return Findings(f"{finding} So the levels say nothing sure of novices or experts.", figures)
    figures += [
        _by_level(experiment, learned.fit, learned),
        *_acquired_tastes(experiment, learned.fit),
    ]
    return Findings(f"{finding} {_expert_habits(experiment, learned.fit)}".strip(), figures)


def _by_level(experiment: Experiment, fit: FittedLevels, learned: Scored) -> Table:
    test, levels = experiment.test, fit.levels(experiment.test.features)
    values = {"mean rating": test.ratings, "MSE": learned.errors}
    values |= {f"mean {name}": test.features.numbers(name) for name in ("abv", "price")}
    values = {name: each for name, each in values.items() if not np.isnan(each).all()}
    rows: list[list[Cell]] = []
    for level in np.unique(levels).tolist():
        known = [each[(levels == level) & ~np.isnan(each)] for each in values.values()]
        means = (float(each.mean()) if len(each) else None for each in known)
        rows.append([level + 1, int(np.sum(levels == level)), *means])
    note = "On test rows. Newcomers are at level 1. Higher levels come later, so any drift shows."
    return Table("From novices to experts", ["level", "reviews", *values], rows, note)


def _expert_habits(experiment: Experiment, fit: FittedLevels) -> str:
    """Within users who have test rows at both ends, so that who stays on plays no part."""
    test, offsets = experiment.test, experiment.run(Offsets())
    levels, users = fit.levels(test.features), test.features.labels("user").learned[1]
    middle, surprise = (len(fit.tables.users) - 1) / 2, test.ratings - offsets.predicted
    ends = [(users >= 0) & side for side in (levels > middle, levels < middle)]
    sizes = np.array([np.bincount(users[end], minlength=users.max() + 1) for end in ends])
    sums = np.array([np.bincount(users[end], surprise[end], users.max() + 1) for end in ends])
    if (both := (sizes > 0).all(axis=0)).sum() < _FEWEST_RATINGS:
        return ""
    change = paired_difference(*(sums[:, both] / sizes[:, both]))
    if not is_clear(change):
        return "Users rate like items neither clearly higher nor lower as they advance."
    return (
        f"Allowing for the item, users rate {abs(change.value):.2f} "
        f"{'higher' if change.value > 0 else 'lower'} at the top two levels than they did at the "
        "bottom two."
    )


def _acquired_tastes(experiment: Experiment, fit: FittedLevels) -> list[Table]:
    features, offsets = experiment.training.features, fit.tables.items[:, :-1, 0]
    items, levels = fit.tables.item_index.encode(features.labels("item")), fit.levels(features)
    ends = [(items >= 0) & (levels == level) for level in (0, len(offsets) - 1)]
    counts = np.array([np.bincount(items[end], minlength=offsets.shape[1]) for end in ends])
    (common,) = np.nonzero((counts >= _FEWEST_RATINGS).all(axis=0))
    gaps = offsets[-1] - offsets[0]
    order = common[np.argsort(-gaps[common])].tolist()
    shown = list(dict.fromkeys(order[:_SHOWN] + order[-_SHOWN:]))
    if not shown:
        return []
    names = names_of(features, np.array([np.argmax(items == item) for item in shown]))
    rows: list[list[Cell]] = [
        [name, float(gaps[item]), *counts[:, item].tolist()]
        for name, item in zip(names, shown, strict=True)
    ]
    columns = ["item", "experts less novices", "novices' ratings", "experts' ratings"]
    note = "The model's offsets at the top and bottom levels. They are estimates, not tests."
    return [Table("Where experts and novices differ most", columns, rows, note)]


def hft(context: Context) -> Findings:
    experiment = Experiment.of(context, Evidence.HISTORY)
    tied, plain = experiment.run(HFT()), experiment.run(_PLAIN)
    assert isinstance(tied.fit, FittedHFT)
    items, codes = experiment.training.features.labels("item").learned
    ratings_of = np.bincount(codes[codes >= 0], minlength=len(items) + 1)
    seen = ratings_of[items.encode(experiment.test.features.labels("item"))]
    groups = {name: (low <= seen) & (seen <= high) for name, (low, high) in _ACTIVITY.items()}
    rows: list[list[Cell]] = [
        [
            name,
            int(own.sum()),
            *(float(run.errors[own].mean()) for run in (plain, tied)),
            *astuple(rise_in_error(tied, plain, own)),
        ]
        for name, own in groups.items()
        if own.any()
    ]
    finding = (
        f"With item factors tied to the topics of training reviews the MSE is {tied.mse:.4f}, "
        f"{against(tied, plain)} {plain.mse:.4f} from ratings alone."
    )
    if (few := groups["1 to 5"]).any():
        finding += (
            f" On items with up to 5 ratings, it is {against(tied, plain, rows=few)} that model."
        )
    columns = [
        "item's ratings",
        "test rows",
        "MSE of plain factors",
        "MSE of HFT",
        *DIFFERENCE_COLUMNS,
    ]
    words: list[list[Cell]] = [
        [n, ", ".join(each)] for n, each in enumerate(tied.fit.topics.top_words(8), 1)
    ]
    note = f"No model reads the review whose rating it predicts. {experiment.note}"
    return Findings(
        finding,
        [
            error_table("Factors with topics", _beside_baselines(experiment, {"HFT": tied}), note),
            Table("By how often the item was rated", columns, rows, "HFT less plain factors."),
            Table("The topic of each factor", ["factor", "words"], words),
        ],
    )


def _beside_baselines(experiment: Experiment, runs: dict[str, Scored]) -> dict[str, Scored]:
    before = {"offsets": experiment.run(Offsets()), "plain factors": experiment.run(_PLAIN)}
    return {**before, **runs, _BAYESIAN: experiment.run(BPMF())}
