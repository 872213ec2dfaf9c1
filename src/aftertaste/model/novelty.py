"""How much of what a model is asked about is new to it. This needs no ratings."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from aftertaste._core.wording import counted, percent, series
from aftertaste.model.model import Model


@dataclass(frozen=True)
class NewShare:
    """The share of the rows that had something new, and that of training's, where it is known."""

    share: float
    training: float | None


class NoveltyTally:
    """Counts the flags in the `evidence` of one model's predictions.

    A training row counts as new if it would be to a model of the other rows, as when its user has
    no other rating (the Good-Turing estimate).

    Examples
    --------
    >>> tally = NoveltyTally(model)
    >>> _ = tally.add(model.predict([{"user": "u1"}, {"user": "stranger"}]))
    >>> tally.shares()["new user"].share
    0.5
    """

    def __init__(self, model: Model) -> None:
        self._labels, self._training = Counter[str](), _in_training(model)

    @property
    def rows(self) -> int:
        return self._labels.total()

    def add(self, predictions: pl.DataFrame) -> pl.DataFrame:
        """Count what `predict` returned, and hand it back."""
        self.count(predictions["evidence"].to_list())
        return predictions

    def count(self, labels: Iterable[str]) -> None:
        """Count predictions by their `evidence`."""
        self._labels.update(labels)

    def shares(self) -> dict[str, NewShare]:
        """For those of "unfamiliar text", "new user" and "new item" that the model can tell."""
        labels = dict(self._labels)
        rows = max(sum(labels.values()), 1)
        return {
            flag: NewShare(sum(n for label, n in labels.items() if flag in label) / rows, training)
            for flag, training in self._training.items()
        }

    def describe(self) -> str:
        """The shares in a sentence. Empty if there are none."""
        parts = [
            f"{percent(each.share)} had {'a ' * flag.startswith('new')}{flag}"
            + ("" if each.training is None else f" ({percent(each.training)} in training)")
            for flag, each in self.shares().items()
        ]
        return f"Of {counted(self.rows, 'row')}, {series(parts)}." if parts and self.rows else ""


def _in_training(model: Model) -> dict[str, float | None]:
    shares: dict[str, float | None] = {}
    if model.predictor.familiarity:
        shares["unfamiliar text"] = model.predictor.familiarity.unfamiliar
    histories = model.recommender.histories if model.recommender else None
    for name in ("user", "item"):
        if not len(model.predictor.known.labels.get(name, ())):
            continue
        shares[f"new {name}"] = None
        if histories and len(histories.rated):
            sizes = np.diff(histories.starts) if name == "user" else np.bincount(histories.rated)
            shares[f"new {name}"] = int(np.count_nonzero(sizes == 1)) / model.rows
    return shares
