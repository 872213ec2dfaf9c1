"""The columns of the clean table, and what a model must remember to read more of it."""

from dataclasses import dataclass, field

import polars as pl

from aftertaste._core.serialization import State
from aftertaste.data.scale import Scale

COLUMNS: dict[str, pl.DataType] = {
    "user": pl.String(),
    "item": pl.String(),
    "item_name": pl.String(),
    "maker": pl.String(),
    "style": pl.String(),
    "abv": pl.Float64(),
    "price": pl.Float64(),
    "year": pl.Int32(),
    "time": pl.Datetime("us"),
    "rating": pl.Float64(),
    "text": pl.String(),
}
"""A clean table has those that apply, then aspects (Float64), features and kept columns."""

CATEGORY_FACTS = ("maker", "style")
LABEL_FACTS = ("item_name", *CATEGORY_FACTS)
NUMBER_FACTS = ("abv", "price", "year")
FACTS = (*LABEL_FACTS, *NUMBER_FACTS)
"""The columns that describe an item rather than one review of it."""
ME = "me"
"""The user of a personal export."""


@dataclass(frozen=True)
class Schema(State, tag="schema"):
    scale: Scale | None = None
    aspects: dict[str, Scale] = field(default_factory=dict)
    features: dict[str, str] = field(default_factory=dict)
    """Columns that the user named as features, each a "number" (Float64) or a "label" (String)."""
    sources: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each clean column, the file's columns that it came from."""
    personal: bool = False
    """One person's export: every row has the same user."""
    synthetic: bool = False
    dates: str | None = None
    """"day-first" or "month-first", where the file's dates could be read either way."""
