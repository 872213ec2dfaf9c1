"""The account of a reading: what was understood, guessed and left out."""

from dataclasses import dataclass, field

from aftertaste._core.wording import counted, quoted
from aftertaste.data.scale import Scale


@dataclass(frozen=True)
class FileRead:
    name: str
    format: str
    rows: int
    columns: list[str]


@dataclass(frozen=True)
class LeftOut:
    """Rows, or values in one column, that share a file and a reason for not being used."""

    file: str
    reason: str
    column: str | None
    """None where the whole row is left out."""
    lines: list[int] = field(default_factory=list)
    """Line numbers in a text file; row numbers, from 1, in any other table."""
    examples: list[str] = field(default_factory=list)

    def describe(self, most: int | None = 5, verb: str = "Left out") -> str:
        count, shown = len(self.lines), self.lines[:most]
        what = counted(count, "row") if self.column is None else counted(count, "value")
        where = ", ".join(map(str, shown)) + (", …" if len(shown) < count else "")
        return (
            f"{verb} {what}{f' of {self.column}' if self.column else ''}: {self.reason}"
            f"{f' ({quoted(self.examples)})' if self.examples else ''}; "
            f"{self.file}, line{'s' * (count > 1)} {where}."
        )


@dataclass(frozen=True)
class ReadReport:
    files: list[FileRead] = field(default_factory=list)
    roles: dict[str, list[str]] = field(default_factory=dict)
    """For each clean column, the input's columns that it came from."""
    unused: list[str] = field(default_factory=list)
    scales: dict[str, Scale] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    """Those that apply of rows, rated, texts, users, items and repeats."""
    notes: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """What stops training, each with its remedy."""

    def summary(self) -> list[str]:
        lines = [self.describe_counts()] if self.counts else []
        if renamed := [
            f"{role} = {' + '.join(columns)}"
            for role, columns in self.roles.items()
            if columns and columns != [role]
        ]:
            lines.append(f"Columns: {', '.join(renamed)}.")
        if scale := self.scales.get("rating"):
            lines.append(f"Scale: {scale.describe()}.")
        lines += self.notes + [group.describe() for group in self.left_out[:5]]
        if more := sum(len(group.lines) for group in self.left_out[5:]):
            lines.append(f"Left out {more:,} more; `aftertaste inspect` lists them all.")
        return lines

    def describe_counts(self) -> str:
        counts = self.counts
        parts = [f"{counts['rated']:,} rated"] if "rated" in counts else []
        parts += [f"{counts['texts']:,} with text"] if "texts" in counts else []
        parts += [counted(counts[f"{n}s"], n) for n in ("user", "item") if f"{n}s" in counts]
        origin = self.files[0].name if len(self.files) == 1 else counted(len(self.files), "file")
        rows = f"Read {counted(counts['rows'], 'row')} from {origin}"
        return f"{rows}: {', '.join(parts)}." if parts else f"{rows}."
