"""How much of what a model is asked about is new to it. This needs no ratings."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from aftertaste._core.wording import counted, percent, series
from aftertaste.model.model import Model

_SUBJECTS = {"unfamiliar text": "text", "new user": "a user", "new item": "an item"}


class Asked(NamedTuple):
    """A prediction's `evidence`, and whether its row named a user and an item."""

    evidence: str
    has_user: bool
    has_item: bool

    def could_have(self, flag: str) -> bool:
        """Whether the row had what `flag` is about."""
        # A text is named in the evidence either as used or as unfamiliar.
        has = {"new user": self.has_user, "new item": self.has_item}
        return flag in self.evidence or has.get(flag, "text" in self.evidence)


@dataclass(frozen=True)
class NewShare:
    """Of the `rows` that had a text, a user or an item, the `share` in which it was new."""

    rows: int
    share: float | None
    training: float | None
    """That share of training's rows, where it is known."""


class NoveltyTally:
    """Counts the flags in the `evidence` of one model's predictions.

    A training row counts as new if it would be to a model of the other rows, as when its user has
    no other rating (the Good-Turing estimate).

    Parameters
    ----------
    model : Model
    columns : dict, optional
        The columns for "user" and "item", if their names are not training's or those.

    Examples
    --------
    >>> tally = NoveltyTally(model)
    >>> _ = tally.add(model.predict([{"user": "u1"}, {"user": "stranger"}, {"item": "b1"}]))
    >>> tally.shares()["new user"].share
    0.5
    """

    def __init__(self, model: Model, columns: Mapping[str, object] | None = None) -> None:
        self._asked, self._training = Counter[Asked](), _in_training(model)
        self._names = {
            role: [(columns or {}).get(role), *model.schema.sources.get(role, ())[:1], role]
            for role in ("user", "item")
        }

    @property
    def rows(self) -> int:
        return self._asked.total()

    def add(self, predictions: pl.DataFrame) -> pl.DataFrame:
        """Count what `predict` returned, and hand it back."""
        has = {role: self._has(role, predictions) for role in self._names}
        for *asked, rows in predictions.select("evidence", **has).group_by(pl.all()).len().rows():
            self._asked[Asked(*asked)] += rows
        return predictions

    def count(self, asked: Iterable[Asked]) -> None:
        self._asked.update(asked)

    def shares(self) -> dict[str, NewShare]:
        """For those of "unfamiliar text", "new user" and "new item" that the model can tell."""
        counts, shares = dict(self._asked), {}
        for flag, training in self._training.items():
            rows = sum(n for asked, n in counts.items() if asked.could_have(flag))
            flagged = sum(n for asked, n in counts.items() if flag in asked.evidence)
            shares[flag] = NewShare(rows, flagged / rows if rows else None, training)
        return shares

    def describe(self) -> str:
        """The shares in a sentence. Empty if there are none."""
        parts = [
            percent(each.share)
            + f" of the {each.rows:,} with {_SUBJECTS[flag]}" * (each.rows < self.rows)
            + f" had {'a ' * flag.startswith('new')}{flag}"
            + ("" if each.training is None else f" ({percent(each.training)} in training)")
            for flag, each in self.shares().items()
            if each.share is not None
        ]
        return f"Of {counted(self.rows, 'row')}, {series(parts)}." if parts else ""

    def _has(self, role: str, predictions: pl.DataFrame) -> pl.Expr:
        for name in self._names[role]:
            if isinstance(name, str) and name in predictions.columns:
                column = pl.col(name)
                is_text = predictions.schema[name] == pl.String
                return (
                    (column.str.strip_chars() != "").fill_null(False)
                    if is_text
                    else column.is_not_null()
                )
        # The reader may have found it under another name, which only a flag gives away.
        return pl.col("evidence").str.contains(f"new {role}").any()


def _in_training(model: Model) -> dict[str, float | None]:
    shares: dict[str, float | None] = {}
    if model.predictor.familiarity:
        shares["unfamiliar text"] = model.predictor.familiarity.unfamiliar
    ratings = {}
    if (recommender := model.recommender) and len(recommender.histories.rated):
        ratings = {
            "user": np.diff(recommender.histories.starts),
            "item": recommender.catalog.counts,
        }
    for name in ("user", "item"):
        if len(model.predictor.known.labels.get(name, ())):
            sizes = ratings.get(name)
            shares[f"new {name}"] = (
                None if sizes is None else float((sizes == 1).sum() / sizes.sum())
            )
    return shares
