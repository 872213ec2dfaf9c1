"""How one table's columns become clean columns: the user's word, then a model's, then a guess."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from aftertaste._core.wording import quoted
from aftertaste.data.schema import COLUMNS, FACTS, ME, Schema
from aftertaste.errors import InputError, OptionError
from aftertaste.io import column_names
from aftertaste.io.clean import values
from aftertaste.io.clean.chunk import item_qualifiers
from aftertaste.io.clean.dates import is_dotted
from aftertaste.io.clean.rating_words import plain
from aftertaste.io.clean.texts import text_fields
from aftertaste.io.formats.raw import RawTable
from aftertaste.io.infer.column_types import holds_amounts, words_of
from aftertaste.io.infer.positions import roles_by_position
from aftertaste.io.infer.roles import Roles, Sources, find_roles
from aftertaste.io.read_options import ReadSettings

_KNOWN_BY_YEAR = re.compile("wine|wein|^vino?$|movie|film|pelicula|album|^title$|^name$")


@dataclass
class ColumnMapping(Roles):
    columns: list[str] = field(default_factory=list)
    features: dict[str, str] = field(default_factory=dict)
    kept: dict[str, str] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)
    """Names that the user gave and that this table lacks, each with its option."""
    constants: dict[str, str] = field(default_factory=dict)
    text_fields: dict[str, str] = field(default_factory=dict)
    rating_words: dict[str, dict[str, float]] = field(default_factory=dict)
    nobody: tuple[str, ...] = ()
    """Names that stand for no user in particular."""
    decimal_commas: set[str] = field(default_factory=set)
    dates: str | None = None
    """The order to assume where no date shows it."""
    abv_shares: bool = False
    personal: bool = False
    synthetic: bool = False


def wanted_keys(settings: ReadSettings, like: Schema | None) -> set[str]:
    """The keys of every column that was named, which help to find the header."""
    groups = [*settings.named.values(), settings.aspects, settings.features, settings.keep]
    groups += like.sources.values() if like else ()
    return {column_names.key(name) for group in groups for name in group} - {""}


def find_mapping(
    table: RawTable, sample: pl.DataFrame, settings: ReadSettings, like: Schema | None
) -> ColumnMapping:
    mapping = ColumnMapping(columns=sample.columns)
    by_position = {} if table.headed else roles_by_position(sample)
    lookup = _ColumnLookup(sample, by_position, mapping)
    ignored = {c for name in settings.ignore for c in lookup.resolve(name, "ignore")}
    given: Sources = {name: () for name in settings.ignore if name in COLUMNS}
    for role, wanted in settings.named.items():
        given[role] = tuple(c for name in wanted for c in lookup.resolve(name, role))
    aspects = {_aspect_name(name): lookup.resolve(name, "aspects") for name in settings.aspects}
    extras = {name: lookup.resolve(name, "features") for name in settings.features}
    given |= aspects
    _check_distinct(given, extras)
    taken = {*ignored, *(column for columns in given.values() for column in columns)}
    for role, columns in (by_position | (_as_trained(sample, like) if like else {})).items():
        if taken.isdisjoint(columns):
            given.setdefault(role, columns)
    if "rating" in settings.named:
        # The file's own overall rating must not come back as an aspect of the one chosen.
        ignored |= set(lookup.roles().sources.get("rating", ()))

    roles = find_roles(sample, given, ignored)
    mapping.sources, mapping.export, mapping.ambiguous = (
        roles.sources,
        roles.export,
        roles.ambiguous,
    )
    mapping.notes = roles.notes
    _settle_aspects(mapping, roles.aspects, list(like.aspects if like else aspects), like)
    _add_extras(mapping, sample, extras, like)
    for name in settings.keep:
        if name not in mapping.sources and (columns := lookup.resolve(name, "keep")):
            name = _free_name(name)
            mapping.sources[name], mapping.kept[name] = columns[:1], "label"
    trained = like.sources.get("text", ()) if like else ()
    mapping.text_fields = text_fields(mapping.sources.get("text", ()), trained)
    _identify_items(mapping, sample, "item" in given, like)
    _notice_quirks(mapping, table, sample, like)
    _notice_rating_words(mapping, sample, like)
    if by_position:
        order = ", ".join(by_position)
        mapping.notes.append(f"There is no header, so the columns go by position: {order}.")
    return mapping


class _ColumnLookup:
    """Finds the column that a user means: by its name, loosely, or by the role it would have."""

    def __init__(self, sample: pl.DataFrame, by_position: Sources, mapping: ColumnMapping) -> None:
        self._sample, self._by_position, self._mapping = sample, by_position, mapping
        self._roles: Roles | None = None

    def roles(self) -> Roles:
        self._roles = self._roles or find_roles(self._sample, self._by_position, ())
        return self._roles

    def resolve(self, name: str, keyword: str) -> tuple[str, ...]:
        columns = _matching(self._sample, [name]) or self.roles().sources.get(name.lower(), ())
        if not columns:
            self._mapping.absent[name] = keyword
        return columns


def _matching(sample: pl.DataFrame, wanted: Iterable[str]) -> tuple[str, ...]:
    by_key = {
        column_names.key(column): column
        for column in reversed(sample.columns)
        if column_names.key(column)
    }
    columns = (name if name in sample else by_key.get(column_names.key(name)) for name in wanted)
    return tuple(column for column in columns if column is not None)


def _as_trained(sample: pl.DataFrame, like: Schema) -> Sources:
    """The columns under training's names, or else under the clean ones."""
    found: Sources = {}
    for name, sources in like.sources.items():
        columns = _matching(sample, sources)
        if columns and (len(columns) == len(sources) or name in ("text", "time")):
            found[name] = columns
    # A fact from training's table of items may share its column's name with one of the reviews'.
    own = {c for role in ("user", "time", "rating", "text") for c in found.get(role, ())}
    for fact in [name for name in FACTS if name in found]:
        if own.intersection(found[fact]) or found[fact] == found.get("item"):
            del found[fact]
    taken = {column for columns in found.values() for column in columns}
    for name in (*like.sources, *like.aspects, *like.features):
        if name in sample and name not in taken:
            found.setdefault(name, (name,))
    return {
        n: c for n, c in found.items() if n in COLUMNS or n in like.aspects or n in like.features
    }


