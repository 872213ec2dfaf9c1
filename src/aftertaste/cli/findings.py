"""What `insights` found, in the terminal."""

from dataclasses import replace

from aftertaste._core.figures import Cell, Table
from aftertaste._core.wording import fixed, percent, points, series, shortened
from aftertaste.analysis import GroupComparison, Insights, Standings
from aftertaste.analysis.passages import one_line
from aftertaste.cli.terminal import show_heading, show_paragraph, show_table
from aftertaste.reports.sections import changes, drivers, ranking_tables, suspicious, themes
from aftertaste.reports.sections.data_profile import describe_data
from aftertaste.reports.sections.review_text import strongest

_QUOTED_CHARACTERS = 160
_NOTABLE_SHARE = 0.01
"""Fewer copies than this get a sentence, and no table."""


def show_insights(found: Insights, top: int, grouped: bool) -> None:
    """`grouped` says that the user chose the groups, which are then shown even if alike."""
    show_paragraph(describe_data(found.profile, found.synthetic))
    for caution in found.cautions:
        show_paragraph(caution)
    _show_comparisons(found.comparisons, top)
    show_themes(found, top)
    _show_skipped(found, grouped)
    _show_groups(list(found.standings.values()), top, grouped)
    _show(drivers.drivers_table([each for each in found.drivers if each.clear]))
    _show_words(found, top)
    _show_suspicious(found, top)


def _show_comparisons(comparisons: list[GroupComparison], top: int) -> None:
    for comparison in comparisons:
        show_heading(changes.comparison_title(comparison))
        show_paragraph(changes.describe_comparison(replace(comparison, item=None)))
        if comparison.enough and (len(comparisons) == 1 or comparison.clear):
            _show(changes.parts_table(comparison, top))


def show_themes(found: Insights, top: int) -> None:
    if found.themes is None:
        return
    show_heading(themes.themes_title(found.themes))
    for sentence in themes.describe_themes(found):
        show_paragraph(sentence)
    shown, rows = found.themes.head(2 * top), []
    costed = bool(costs := themes.cost_cells(found.themes))
    trended = "trend" in shown.columns and bool(shown["trend"].count())
    # The clear costs come first, so the order would puzzle without this column.
    mixed = shown["clear"].n_unique() > 1
    for theme in shown.iter_rows(named=True):
        row: list[Cell] = [shortened(theme["theme"], 30), percent(theme["share"])]
        row += [f"{theme[name]:,}" for name in ("praise", "complaints")]
        row += costs.get(theme["theme"], ("", "")) * costed
        row += ["yes" if theme["clear"] else "no"] * mixed
        rows.append(row + [theme.get("trend")] * trended)
    columns = ["Theme", "Reviews", "Praise", "Complaints"]
    columns += ["Cost", "95% range"] * costed + ["Clear"] * mixed + ["Complaints are"] * trended
    if omitted := found.themes.height - shown.height:
        rows.append([f"({omitted:,} more)", *[""] * (len(columns) - 1)])
    _show(Table("", columns, rows, themes.COST_NOTE * costed))
    quotes: list[list[Cell]] = [
        [shortened(name, 30), sign, f"“{shortened(quote.text, _QUOTED_CHARACTERS)}”", quote.row]
        for name in shown["theme"].head(top)
        for sign, polarity in (("−", -1), ("+", 1))
        for quote in themes.passages(found, name, polarity)[:1]
    ]
    _show(Table("In their words", ["Theme", "", "Quote", "Row"], quotes))


def _show_skipped(found: Insights, grouped: bool) -> None:
    """Only what the user came for. The report and --json give every reason."""
    for skipped in found.skipped:
        if skipped.name == "themes":
            show_paragraph(f"There are no themes. {skipped.reason}")
        elif grouped and skipped.title.startswith("Standings"):
            show_paragraph(skipped.reason)


def _show_groups(groupings: list[Standings], top: int, grouped: bool) -> None:
    shown = [each for each in groupings if grouped or _is_worth_a_table(each, top)]
    for standings in shown:
        _show_standings(standings, top, grouped)
    if any(map(ranking_tables.is_rated, shown)):
        corrected = any(each.corrected_for for each in shown)
        show_paragraph(
            "An adjusted rating is the mean, drawn toward the typical group where reviews are few"
            + ", and corrected for who rated what" * corrected
            + "."
        )
    told = {each.by for each in shown}
    if alike := [shortened(each.by) for each in groupings if each.by not in told]:
        show_paragraph(f"No clear difference in rating by {series(alike)}; --by shows the groups.")


def _is_worth_a_table(standings: Standings, top: int) -> bool:
    """The best and worst of many like groups are only the luckiest and the unluckiest."""
    if standings.items or not ranking_tables.is_rated(standings):
        return True
    is_whole = standings.table.height <= 2 * top and not standings.calendar
    return is_whole or ranking_tables.differ_clearly(standings)


def _show_standings(whole: Standings, top: int, grouped: bool) -> None:
    for item, standings in ranking_tables.each_series(whole).items():
        show_heading(f"By {shortened(whole.by)}" + (f": {shortened(item)}" if item else ""))
        # The table itself names the best and the worst.
        said = not standings.ordered and ranking_tables.differ_clearly(standings)
        if not said and (finding := ranking_tables.describe_standings(standings)):
            show_paragraph(finding)
        each_end = 2 * top if grouped and standings.ordered and not item else top
        _show(replace(ranking_tables.groups_table(standings, each_end), title=""))
    if notes := ranking_tables.coverage_notes(whole):
        show_paragraph(notes)


def _show_words(found: Insights, top: int) -> None:
    if found.words is not None:
        lifting, sinking = strongest(found.words, top)
        rows: list[list[Cell]] = [
            [
                word["phrase"],
                fixed(word["effect"], signed=True),
                f"{word['reviews']:,}",
                word["example"],
            ]
            for word in (*lifting.to_dicts(), *sinking.reverse().to_dicts())
        ]
        _show(Table("Strongest words", ["Phrase", "Effect", "Reviews", "Example"], rows))
    if (table := found.contradictions) is not None:
        starkest = table.head(top).select("row", "rating", "prediction", "text").iter_rows()
        rows = [
            [
                row,
                f"{rating:g}",
                points(read),
                shortened(one_line(text), _QUOTED_CHARACTERS),
            ]
            for row, rating, read, text in starkest
        ]
        title = f"Reviews whose rating contradicts their text ({table.height:,} in all)"
        _show(Table(title, ["Row", "Rated", "Reads as", "Text"], rows))


def _show_suspicious(found: Insights, top: int) -> None:
    if (flagged := found.suspicious) is None or flagged.is_empty():
        return
    show_heading(suspicious.TITLE)
    sentence = suspicious.describe_suspicious(flagged, found.profile.rows)
    is_few = flagged.height < _NOTABLE_SHARE * found.profile.rows
    if is_few and (flagged["kind"] == "copied text").all():
        show_paragraph(f"{sentence} --export lists them.")
    else:
        show_paragraph(sentence)
        _show(replace(suspicious.cases_table(flagged, top), title=""))


def _show(table: Table) -> None:
    if table.rows:
        show_table(table.columns, table.rows, table.title)
        if table.note:
            show_paragraph(table.note)
