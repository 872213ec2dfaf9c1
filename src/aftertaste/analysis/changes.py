"""The gap between two groups' mean ratings, split into parts that add up to it.

This is the Oaxaca-Blinder decomposition with pooled coefficients and a column for the group
(Fortin, 2008): a column's part is its coefficient times the difference in its mean. Sub-ratings
nearly give the rating away, so they come second, and explain only what the rest left over.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.analysis.costs import LEAST_SUPPORT, side_penalties
from aftertaste.analysis.findings import GroupComparison, Side
from aftertaste.analysis.groupings import Grouping
from aftertaste.analysis.inference import ClusteredRegression, Difference, critical_value
from aftertaste.analysis.mentions import COMPLAINTS, PRAISE, Mentions, column_of, column_sums
from aftertaste.analysis.passages import telling_quote
from aftertaste.analysis.related_themes import joined, leading_themes
from aftertaste.analysis.scope import Scope
from aftertaste.analysis.standings import RaterBias
from aftertaste.data.schema import FACTS

if TYPE_CHECKING:
    from scipy.sparse import csc_matrix

LEAST_REVIEWS = 10
"""On each side."""
_GAP_CHANCE, _PARTS_CHANCE, _SHARES_CHANCE = 0.02, 0.01, 0.01
"""Together, under one comparison in twenty of two like groups calls anything clear."""
_OFFSET_PRIOR_DEVIATION = 0.15
_NO_TEXT = "share of reviews without text"
_QUOTED = 5
_SIDES = ("complaints", "mentions", "praise")
_EFFECT = {**dict.fromkeys(("effect", "low", "high"), pl.Float64), "clear": pl.Boolean}
_SHARES = [f"{name}_{side}" for name in ("share", "complaints", "praise") for side in "ab"]
_THEMES = {"theme": pl.String, **_EFFECT, "moved": pl.Boolean, "side": pl.String}
_THEMES |= {**dict.fromkeys(_SHARES, pl.Float64), "row": pl.Int64, "quote": pl.String}
_THEMES |= {"counted_under": pl.String}
_PARTS = {"part": pl.String, "kind": pl.String, **_EFFECT}
_PARTS |= {"mean_a": pl.Float64, "mean_b": pl.Float64}


def compare_groups(
    scope: Scope,
    mentions: Mentions,
    groups: Grouping,
    sides: dict[str, Mask],
    item: str | None = None,
) -> GroupComparison:
    """`sides` has the label and the rows of A, and then of B."""
    (in_a, in_b), ratings, by = sides.values(), scope.ratings, groups.by
    ordered = groups.is_version or bool(groups.calendar)
    a, b = (
        Side(label, int(rows.sum()), None if ratings is None else float(ratings[rows].mean()))
        for label, rows in sides.items()
    )
    if min(a.reviews, b.reviews) < LEAST_REVIEWS:
        empty = pl.DataFrame(schema=_THEMES), pl.DataFrame(schema=_PARTS)
        return GroupComparison(by, a, b, ordered, item, *empty, enough=False)
    split = _Decomposition(scope, mentions, by, in_a, in_b)
    themes = _with_quotes(split.themes(), scope, split.mentions, in_a, in_b)
    return GroupComparison(by, a, b, ordered, item, themes, split.parts(), **split.gap())


class _Decomposition:
    def __init__(self, scope: Scope, mentions: Mentions, by: str, in_a: Mask, in_b: Mask) -> None:
        from scipy.sparse import csr_matrix

        rows = in_a | in_b
        self._names, self._in_b = mentions.names, in_b[rows]
        self._clusters = np.unique(scope.copies[rows], return_inverse=True)[1]
        self._freedom = min(in_a.sum(), in_b.sum()) - 1
        self._wordiness = float(mentions.wordiness(csr_matrix(self._in_b[None] * 1.0), rows)[0])
        said = self._count(mentions, rows)
        changes, moved = self._shares[COMPLAINTS::3], self._moved[COMPLAINTS::3]
        self._leaders = leading_themes(mentions, changes, moved, self._wordiness)
        self.mentions = joined(mentions, self._leaders)
        said = said if self.mentions is mentions else self._count(self.mentions, rows)
        self._ratings = None if scope.ratings is None else scope.ratings[rows]
        if self._ratings is None:
            return
        self._mix = {name: v[rows] for name, v in _mix_columns(scope, by, in_a, in_b).items()}
        self._aspects = _aspect_columns(scope, rows, self._in_b)
        self._design, self._sources, penalties = self._columns(said)
        # An offset leaves its own row out, so among few items it gives that row's rating away.
        # A prior that it counts at face value keeps the regression from using that.
        prior = np.zeros(len(penalties))
        prior[-2 - len(self._mix) : -2] = [name != _NO_TEXT for name in self._mix]
        penalties += prior * self._ratings.var() / _OFFSET_PRIOR_DEVIATION**2
        self._model = ClusteredRegression(self._design, penalties, self._clusters)
        departures, self._residuals = self._model.fit(self._ratings - self._design @ prior)
        self._coefficients = prior + departures
        self._gaps = self._design.T @ np.where(self._in_b, 1 / in_b.sum(), -1 / in_a.sum())
        tests = len(self._names) + len(self._mix) + len(self._aspects) + 1
        self._strict = critical_value(tests, self._freedom, _PARTS_CHANCE)

    def _count(self, mentions: Mentions, rows: Mask) -> "csc_matrix":
        """Note how each column's share changed, and give the columns."""
        said = mentions.indicators[rows]
        self._shares = [self._difference(column_of(said, at)) for at in range(said.shape[1])]
        strict = critical_value(len(self._shares), self._freedom, _SHARES_CHANCE)
        self._moved = np.abs([share.z_beyond(self._wordiness) for share in self._shares]) > strict
        return said

    def _difference(self, values: Floats) -> Difference:
        return Difference.of(values, self._in_b, self._clusters)

    def _columns(self, said: "csc_matrix") -> tuple["csc_matrix", Ints, Floats]:
        """The design: themes, the mix, a constant and the group. Also each column's source.

        A theme whose complaints clearly rose or fell gets its columns once for each group. The new
        complaints need not cost what the old ones did, and some are misread as neutral or praise.
        """
        from scipy.sparse import hstack

        used = np.flatnonzero(column_sums(said) >= LEAST_SUPPORT)
        is_split = self._moved[COMPLAINTS::3][used // 3]
        shared, split = used[~is_split], used[is_split]
        halves = [said[:, split].multiply(side[:, None]) for side in (~self._in_b, self._in_b)]
        others = np.column_stack([*self._mix.values(), np.ones(len(self._in_b)), self._in_b])
        design = hstack([said[:, shared], *halves, others], format="csc")
        themes = np.concatenate([shared, split, split])
        penalties = np.append(side_penalties(len(self._names))[themes], np.zeros(others.shape[1]))
        return design, np.append(themes, said.shape[1] + np.arange(others.shape[1])), penalties

    def _estimate(self, effect: float, variance: float, strict: float) -> dict[str, Any]:
        error = float(np.sqrt(variance))
        reach = critical_value(1, self._freedom) * error
        clear = abs(effect) > strict * error + 1e-6
        return {"effect": effect, "low": effect - reach, "high": effect + reach, "clear": clear}

    def _part(self, columns: Mask, strict: float) -> dict[str, Any]:
        """Both the columns' means and their coefficients are uncertain."""
        fitted = self._difference(self._design @ (self._coefficients * columns))
        variance = fitted.variance + self._model.variance(self._gaps * columns, self._residuals)
        return self._estimate(fitted.value, variance, strict)

    def gap(self) -> dict[str, Any]:
        if self._ratings is None:
            return {}
        gap, strict = self._difference(self._ratings), critical_value(1, self._freedom, _GAP_CHANCE)
        estimate = self._estimate(gap.value, gap.variance, strict)
        return {"gap": estimate.pop("effect"), **estimate}

    def themes(self) -> pl.DataFrame:
        """From the theme that pulls B down most, to the one that lifts it most."""
        rows = [self._theme(number) for number in range(len(self._names))]
        more_complaints = pl.col("complaints_a") - pl.col("complaints_b")
        return pl.DataFrame(rows, _THEMES).sort("effect", more_complaints, "theme", nulls_last=True)

    def _theme(self, number: int) -> dict[str, Any]:
        own = slice(3 * number, 3 * number + 3)
        shares, moved = self._shares[own], self._moved[own]
        weights = np.abs([share.value for share in shares]) * [1, 0.5, 1]
        if self._ratings is None:
            effect = {"clear": bool(moved.any())}
        else:
            # A theme whose mentions clearly moved has passed the test for many comparisons once,
            # and now competes only with the others that did.
            passed = int(self._moved.reshape(-1, 3).any(axis=1).sum())
            strict = critical_value(passed, self._freedom) if moved.any() else self._strict
            effect = self._part(self._sources // 3 == number, strict)
            weights = np.bincount(self._sources, self._gaps * self._coefficients)[own]
            weights = weights * np.sign(effect["effect"]) if effect["clear"] else np.abs(weights)
        # The side to name is the weightiest of those that clearly moved, if any did.
        side = max(range(3), key=lambda at: (moved[at] and weights[at] > 0, weights[at]))
        pairs = [shares[at] for at in (side, COMPLAINTS, PRAISE)]
        values = dict(zip(_SHARES, (v for p in pairs for v in (p.first, p.second)), strict=True))
        described = {"theme": self._names[number], "moved": bool(moved[side]), "side": _SIDES[side]}
        if (leader := self._leaders[number]) != number:
            return (
                {"theme": self._names[number], "counted_under": self._names[leader]}
                | effect
                | {"moved": False}
            )
        return described | effect | values

    def parts(self) -> pl.DataFrame:
        """All the themes together, the mix, each sub-rating, and the rest."""
        if self._ratings is None:
            return pl.DataFrame(schema=_PARTS)
        first = 3 * len(self._names)
        rows = [
            {"part": "themes", "kind": "themes", **self._part(self._sources < first, self._strict)}
        ]
        rows = rows if self._names else []
        for source, name in enumerate(self._mix, start=first):
            rows.append(
                {"part": name, "kind": "mix", **self._part(self._sources == source, self._strict)}
            )
        return pl.DataFrame([*rows, *self._left_over()], _PARTS)

    def _left_over(self) -> list[dict[str, Any]]:
        """The group's coefficient, split among sub-ratings as Gelbach (2016) does."""
        from scipy.sparse import csc_matrix

        group = (np.arange(len(self._sources)) == len(self._sources) - 1).astype(float)
        rows, rest, residuals = [], float(self._coefficients[-1]), self._residuals
        if self._aspects:
            filled = (np.where(np.isnan(v), np.nanmean(v), v) for v in self._aspects.values())
            fits = [self._model.fit(values) for values in filled]
            design = csc_matrix(np.column_stack([unexplained for _, unexplained in fits]))
            second = ClusteredRegression(design, np.full(len(fits), 1e-3), self._clusters)
            slopes, residuals = second.fit(residuals)
            for at, (name, values) in enumerate(self._aspects.items()):
                gap, slope = float(fits[at][0][-1]), float(slopes[at])
                variance = slope**2 * self._model.variance(group, fits[at][1])
                variance += second.variance(gap * np.eye(len(fits))[at], residuals)
                row = {"part": name, "kind": "sub-rating"}
                sides = {"mean_a": ~self._in_b, "mean_b": self._in_b}
                means = {key: np.nanmean(values[side]) for key, side in sides.items()}
                rows.append(row | means | self._estimate(gap * slope, variance, self._strict))
                rest -= gap * slope
        estimate = self._estimate(rest, self._model.variance(group, residuals), self._strict)
        return [*rows, {"part": "unexplained", "kind": "rest", **estimate}]


def _mix_columns(scope: Scope, by: str, in_a: Mask, in_b: Mask) -> dict[str, Floats]:
    """How each row's item is rated, and how its reviewer rates, in their other rows."""
    assert scope.ratings is not None
    rows, side = in_a | in_b, np.select([in_a, in_b], [0, 1], -1)
    columns = {}
    for role, name in (("item", "items"), ("user", "reviewers")):
        groups = scope.roles.get(role)
        is_compared = by == role or (role == "item" and by in FACTS)
        if groups and np.ptp(groups.codes[rows]) and not is_compared:
            others = [each.codes for other, each in scope.roles.items() if other != role]
            offsets = RaterBias.of(scope.ratings, groups.codes, [side, *others]).offsets
            columns[f"mix of {name}"] = offsets
    if np.count_nonzero(rows & ~scope.has("text")) >= LEAST_REVIEWS:
        columns[_NO_TEXT] = 1.0 - scope.has("text")
    return {name: values for name, values in columns.items() if np.ptp(values[rows]) > 1e-6}


def _aspect_columns(scope: Scope, rows: Mask, in_b: Mask) -> dict[str, Floats]:
    """The sub-ratings that most reviews on each side have."""
    names = [name for name in scope.reviews.schema.aspects if name in scope.table.columns]
    columns = {name: scope.table[name].to_numpy()[rows] for name in names}
    return {
        name: values
        for name, values in columns.items()
        if all(np.isnan(values[side]).mean() < 0.5 for side in (in_b, ~in_b))
    }


def _with_quotes(
    themes: pl.DataFrame, scope: Scope, mentions: Mentions, in_a: Mask, in_b: Mask
) -> pl.DataFrame:
    """For the largest changes, a passage from the group in which it is said more often."""
    size = pl.coalesce("effect", pl.col("share_b") - pl.col("share_a")).abs()
    changed = themes.with_row_index("at").filter(pl.col("clear") | pl.col("moved"))
    rows = themes.to_dicts()
    for theme in changed.sort("clear", size, descending=True).head(_QUOTED).iter_rows(named=True):
        column = 3 * mentions.names.index(theme["theme"]) + _SIDES.index(theme["side"])
        groups = (in_b, in_a) if theme["share_b"] > theme["share_a"] else (in_a, in_b)
        if found := telling_quote(scope, mentions, column, *groups):
            rows[theme["at"]] |= {"row": found[0], "quote": found[1]}
    return pl.DataFrame(rows, _THEMES)
