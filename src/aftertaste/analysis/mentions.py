"""Which reviews praise, complain of, or only mention each theme."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Mask
from aftertaste._core.caller import option
from aftertaste.errors import OptionError

if TYPE_CHECKING:
    from scipy.sparse import csc_matrix, csr_matrix

Named = str | Sequence[str] | Mapping[str, Sequence[str]]
"""Themes of the user's own: each "NAME" or "NAME=word,word", or a mapping from names to words."""

COMPLAINTS, NEUTRAL, PRAISE = range(3)
"""A theme's three columns, in the order of their polarity."""


@dataclass(frozen=True, eq=False)
class Mentions:
    names: list[str]
    words: dict[str, list[str]]
    passages: pl.DataFrame
    """`Themes.mentions`, with each theme's position in `names` as `code`."""
    indicators: "csc_matrix"
    """Rows by three columns for each theme: 1 where the review has such a passage."""
    named: bool = False
    """The user chose these themes."""

    @classmethod
    def of(cls, passages: pl.DataFrame, words: dict[str, list[str]], rows: int) -> "Mentions":
        from scipy.sparse import csc_matrix

        names = list(dict.fromkeys([*words, *passages["theme"].unique().sort()]))
        code = pl.col("theme").cast(pl.Enum(names)).to_physical().cast(pl.Int32)
        passages = passages.with_columns(code=code)
        columns = (3 * passages["code"] + passages["polarity"] + 1).to_numpy()
        entries = np.ones(len(columns), np.float32), (passages["row"].to_numpy(), columns)
        indicators = csc_matrix(entries, (rows, 3 * len(names)), dtype=float)
        indicators.data[:] = 1
        return cls(names, words, passages, indicators)

    @classmethod
    def none(cls, rows: int) -> "Mentions":
        whole = dict.fromkeys(("row", "start", "end", "polarity"), pl.Int32)
        schema = {**whole, "theme": pl.String, "strength": pl.Float32, "typicality": pl.Float32}
        return cls.of(pl.DataFrame(schema=schema), {}, rows)

    def __len__(self) -> int:
        return len(self.names)

    def take(self, chosen: Mask) -> "Mentions":
        if chosen.all():
            return self
        rows = self.passages["row"].to_numpy()
        renumbered = pl.Series((np.cumsum(chosen) - 1)[rows])
        passages = self.passages.with_columns(row=renumbered).filter(chosen[rows])
        return replace(self, passages=passages, indicators=self.indicators[chosen])

    def side(self, side: int) -> "csc_matrix":
        """Rows by themes."""
        return self.indicators[:, side::3]

    @cached_property
    def any_side(self) -> "csc_matrix":
        return (self.side(COMPLAINTS) + self.side(NEUTRAL) + self.side(PRAISE)).minimum(1)

    def wordiness(self, membership: "csr_matrix", among: Mask | slice = slice(None)) -> Floats:
        """How many times as many themes each group's reviews mention as the others do.

        Long reviews say more of everything, which is no finding about any one theme. `membership`
        has a row for each group, and a column for each review `among` those chosen.
        """
        themes = column_sums(self.any_side.T)[among]
        inside, reviews = membership @ themes, column_sums(membership.T)
        outside = (themes.sum() - inside) / np.maximum(len(themes) - reviews, 1)
        return np.asarray((inside / reviews + 1) / (outside + 1))


def column_of(matrix: "csc_matrix", column: int) -> Floats:
    return np.asarray(matrix[:, column].toarray().ravel())


def column_sums(matrix: "csc_matrix") -> Floats:
    return np.asarray(matrix.sum(axis=0)).ravel()


def parse_themes(named: Named | None) -> dict[str, list[str]]:
    if isinstance(named, Mapping):
        pairs = [(n, [words] if isinstance(words, str) else words) for n, words in named.items()]
    else:
        typed = (
            each.partition("=") for each in ([named] if isinstance(named, str) else named or ())
        )
        pairs = [(name, words.split(",")) for name, _, words in typed]
    themes: dict[str, list[str]] = {}
    for name, words in pairs:
        if not name.strip():
            raise OptionError(
                f"{option('themes')} takes NAME or NAME=word,word, as in price=cost,expensive."
            )
        themes.setdefault(name.strip(), []).extend(filter(None, map(str.strip, words)))
    return themes
