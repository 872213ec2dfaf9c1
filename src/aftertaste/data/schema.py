"""The columns of the clean table, and what a model must remember to read more of it."""

from dataclasses import dataclass, field

import polars as pl

from aftertaste._core.serialization import State
from aftertaste.data.scale import Scale
from aftertaste.errors import InputError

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

TEXT_FIELDS = {
    "body": "\u2063",
    "headline": "\u2061",
    "pros": "\u2062",
    "cons": "\u2064",
    **{f"part{n}": chr(0x2069 + n) for n in range(1, 7)},
}
"""The invisible character that opens each field of a `text` joined from several columns.

A text starts as a body. The marks are no tokens, and they last through any file format.
"""


@dataclass(frozen=True)
class Schema(State, tag="schema"):
    """What a model remembers of its training table, so as to read more rows in the same way.

    Attributes
    ----------
    scale : Scale or None
        The rating's scale.
    aspects : dict of Scale
        Each sub-rating's scale.
    features : dict of str
        Columns that the user named as features, each a "number" (Float64) or a "label" (String).
    sources : dict
        For each clean column, the file's columns that it came from.
    personal : bool
        One person's export: every row has the same user.
    synthetic : bool
        The reviews were made up by `generate`.
    dates : str or None
        "day-first" or "month-first", where the file's dates could be read either way.
    rating_words : dict
        For each rating that the file gave in words, such as "good" or "yes", each word's value.
    abv_shares : bool
        The file gave 5% alcohol as 0.05.
    implicit : bool
        The rows say who chose what, and have no ratings.

    Examples
    --------
    >>> import aftertaste as at, polars as pl
    >>> at.read(pl.DataFrame({"Stars": [4, 2]})).schema.sources
    {'rating': ('Stars',)}
    """

    scale: Scale | None = None
    aspects: dict[str, Scale] = field(default_factory=dict)
    features: dict[str, str] = field(default_factory=dict)
    sources: dict[str, tuple[str, ...]] = field(default_factory=dict)
    personal: bool = False
    synthetic: bool = False
    dates: str | None = None
    rating_words: dict[str, dict[str, float]] = field(default_factory=dict)
    abv_shares: bool = False
    implicit: bool = False

    def require_ratings(self, job: str) -> None:
        """Refuse a `job`, such as "predict", that a model with no ratings cannot do."""
        if self.implicit:
            raise InputError(
                f"This model learned from no ratings, so it cannot {job}. It recommends."
            )
