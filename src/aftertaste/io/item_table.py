"""Joining a table of facts about items to the reviews."""

import polars as pl

from aftertaste._core.caller import option
from aftertaste._core.wording import counted
from aftertaste.data.read_report import LeftOut
from aftertaste.data.schema import FACTS
from aftertaste.errors import InputError
from aftertaste.io.parse import parse_chunk
from aftertaste.io.tables import SourcePart


class ItemTable:
    def __init__(self, parts: list[SourcePart]) -> None:
        self.name = ", ".join(part.table.name for part in parts)
        self.sources: dict[str, tuple[str, ...]] = {}
        self.features: dict[str, str] = {}
        self.kept: dict[str, str] = {}
        self.left_out: list[LeftOut] = []
        self.abv_shares = any(part.mapping.abv_shares for part in parts)
        frames = []
        for part in parts:
            mapping = part.mapping
            wanted = ("item", *FACTS, *mapping.features, *mapping.kept)
            mapping.sources = {
                name: mapping.sources[name] for name in wanted if name in mapping.sources
            }
            mapping.constants = {}
            self.sources |= mapping.sources
            self.features |= mapping.features
            self.kept |= mapping.kept
            for chunk in part.table.chunks():
                parsed = parse_chunk(chunk, part.table, mapping, ())
                frames.append(pl.DataFrame(parsed.columns))
                self.left_out += parsed.left_out
        facts = pl.concat(frames, how="diagonal_relaxed").drop_nulls("item")
        self._facts = facts.group_by("item", maintain_order=True).agg(pl.all().drop_nulls().first())
        self._repeated = facts.unique().height - self._facts.height if len(parts) == 1 else 0
        if "item_name" in self.sources:
            # Reviews may give the bare name, which is enough where only one item has it.
            by_name = self._facts.filter(pl.col("item_name").is_unique()).with_columns(
                item="item_name"
            )
            self._facts = pl.concat([self._facts, by_name]).unique("item", keep="first")
        self._rows = self._unmatched = 0

    def join(self, clean: pl.DataFrame) -> pl.DataFrame:
        """Fill in the facts that the reviews themselves lack."""
        if "item" not in clean:
            raise InputError(
                f"The reviews name no item, so {self.name} cannot be joined. Use {option('item')}."
            )
        facts = self._facts.rename({"item": " key"}).with_columns(item=" key")
        facts = clean.select(pl.col("item").alias(" key")).join(
            facts, " key", "left", maintain_order="left"
        )
        self._rows += clean.height
        self._unmatched += facts["item"].null_count()
        return clean.with_columns(
            clean[fact.name].fill_null(fact) if fact.name in clean else fact
            for fact in facts.drop(" key", "item")
        )

    def notes(self) -> list[str]:
        facts = ", ".join(name for name in self.sources if name != "item") or "no facts"
        note = f"Joined {self.name} by {self.sources['item'][0]!r}, for {facts}."
        if self._unmatched:
            note += f" It lacks the item of {self._unmatched:,} of {counted(self._rows, 'row')}."
        if self._repeated:
            note += (
                f" It lists an item again in {counted(self._repeated, 'row')}; the first counts."
            )
        return [note]
