"""What goes with the rating beyond text."""

import polars as pl

from aftertaste._core.figures import Cell, Chart, Section, Series, Table
from aftertaste._core.wording import capitalised, percent, points, shortened
from aftertaste.analysis.findings import Driver

_LEAST_REVIEWS = 10
_WORTH_TELLING = 0.03
_CHARTS = 5
_NAMES = {"abv": "strength (ABV)", "year": "the item's year"}
TITLE = "Beyond the text"


def describe_drivers(drivers: list[Driver]) -> list[str]:
    """The strongest fact, and then the strongest sub-rating, of those that clearly matter."""
    telling = [each for each in drivers if each.clear and each.explained >= _WORTH_TELLING]
    facts = [each for each in telling if each.kind != "sub-rating"]
    aspects = [each for each in telling if each.kind == "sub-rating"]
    return [_describe(each) for each in (*facts[:1], *aspects[:1])]


def _name(driver: Driver) -> str:
    name = _NAMES.get(driver.name, shortened(driver.name, 40))
    return f"the {name} sub-rating" if driver.kind == "sub-rating" else name


def _describe(driver: Driver) -> str:
    low, high = _ends(driver, "where it is")
    return (
        f"{capitalised(_name(driver))} alone explains {percent(driver.explained)} of the variance "
        f"in ratings: reviews average {low}, and {high}."
    )


def _sizeable(driver: Driver) -> pl.DataFrame:
    """Numbers in their order, and labels from the worst rated to the best."""
    table = driver.table.filter(pl.col("reviews") >= _LEAST_REVIEWS)
    table = table if table.height > 1 else driver.table
    return table.sort("mean", "group") if driver.kind == "label" else table


def _ends(driver: Driver, word: str = "at") -> list[str]:
    ends = _sizeable(driver)[[0, -1]].select("mean", "group").iter_rows()
    return [f"{points(mean)} {word} {shortened(group, 30)}" for mean, group in ends]


def drivers_table(drivers: list[Driver]) -> Table:
    rows: list[list[Cell]] = [
        [_name(each).removeprefix("the "), percent(each.explained), *_ends(each)]
        if each.clear
        else [_name(each).removeprefix("the "), "", "no clear link", ""]
        for each in drivers
    ]
    note = "Each column is taken on its own, so the shares of variance overlap."
    return Table(TITLE, ["Column", "Explains", "Mean rating from", "To"], rows, note)


def drivers_section(drivers: list[Driver]) -> Section:
    finding = " ".join(describe_drivers(drivers)) or "No other column explains much of the rating."
    clear = [each for each in drivers if each.clear and each.kind != "sub-rating"]
    table = drivers_table(drivers)
    figures: list[Table | Chart] = [
        Table("What each column explains", table.columns, table.rows, table.note)
    ]
    return Section("drivers", TITLE, finding, [*figures, *map(_chart, clear[:_CHARTS])])


def _chart(driver: Driver) -> Chart:
    table = _sizeable(driver)
    if driver.kind == "label":
        table = table.sort("reviews", descending=True).head(12).sort("mean", descending=True)
    name = capitalised(_name(driver))
    return Chart(
        "ranking" if driver.kind == "label" else "lines",
        f"{name} explains {percent(driver.explained)} of the variance",
        name,
        "Mean rating",
        table["group"].to_list(),
        [Series("Mean rating", *(table[c].to_list() for c in ("mean", "low", "high")))],
        table["reviews"].to_list(),
    )
