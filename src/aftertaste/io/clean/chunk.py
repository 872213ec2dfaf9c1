"""A chunk's clean columns, and the item's id where it is put together from several."""

from dataclasses import dataclass, field

import polars as pl

from aftertaste._core.arrays import Ints
from aftertaste.data.read_report import LeftOut
from aftertaste.io.clean import values


@dataclass
class ParsedChunk:
    file: str
    lines: Ints
    columns: dict[str, pl.Series] = field(default_factory=dict)
    """`time` is read month first, and ratings are not yet checked against a scale."""
    day_first: pl.Series | None = None
    tops: dict[str, pl.Series] = field(default_factory=dict)
    """What each rating says it is out of."""
    left_out: list[LeftOut] = field(default_factory=list)

    def report(self, name: str, reason: str, rows: pl.Series, cells: pl.Series) -> None:
        if len(rows):
            examples = values.labels(cells.gather(rows)).drop_nulls().unique(maintain_order=True)
            lines = self.lines[rows.to_numpy()].tolist()
            self.left_out.append(LeftOut(self.file, reason, name, lines, examples[:3].to_list()))


def item_qualifiers(sources: dict[str, tuple[str, ...]]) -> list[str]:
    """The roles whose values join an item's name to make its id."""
    parts = sources.get("item", ())[1:]
    return [role for role in ("year", "maker") if set(sources.get(role, ())) & set(parts)]


def composed_item(
    columns: dict[str, pl.Series], sources: dict[str, tuple[str, ...]]
) -> dict[str, pl.Series]:
    """An id such as "Porter 2019 (Harbor Works)", where the name alone would not do."""
    roles = [role for role in item_qualifiers(sources) if role in columns]
    if not roles or "item" not in columns:
        return {}
    name = pl.col("item")
    for role in roles:
        part = pl.col(role).cast(pl.String)
        said = part.is_null() | pl.col("item").str.contains(part, literal=True)
        longer = pl.format("{} {}" if role == "year" else "{} ({})", name, part)
        name = pl.when(said).then(name).otherwise(longer)
    frame = pl.DataFrame({role: columns[role] for role in ("item", *roles)})
    return {"item": frame.select(name).to_series()}
