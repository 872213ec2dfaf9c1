"""What a caller brings: their own ratings, or a menu of items to choose from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, TypeGuard

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.caller import for_caller
from aftertaste.data.scale import Scale
from aftertaste.data.schema import CATEGORY_FACTS, FACTS
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Labels
from aftertaste.io import ReadOptions, Source, clean_rows, read
from aftertaste.io.read_options import check_options
from aftertaste.recommend.catalog import Catalog, facts_table
from aftertaste.recommend.matching import Match
from aftertaste.recommend.menus import read_menu
from aftertaste.recommend.request_notes import remark

Ratings: TypeAlias = "Mapping[Any, Any] | Sequence[Mapping[str, object]] | Source"
Candidates: TypeAlias = "Sequence[str | int] | Sequence[Mapping[str, object]] | Source"

_IDENTITY = ("item", "item_name", "maker", "year")


class MatchedItems(NamedTuple):
    table: pl.DataFrame
    """As the caller wrote them."""
    asked: pl.Series
    """Each row as one line of text."""
    matches: list[Match]
    indices: Ints
    """In the catalog; negative for an item that it lacks."""
    features: Dataset
    """With the model's ids and spellings, and with no user or time."""
    has_names: bool
    """Whether the model's items have names apart from their ids."""

    def confidences(self) -> pl.Series:
        """Of each match that was taken."""
        values = [round(m.confidence, 3) if m.item >= 0 else None for m in self.matches]
        return pl.Series("confidence", values, pl.Float64)

    def described(self) -> pl.DataFrame:
        """People look for the rows of their own menu, so its words come before the model's."""
        ours = facts_table(self.features)
        if "item_name" not in self.table and not self.has_names:
            ours = ours.drop("item_name")
        usable = {
            name: self.table[name].is_not_null() for name in ours.columns if name in self.table
        }
        if "item" in usable and "item_name" not in self.table:
            usable["item"] &= pl.Series(self.indices < 0)  # It may well be a name, not an id.
        return ours.with_columns(
            self.table[n].zip_with(rows, ours[n]) for n, rows in usable.items()
        )


def read_ratings(
    given: Ratings, catalog: Catalog, typical: float, reading: ReadOptions
) -> tuple[MatchedItems, Floats]:
    """The items, and their ratings on the model's scale: NaN for one that was tried, not rated."""
    ours = catalog.schema.scale
    assert ours is not None
    if isinstance(given, Mapping):
        given = [{"item": item, "rating": rating} for item, rating in given.items()]
    if _is_list_of(given, Mapping):
        scale = check_options(reading).scales.get("rating", ours)
        table = clean_rows(given, replace(catalog.schema, scale=scale))
    else:
        reviews = read(given, **reading)
        needed = "item" if catalog.schema.implicit else "rating"
        if reviews.reading.problems and needed not in reviews.table:
            raise InputError(" ".join(reviews.reading.problems))
        table, scale = reviews.table, reviews.schema.scale or ours
    if catalog.schema.implicit:
        table, scale = table.with_columns(rating=pl.lit(None, pl.Float64)), ours
    elif "rating" not in table or not table["rating"].count():
        raise InputError("There are no ratings to go by. Give at least one item with a rating.")
    if "user" in table and (people := table["user"].drop_nulls().n_unique()) > 1:
        raise InputError(f"These ratings are by {people:,} people. Give those of one person.")
    # The last row of an item stands, so put it last if it is rated and latest.
    if "time" in table or table["rating"].has_nulls():
        order = [pl.col("rating").is_not_null(), *(["time"] if "time" in table else [])]
        table = table.sort(order, maintain_order=True)
    matched = _match_items(table, catalog, once_each=True)
    return matched, _converted(matched.table["rating"].to_numpy(), scale, ours, typical)


def read_candidates(given: Candidates, catalog: Catalog, reading: ReadOptions) -> MatchedItems:
    """Every line or row of a menu, in order."""
    if not _is_list_of(given, Mapping, str, int):
        given = read_menu(given, catalog.schema, reading)
    if isinstance(given, pl.DataFrame):
        return _match_items(given, catalog)
    rows = [row if isinstance(row, Mapping) else {"item": row} for row in given]
    table = clean_rows(rows or [{"item": None}], catalog.schema)
    lines = [None if isinstance(row, Mapping) else str(row) for row in given]
    return _match_items(table, catalog, lines=lines or None)