def _check_distinct(given: Sources, extras: Sources) -> None:
    rating = set(given.get("rating", ()))
    for name, columns in (given | extras).items():
        if name != "rating" and rating & set(columns):
            raise OptionError(f"{quoted(list(rating))} cannot be both the rating and {name}.")


def _aspect_name(column: str) -> str:
    subject = column_names.rating_subject(column)
    return (
        subject
        if subject in column_names.ASPECTS and subject in column_names.words(column)
        else _free_name(column)
    )


def _free_name(name: str) -> str:
    return f"{name}_column" if name in COLUMNS or name == "synthetic" else name


def _settle_aspects(
    mapping: ColumnMapping, found: list[str], asked: list[str], like: Schema | None
) -> None:
    """Aspects that were asked for, by the user or by a model, replace those that were found."""
    chosen = asked if asked or like else found
    mapping.aspects = [name for name in chosen if name in mapping.sources]
    for name in set(found) - set(chosen):
        del mapping.sources[name]


def _add_extras(
    mapping: ColumnMapping, sample: pl.DataFrame, extras: Sources, like: Schema | None
) -> None:
    for name, kind in like.features.items() if like else ():
        if name in mapping.sources:
            mapping.features[name] = kind
    used = {columns: name for name, columns in mapping.sources.items()}
    for name, columns in extras.items():
        if used.get(columns) == "rating":
            raise InputError(f"{name!r} is the rating, so it cannot be a feature as well.")
        if columns and used.get(columns) not in COLUMNS and name not in mapping.features:
            if (aspect := used.get(columns)) in mapping.aspects:
                mapping.aspects.remove(aspect)
                del mapping.sources[aspect]
            name = _free_name(name)
            mapping.sources[name], mapping.features[name] = columns[:1], _kind(sample[columns[0]])


