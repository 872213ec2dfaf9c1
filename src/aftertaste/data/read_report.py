"""What the reader understood, guessed and left out."""

from dataclasses import dataclass, field

from aftertaste._core.caller import for_caller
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
    """What was understood, guessed and left out in reading a source.

    Attributes
    ----------
    files : list of FileRead
        Each file's name, format, number of rows and columns.
    roles : dict
        For each clean column, the input's columns that it came from.
    unused : list of str
        The input's columns that have no role.
    scales : dict of Scale
        The scale of the rating and of each aspect.
    counts : dict of int
        Those that apply of rows, rated, texts, users, items and repeats.
    notes : list of str
        What was assumed or skipped.
    left_out : list of LeftOut
        The rows and values that are not used, with their lines and the reason.
    problems : list of str
        What stops training, each with its remedy.

    Examples
    --------
    >>> import aftertaste as at, polars as pl
    >>> report = at.read(pl.DataFrame({"Stars": [4, 2], "email": ["a", "b"]})).reading
    >>> report.roles, report.unused
    ({'rating': ['Stars']}, ['email'])
    """

    files: list[FileRead] = field(default_factory=list)
    roles: dict[str, list[str]] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)
    scales: dict[str, Scale] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def summary(self) -> list[str]:
        """The report in a few sentences, without its problems.

        Returns
        -------
        list of str

        Examples
        --------
        >>> import aftertaste as at, polars as pl
        >>> at.read(pl.DataFrame({"Stars": [4, 2]})).reading.summary()[1:]
        ['Columns: rating = Stars.', 'Scale: 1 to 5 in steps of 1 (a guess).']
        """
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
            lines.append(f"Left out {more:,} more; {where_to_look()} lists them all.")
        return lines

    def describe_counts(self) -> str:
        """The counts in one sentence.

        Returns
        -------
        str

        Examples
        --------
        >>> import aftertaste as at, polars as pl
        >>> at.read(pl.DataFrame({"Stars": [4, None]})).reading.describe_counts()
        'Read 2 rows from the frame: 1 rated.'
        """
        counts = self.counts
        parts = [f"{counts['rated']:,} rated"] if "rated" in counts else []
        parts += [f"{counts['texts']:,} with text"] if "texts" in counts else []
        parts += [counted(counts[f"{n}s"], n) for n in ("user", "item") if f"{n}s" in counts]
        origin = self.files[0].name if len(self.files) == 1 else counted(len(self.files), "file")
        rows = f"Read {counted(counts['rows'], 'row')} from {origin}"
        return f"{rows}: {', '.join(parts)}." if parts else f"{rows}."


def where_to_look() -> str:
    """Where the caller finds the whole report."""
    return for_caller(command_line="`aftertaste inspect`", python="`read(...).reading`")