def _is_list_of(given: object, *kinds: type) -> TypeGuard[Sequence[Any]]:
    return isinstance(given, list | tuple) and all(isinstance(each, kinds) for each in given)


def _match_items(
    table: pl.DataFrame,
    catalog: Catalog,
    *,
    lines: list[str | None] | None = None,
    once_each: bool = False,
) -> MatchedItems:
    """`lines` holds what was typed, for the rows that were plain lines."""
    identity = [name for name in _IDENTITY if name in table]
    if not {"item", "item_name"} & {*identity}:
        raise InputError(
            "No column names the items. Say which one does with "
            + for_caller(command_line="--item.", python='reading={"item": "COLUMN"}.')
        )
    matches, rows = (
        catalog.matcher.matches(table),
        [*zip(*map(table.get_column, identity), strict=True)],
    )
    kept = [at for at, row in enumerate(rows) if any(row)]
    if once_each:
        # Rows that differ in spelling may be one item of the model's.
        last = {rows[at] if matches[at].item < 0 else matches[at].item: at for at in kept}
        kept = sorted(last.values())
    asked = [
        (lines and lines[at]) or _as_line(dict(zip(identity, rows[at], strict=True))) for at in kept
    ]
    if len(kept) < table.height:
        table, matches = table[np.array(kept, np.intp)], [matches[at] for at in kept]
    indices = np.array([match.item for match in matches], np.intp)
    return MatchedItems(
        table,
        pl.Series("asked", asked, pl.String),
        matches,
        indices,
        _with_model_facts(table, indices, catalog),
        "item_name" in catalog.facts.label_codes,
    )


def _as_line(row: dict[str, Any]) -> str:
    name = row.get("item_name") or row.get("item")
    others = (str(row[fact]) for fact in ("maker", "year") if row.get(fact))
    return ", ".join(filter(None, [name, *(fact for fact in others if fact not in (name or ""))]))


def _with_model_facts(table: pl.DataFrame, indices: Ints, catalog: Catalog) -> Dataset:
    """Known items take the model's facts, but for a price or year of their own."""
    schema, ours, is_new = catalog.schema, catalog.features, indices < 0
    used = ["item", *FACTS, *schema.features]
    given = Dataset.of(pl.DataFrame([table[name] for name in used if name in table]), schema)
    labels, numbers = dict(given.label_columns), dict(given.number_columns)
    # A new item loses its id, which may be one of ours. Its words still count, as a name.
    labels.setdefault("item_name", given.labels("item"))
    if not any(fact in table for fact in CATEGORY_FACTS):
        # A plain line may still name a maker or a style that the model knows.
        lines = list(zip(labels["item_name"].values(), is_new.tolist(), strict=True))
        for fact in ours.label_columns.keys() & CATEGORY_FACTS:
            find = catalog.matcher.label_in
            labels[fact] = Labels.of(find(fact, line) if new else None for line, new in lines)
    for name, own in ours.label_columns.items():
        codes, names = np.where(is_new, -1, own.codes[indices]), own.names
        if name != "item" and is_new.any():
            theirs = labels.get(name) or Labels.unknown(table.height)
            if name in CATEGORY_FACTS:
                theirs = Labels(catalog.matcher.relabel(name, theirs.names), theirs.codes)
            both = zip(Labels(names, codes).values(), theirs.values(), strict=True)
            labels[name] = Labels.of(known or new for known, new in both)
        else:
            labels[name] = Labels(names, codes)
    for name, values in ours.number_columns.items():
        numbers[name] = np.where(given.notnull(name) | is_new, given.numbers(name), values[indices])
    return Dataset(table.height, schema, labels, numbers)


def _converted(ratings: Floats, theirs: Scale, ours: Scale, typical: float) -> Floats:
    if theirs.high == ours.high:
        return ratings.clip(ours.low, ours.high)
    converted = np.interp(ratings, [theirs.low, theirs.high], [ours.low, ours.high])
    span = f"{ours.low:g} to {ours.high:g}"
    fits = ours.low <= np.nanmin(ratings) and np.nanmax(ratings) <= ours.high
    # A few ratings may fit either scale. Take the reading that is the less unusual.
    if (
        theirs.guessed
        and fits
        and abs(np.nanmean(ratings) - typical) <= abs(np.nanmean(converted) - typical)
    ):
        scale = for_caller(command_line="--scale", python="their scale")
        remark(f"Took your ratings to be from {span}. If not, give {scale}.")
        return ratings
    remark(f"Converted your ratings from {theirs.describe()} to the model's {span}.")
    return np.asarray(converted)
