"""What the data is."""

from pathlib import PurePath

import numpy as np
import polars as pl

from aftertaste._core.wording import counted
from aftertaste.analysis.groupings import grouping, period
from aftertaste.analysis.results import Profile
from aftertaste.data.reviews import Reviews
from aftertaste.data.schema import CATEGORY_FACTS
from aftertaste.validation.classes import Classes


def profile(rated: Reviews) -> Profile:
    table, scale = rated.table, rated.schema.scale
    assert scale is not None
    ratings, classes = table["rating"].to_numpy(), Classes.of(scale)
    by_class = np.bincount(classes.assign(ratings), minlength=len(classes)).tolist()
    files = rated.reading.files
    named = PurePath(files[0].name).name if len(files) == 1 else counted(len(files), "file")
    left_out = sum(len(group.lines) for group in rated.reading.left_out if group.column is None)
    unread = [f"Left out {counted(left_out, 'row')}; `aftertaste inspect` says which and why."]
    return Profile(
        source=named if files else "",
        rows=len(rated),
        counts=_counts(table),
        scale=scale,
        mean=float(ratings.mean()),
        deviation=float(ratings.std()),
        ratings=dict(zip(classes.names, by_class, strict=True)),
        periods=_periods(rated),
        notes=rated.reading.notes + (unread if left_out else []),
    )


def _counts(table: pl.DataFrame) -> dict[str, int]:
    roles = [role for role in ("user", "item", *CATEGORY_FACTS) if role in table.columns]
    counts = {f"{role}s": table[role].drop_nulls().n_unique() for role in roles}
    if "text" in table.columns:
        counts["texts"] = int((table["text"].str.len_bytes() > 0).sum())
    return {name: count for name, count in counts.items() if count}


def _periods(rated: Reviews) -> dict[str, int]:
    if "time" not in rated.table.columns:
        return {}
    periods = grouping(rated, period(rated.table["time"]))
    counts = np.bincount(periods.codes + 1)[1:].tolist()
    return dict(zip(periods.keys, counts, strict=True))
