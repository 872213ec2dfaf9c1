"""The clean table for a few Python values, as a single prediction or a request gives them."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from aftertaste._core.forks import check_not_forked
from aftertaste._core.wording import quoted
from aftertaste.data.scale import Scale
from aftertaste.data.schema import COLUMNS, ME, Schema
from aftertaste.errors import InputError
from aftertaste.io import limits
from aftertaste.io.clean import values
from aftertaste.io.clean.chunk import composed_item
from aftertaste.io.clean.dates import is_dotted, is_placeholder, parse_times
from aftertaste.io.clean.markup import may_need_cleaning
from aftertaste.io.clean.texts import join_texts, text_fields

_TEXT_KEYS = ("headline", "text", "pros", "cons")
"""These are known to every model, whatever its file called them."""


def clean_rows(
    rows: Sequence[str | None] | Sequence[Mapping[str, object]], like: Schema
) -> pl.DataFrame:
    """A bare string is a text. Keys are clean names, or the names that training's file used."""
    check_not_forked()
    records = [row if isinstance(row, Mapping) else {"text": row} for row in rows]
    keys = {key: None for record in records for key in record} or {"text": None}
    columns = {}
    for name, fields in _fields(keys, like).items():
        cells = [[record.get(field) for record in records] for field in fields]
        if name == "text":
            columns[name] = _texts(fields, cells, like)
        else:
            merged = cells[0] if len(cells) == 1 else map(_first_given, *cells)
            cleaned = [_value(name, fields[0], cell, like) for cell in merged]
            columns[name] = pl.Series(name, cleaned, _dtype(name, like))
    if "item_name" in columns and like.sources.get("item", ())[:1] == like.sources.get("item_name"):
        named = columns | {"item": columns["item_name"]}
        item = (named | composed_item(named, like.sources))["item"].alias("item")
        columns["item"] = columns["item"].fill_null(item) if "item" in columns else item
    if like.personal and "user" not in columns:
        columns["user"] = pl.Series("user", [ME] * len(records), pl.String)
    return pl.DataFrame(list(columns.values()))


def _fields(keys: Mapping[str, None], like: Schema) -> dict[str, list[str]]:
    """For each clean column, the keys that give it."""
    fields: dict[str, list[str]] = {}
    for key in keys:
        trained = [] if key in like.sources else [n for n, c in like.sources.items() if key in c]
        if len(trained) > 1 and "item" in trained:
            trained.remove("item")  # it is put together from the others
        name = trained[0] if trained else key
        if key in _TEXT_KEYS and name not in like.sources:
            name = "text"
        if name not in COLUMNS and name not in like.aspects and name not in like.features:
            texts = like.sources.get("text", ())
            known = ", ".join(dict.fromkeys([*COLUMNS, *texts, *like.aspects, *like.features]))
            raise InputError(f"Unknown field {quoted([str(key)])}. The fields are {known}.")
        fields.setdefault(name, []).append(key)
    for name, given in fields.items():
        if len(given) > 1:
            order = ("headline", *like.sources.get(name, ()), name, *_TEXT_KEYS)
            given.sort(key=order.index)
    return fields


def _first_given(*cells: object) -> object:
    return next((cell for cell in cells if cell is not None), None)


def _dtype(name: str, like: Schema) -> pl.DataType:
    if name in COLUMNS:
        return COLUMNS[name]
    return pl.String() if like.features.get(name) == "label" else pl.Float64()


def _refuse(field: str, cell: object, wanted: str) -> InputError:
    shown = quoted([cell]) if isinstance(cell, str) else f"this {type(cell).__name__}"
    shown = f"{cell:g}" if isinstance(cell, float) else shown
    return InputError(f"The field {quoted([field])} must be {wanted}, not {shown}.")


