from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.terminal import say, show_json, show_table
from aftertaste.errors import OptionError

if TYPE_CHECKING:
    import polars as pl

_Words = list[str] | None


@shared.reads_reviews
def recommend(
    model: shared.ModelFile,
    user: Annotated[str | None, Option(metavar="ID", help="A user of the model.")] = None,
    ratings: Annotated[
        str | None, Option(metavar="FILE", help="One person's ratings, such as their own export.")
    ] = None,
    like: Annotated[
        str | None, Option(metavar="ITEM", help="List items like this one, by id or name.")
    ] = None,
    find: Annotated[
        str | None, Option(metavar="WORDS", help='Flavours, as in "smoky, not too sweet".')
    ] = None,
    more: Annotated[
        _Words, Option(metavar="WORDS", help="More of this flavour than --like.")
    ] = None,
    less: Annotated[
        _Words, Option(metavar="WORDS", help="Less of this flavour than --like.")
    ] = None,
    matches: Annotated[
        bool, Option("--matches", help="List what each item of --ratings was taken for instead.")
    ] = False,
    all_users: Annotated[bool, Option("--all-users", help="Write every user's list.")] = False,
    candidates: Annotated[
        str | None, Option(metavar="FILE", help="Rank this menu instead: plain lines, or a table.")
    ] = None,
    neighbors: Annotated[
        bool, Option("--neighbors", help="List the users most like --user instead.")
    ] = False,
    n: Annotated[
        int | None, Option("-n", help="The length of the list: 10, or a whole menu.")
    ] = None,
    aspects: Annotated[
        str | None, Option("--aspect", metavar="NAME", help="Rank by one aspect, such as aroma.")
    ] = None,
    style: Annotated[
        _Words, Option(metavar="WORDS", help="Only this style; may be repeated.")
    ] = None,
    maker: Annotated[
        _Words, Option(metavar="WORDS", help="Only this maker; may be repeated.")
    ] = None,
    abv: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="Only this range of ABV.")
    ] = None,
    rank_by: Annotated[
        Literal["pick", "rating"] | None,
        Option(help="pick also weighs what the person is likely to try."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write a file. Its ending picks the format.")
    ] = None,
    threads: shared.Threads = None,
    json: shared.Json = False,
    *,
    reading: "at.ReadOptions",
) -> None:
    """List what a person should try next, by their taste, by flavour or by likeness to an item.

    The flags that name columns or a scale apply to --ratings, or without it to --candidates.
    """
    files = [name for name in (ratings, candidates) if name]
    shared.check_outputs([output], files, reading, model)
    _check_flags(
        {
            "--user": user, "--ratings": ratings, "--like": like, "--all-users": all_users,
            "--candidates": candidates, "--neighbors": neighbors, "--aspect": aspects,
            "--rank-by": rank_by, "--style": style, "--maker": maker, "--abv": abv,
            "--find": find, "--more": more, "--less": less, "--matches": matches,
        }
    )  # fmt: skip
    if reading and not files:
        raise OptionError(f"--{next(iter(reading))} says how to read --ratings or --candidates.")
    trained, length = at.load(model), 10 if n is None else n
    is_steered = any([user, ratings, candidates, aspects, rank_by, find, more, less])
    filters: dict[str, Any] = {"style": style, "maker": maker, "abv": abv}
    with at.use_threads(threads):
        if all_users:
            frames = trained.recommend_all(length, aspect=aspects, rank_by=rank_by, **filters)
            at.write_table(frames, output, format="json" if json and not output else None)
        elif matches:
            _output_table(trained.match_ratings(ratings, reading=reading), output, json)
        elif like and not is_steered:
            _output_table(trained.similar(like, length, **filters), output, json)
        elif user and neighbors:
            _output_table(trained.neighbors(user, length), output, json)
        else:
            table = trained.recommend(
                user, n, ratings=ratings, candidates=candidates, aspect=aspects,
                rank_by=rank_by, reading=reading, find=find, like=like, more=more, less=less,
                **filters,
            )  # fmt: skip
            _output_table(table, output, json, is_overall=not aspects)
    if output:
        say(f"Wrote {output}.")


def _check_flags(values: dict[str, object]) -> None:
    given, filters = (
        [flag for flag, value in values.items() if value],
        ["--style", "--maker", "--abv"],
    )
    goes_with = {
        "--matches": ["--ratings"],
        "--all-users": [*filters, "--aspect", "--rank-by"],
        "--neighbors": ["--user"],
    }
    for flag in (flag for flag in given if flag in goes_with):
        if others := [other for other in given if other not in (flag, *goes_with[flag])]:
            raise OptionError(f"{flag} cannot be used with {others[0]}.")
    if given == ["--neighbors"]:
        raise OptionError("--neighbors needs --user.")


def _output_table(
    table: "pl.DataFrame", output: Path | None, json: bool, *, is_overall: bool = True
) -> None:
    if output:
        at.write_table(table, output)
    elif json:
        show_json(table)
    elif table.height:
        show_list(_menu(table, is_overall) if "your_rating" in table else table)


def show_list(table: "pl.DataFrame") -> None:
    """Without what a reader can do without: ids beside names, and a flag that every row has."""
    if "item_name" in table and "asked" not in table and not table["item_name"].has_nulls():
        table = table.drop("item")
    if "flag" in table:
        flags = table["flag"].str.replace(r"^new user(, )?", "").replace("", None)
        table = table.with_columns(flags)
    first = ["asked"] if "asked" in table else []
    table = table.select(*first, *(c for c in table if c.count() and c.name not in first))
    rows = [[_cell(*pair) for pair in row.items()] for row in table.iter_rows(named=True)]
    titles = {"item_name": "Name", "abv": "ABV"}
    show_table([titles.get(name, name.capitalize()) for name in table.columns], rows)


def _menu(table: "pl.DataFrame", is_overall: bool) -> "pl.DataFrame":
    """Each line, the item that it was taken for, and the rating that it is ranked by."""
    import polars as pl

    from aftertaste.recommend.catalog import with_maker

    names = [
        with_maker(row.get("item_name") or row["item"], row.get("maker"))
        if row["confidence"]
        else None
        for row in table.iter_rows(named=True)
    ]
    ratings = table["prediction"]
    return table.select("asked").with_columns(
        pl.Series("taken for", names, pl.String),
        (table["your_rating"].fill_null(ratings) if is_overall else ratings).alias("rating"),
        table["reason"],
        table["flag"],
    )


def _cell(column: str, value: object) -> object:
    if not isinstance(value, float):
        return value
    return f"{value:.1f}" if column == "abv" else f"{value:.2f}"
