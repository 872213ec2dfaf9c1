from typing import TYPE_CHECKING

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.terminal import show, show_json, show_table

if TYPE_CHECKING:
    from aftertaste.data.reviews import Reviews

_MOST_FILES = 20
_EXAMPLE_CHARACTERS = 50


@shared.reads_reviews
def inspect(files: shared.Files, json: shared.Json = False, *, reading: "at.ReadOptions") -> None:
    """Show how a file is understood: roles, scales, counts, and every row left out."""
    reviews = at.read(files, **reading)
    report = reviews.reading
    if json:
        return show_json(report)
    show(report.describe_counts() + "\n")
    listed = [(file.name, file.format, f"{file.rows:,}") for file in report.files]
    if len(listed) > _MOST_FILES:
        listed[_MOST_FILES - 1 :] = [(f"and {len(listed) - _MOST_FILES + 1:,} more", "", "")]
    show_table(["File", "Format", "Rows"], listed)
    show_table(["Role", "Column", "Filled", "Scale or first value"], _roles(reviews))
    if report.unused:
        show(f"Not used: {', '.join(report.unused)}.")
    for line in report.notes + [group.describe(most=None) for group in report.left_out]:
        show(line)
    for problem in report.problems:
        show(f"Cannot train: {problem}")
    return None


def _roles(reviews: "Reviews") -> list[tuple[str, str, str, str]]:
    schema, rows = reviews.schema, []
    for name, columns in reviews.reading.roles.items():
        values = reviews.table[name].drop_nulls()
        shown = " ".join(str(values[0]).split()) if len(values) else ""
        if scale := reviews.reading.scales.get(name):
            shown = scale.describe()
        elif len(shown) > _EXAMPLE_CHARACTERS:
            shown = shown[: _EXAMPLE_CHARACTERS - 1] + "…"
        kind = (
            "aspect " if name in schema.aspects else "feature " if name in schema.features else ""
        )
        origin = " + ".join(columns) or ("(file name)" if name == "item" else "(one person)")
        rows.append((kind + name, origin, f"{len(values):,}", shown))
    return rows