def _string(field: str, cell: object) -> str | None:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return None
    if not isinstance(cell, str):
        raise _refuse(field, cell, "text")
    if len(cell) > limits.REVIEW_BYTES:
        raise _refuse(field, cell, f"at most {limits.REVIEW_BYTES:,} characters long")
    # JSON can carry half an emoji, which UTF-8 cannot.
    return cell if cell.isascii() else cell.encode(errors="replace").decode()


def _texts(keys: list[str], cells: list[list[object]], like: Schema) -> pl.Series:
    parts = [[_string(key, cell) for cell in own] for key, own in zip(keys, cells, strict=True)]
    series = {key: pl.Series("text", own, pl.String) for key, own in zip(keys, parts, strict=True)}
    untidy = (t is not None and (may_need_cleaning(t) or t in values.NO_TEXT) for t in parts[0])
    if keys == ["text"] and not any(untidy):
        return series["text"]
    return join_texts(series, text_fields(keys, like.sources.get("text", ())))


def _value(name: str, field: str, cell: object, like: Schema) -> Any:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return None
    if name == "time":
        time = _time(field, cell, like)
        return None if time and is_placeholder(time) else time
    if _dtype(name, like) == pl.String:
        return _label(field, cell, is_feature=name in like.features)
    if isinstance(cell, str) and values.is_missing(cell):
        return None
    scale = like.scale if name == "rating" else like.aspects.get(name)
    if scale and isinstance(cell, str | bool):
        cell = like.rating_words.get(name, {}).get(str(cell).strip().lower(), cell)
    number = _number(field, cell, scale)
    if name == "abv" and like.abv_shares and values.are_shares(np.array([number])):
        return 100 * number
    if name != "year":
        return number
    if number % 1 or not -3000 <= number <= 2200:
        raise _refuse(field, number, "a year")
    return int(number)


def _is_modest(number: Any) -> bool:
    return not isinstance(number, bool) and bool(abs(number) < 1e30)


def _label(field: str, cell: object, *, is_feature: bool) -> str | None:
    if isinstance(cell, str):
        return values.clean_label(_string(field, cell) or "")
    if isinstance(cell, bool) and is_feature:
        return str(cell).lower()
    if isinstance(cell, Real) and _is_modest(cell):
        return str(int(cell)) if cell % 1 == 0 else str(cell)  # type: ignore[call-overload]
    raise _refuse(field, cell, "text or a number")


def _number(field: str, cell: object, scale: Scale | None) -> float:
    number = None
    if isinstance(cell, Real) and _is_modest(cell):
        number = float(cell)
    elif isinstance(cell, str) and scale is None:
        number = values.parse_amount(cell)
    elif isinstance(cell, str) and scale and (rating := values.parse_rating(cell)):
        number = rating[0] * scale.high / (rating[1] or scale.high)
    if number is None:
        raise _refuse(field, cell, "a number")
    if scale is None:
        return number
    # A guessed 80 to 100 says only that nobody in training went lower.
    low = scale.low / 2 if scale.guessed and scale.low > 1 else scale.low
    if not low <= number <= scale.high:
        raise _refuse(field, number, f"from {scale.low:g} to {scale.high:g}")
    return number


def _time(field: str, cell: object, like: Schema) -> datetime | None:
    if isinstance(cell, datetime):
        if cell != cell:  # pandas' NaT
            return None
        return cell.astimezone(UTC).replace(tzinfo=None) if cell.tzinfo else cell
    if isinstance(cell, date):
        return datetime(cell.year, cell.month, cell.day)
    text = _label(field, cell, is_feature=False)
    if text is None:
        return None
    month_first, other = parse_times(pl.Series([text]))
    candidates = {
        "month-first": month_first[0],
        "day-first": (month_first if other is None else other)[0],
    }
    times: set[datetime] = set(filter(None, candidates.values()))
    order = "day-first" if is_dotted(pl.Series([text])) else like.dates
    if len(times) == 1 or (times and order):
        return times.pop() if len(times) == 1 else candidates[order or ""]
    raise _refuse(field, text, "a date, as in 2021-03-04")