def _kind(column: pl.Series) -> str:
    return "number" if holds_amounts(column) else "label"


def _identify_items(
    mapping: ColumnMapping, sample: pl.DataFrame, given: bool, like: Schema | None
) -> None:
    """Where items have only names, the maker and the year are needed to tell them apart."""
    sources = mapping.sources
    if not given and "item" not in sources and "item_name" in sources:
        sources["item"] = sources.pop("item_name")
    name = sources.get("item", ())
    if len(name) != 1 or "item_name" in sources or not _holds_names(sample[name[0]]):
        return
    if like and "item" in like.sources:
        roles = item_qualifiers(like.sources)
    else:
        # Beside most things, a plain "Year" is that of the review.
        plain = column_names.key(sources.get("year", ("",))[0]) in ("year", "jahr", "annee", "ano")
        dated = not plain or _KNOWN_BY_YEAR.search(column_names.key(name[0]))
        roles = ["year", "maker"] if dated else ["maker"]
    if others := tuple(sources[role][0] for role in roles if role in sources):
        sources["item"], sources["item_name"] = name + others, name


def _holds_names(column: pl.Series) -> bool:
    known = (
        *column_names.ROLES["item_name"],
        *column_names.ROLES["title"],
        *column_names.ROLES["name"],
    )
    if column.name == "item" or set(known).isdisjoint(column_names.keys(column.name)):
        return False
    codes = values.strings(column).str.contains(r"^\S*\d\S*$")
    return not (codes.any() and codes.all())


def _notice_rating_words(mapping: ColumnMapping, sample: pl.DataFrame, like: Schema | None) -> None:
    for name in [name for name in ("rating", *mapping.aspects) if name in mapping.sources]:
        cells = sample[mapping.sources[name][0]]
        if words := (like and like.rating_words.get(name)) or words_of(cells):
            mapping.rating_words[name], used = words, set(plain(values.strings(cells)))
            if steps := ", ".join(f"{word} = {n:g}" for word, n in words.items() if word in used):
                mapping.notes.append(f"In {name}, {steps}.")


def _notice_quirks(
    mapping: ColumnMapping, table: RawTable, sample: pl.DataFrame, like: Schema | None
) -> None:
    sources, export = mapping.sources, mapping.export
    if "user" in sources:
        users = values.strings(sample[sources["user"][0]])
        mapping.personal = users.count() > 0 and bool((users == ME).all(ignore_nulls=False))
    elif (export and export.personal) or (like and like.personal):
        mapping.personal, mapping.constants["user"] = True, ME
    # A model that was trained with such a name as a user goes on knowing it.
    mapping.nobody = () if like else values.NOBODY
    for column in _matching(sample, ["synthetic"]):
        flags = values.strings(sample[column]).str.to_lowercase()
        mapping.synthetic = bool(flags.is_in(["true", "1", "1.0", "yes", "wahr", "vrai"]).any())
    if "time" in sources:
        dotted = "day-first" if is_dotted(sample[sources["time"][0]]) else None
        mapping.dates = dotted or (export and export.dates) or (like and like.dates) or None
    if "abv" in sources and (like is None or like.abv_shares):
        strengths = values.amounts(sample[sources["abv"][0]]).drop_nulls().to_numpy()
        mapping.abv_shares = values.are_shares(strengths)
    used = {column for columns in sources.values() for column in columns}
    numeric = [c for c in used if sample[c].dtype == pl.String and c not in sources.get("text", ())]
    if commas := {column for column in numeric if values.uses_decimal_comma(sample[column])}:
        mapping.decimal_commas = set(numeric) if "';'" in table.format else commas
    if export:
        zero = "; 0 means unrated" if export.zero_is_unrated else ""
        whose = f", all by one person, named {ME!r}" if mapping.constants else ""
        mapping.notes.insert(0, f"The columns are those of {export.name}{whose}{zero}.")
