"""Which column plays which role, judged from names and from the first rows."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import polars as pl

from aftertaste._core.wording import quoted
from aftertaste.data.schema import CATEGORY_FACTS, FACTS, NUMBER_FACTS
from aftertaste.io import column_names
from aftertaste.io.clean import values
from aftertaste.io.infer.column_types import (
    holds_ratings,
    holds_times,
    holds_words,
    is_prose,
    present,
    variety,
)
from aftertaste.io.infer.known_exports import EXPORTS, Export

Sources = dict[str, tuple[str, ...]]
_Test = Callable[[pl.Series], bool]


@dataclass
class Roles:
    sources: Sources = field(default_factory=dict)
    aspects: list[str] = field(default_factory=list)
    export: Export | None = None
    notes: list[str] = field(default_factory=list)
    ambiguous: dict[str, list[str]] = field(default_factory=dict)
    """For each role that is left empty because several columns fit it equally, those columns."""


def find_roles(sample: pl.DataFrame, given: Sources, skip: Collection[str]) -> Roles:
    """Give roles to the columns that are neither in `given` nor in `skip`."""
    return _RoleFinder(sample, given, skip).find()


class _RoleFinder:
    def __init__(self, sample: pl.DataFrame, given: Sources, skip: Collection[str]) -> None:
        self.sample = sample
        self.roles = Roles(dict(given))
        self.found = self.roles.sources
        taken = {*skip, *(column for columns in given.values() for column in columns)}
        self.free = [column for column in sample.columns if column not in taken]

    def find(self) -> Roles:
        text_given = "text" in self.found
        self._from_export()
        self._rating()
        self._first("user")
        if "item" not in self.found and not self._first("item") and "item" in self.free:
            self._give("item", "item")
        for role in FACTS:
            self._first(role)
        if not self._first("time", fits=holds_times):
            self._time_by_word()
        self._text()
        self._loose_names()
        self._aspects()
        headline = self.found.pop("headline", ())
        if not text_given and "text" not in self.roles.ambiguous:
            sides = (c for kind in ("pro", "con") for c in self._named(kind, holds_words)[:1])
            self._give("text", *headline, *self.found.get("text", ()), *sides)
        self.roles.sources = {role: columns for role, columns in self.found.items() if columns}
        return self.roles

    def _give(self, role: str, *columns: str) -> None:
        self.found[role] = columns
        self.free = [column for column in self.free if column not in columns]

    def _named(self, kind: str, fits: _Test | None = None) -> list[str]:
        """The free columns with a name of this kind, best first, and empty ones last."""
        rank = {key: number for number, key in enumerate(column_names.ROLES[kind])}
        ranks = {
            c: min(rank.get(key, len(rank)) for key in column_names.keys(c)) for c in self.free
        }
        named = [
            c for c in self.free if ranks[c] < len(rank) and (not fits or fits(self.sample[c]))
        ]
        return sorted(named, key=lambda c: (not self.sample[c].count(), ranks[c]))

    def _first(self, role: str, kind: str = "", fits: _Test | None = None) -> bool:
        if role not in self.found and (named := self._named(kind or role, fits)):
            self._give(role, named[0])
        return role in self.found

    def _from_export(self) -> None:
        keys = {column_names.key(column) for column in self.sample.columns}
        self.roles.export = next((e for e in EXPORTS if keys >= set(e.signature.split())), None)
        free = {column_names.key(column): column for column in reversed(self.free)}
        for role, choices in self.roles.export.roles.items() if self.roles.export else ():
            groups = ([free[k] for k in each.split("+") if k in free] for each in choices.split())
            columns = next(filter(None, groups), [])
            if role not in self.found and (columns or not choices or role == "rating"):
                self._give(role, *columns)

    def _choose(self, role: str, columns: list[str]) -> None:
        """Take the only real candidate: empty columns and copies do not compete."""
        distinct: list[str] = []
        read = (lambda c: values.ratings(c)[0]) if role == "rating" else values.strings
        for column in [c for c in columns if not self._is_empty(c)] or columns[:1]:
            if not any(read(self.sample[column]).equals(read(self.sample[c])) for c in distinct):
                distinct.append(column)
        if len(distinct) > 1:
            self.roles.ambiguous[role] = distinct
            self.found[role] = ()
        elif distinct:
            self._give(role, distinct[0])

    def _rating(self) -> None:
        if "rating" in self.found:
            return
        subjects = {column: column_names.rating_subject(column) for column in self.free}
        rated = [
            c
            for c, subject in subjects.items()
            if subject is not None and subject not in column_names.ASPECTS
        ]
        # English "Note" is a remark, and French "Note" a mark.
        rated = [c for c in rated if self.sample[c].count() or column_names.key(c) != "note"]
        rated = [
            c for c in rated if holds_ratings(self.sample[c], 0.5 if subjects[c] == "" else 0.9)
        ]
        if len(rated) > 1 or "rating" not in rated:
            rated = [c for c in rated if not self._is_item_average(c)]
        plain = [c for c in rated if subjects[c] == ""]
        own = [c for c in plain if not column_names.OWN_WORDS.isdisjoint(column_names.words(c))]
        self._choose("rating", own or plain or rated or [c for c in self.free if c == "rating"])

    def _is_empty(self, column: str) -> bool:
        return not len(present(self.sample[column]))

    def _is_item_average(self, column: str) -> bool:
        items = [*self.found.get("item", ()), *self._named("item"), *self._named("item_name")]
        if not items or not self._follows(column, items[0], repeats=20):
            return False
        ratings = values.ratings(self.sample[column])[0]
        return bool((ratings % 0.5 != 0).any())

    def _follows(self, column: str, leader: str, repeats: int = 1) -> bool:
        """Whether the column varies, but only as the leader does."""
        pair = {"a": values.strings(self.sample[leader]), "b": values.strings(self.sample[column])}
        both = pl.DataFrame(pair).drop_nulls()
        leaders = both["a"].n_unique()
        varies = both["b"].n_unique() > 1 and both.height - leaders >= repeats
        return varies and both.n_unique() == leaders

    def _time_by_word(self) -> None:
        for column in self.free:
            words = set(column_names.words(column))
            timely = words & column_names.TIME_WORDS and not words & column_names.NEVER_WORDS
            if timely and not self._is_empty(column) and holds_times(self.sample[column]):
                return self._give("time", column)
        return None

    def _text(self) -> None:
        if "text" not in self.found:
            named = self._named("text", holds_words) or [c for c in self.free if c == "text"]
            self._choose("text", [c for c in named if is_prose(self.sample[c])] or named)
        if "text" in self.found:
            return None
        items = self.found.get("item") or self.found.get("item_name")
        remarks = self._named("remark", holds_words)
        # An item's own description is the same in each of its reviews.
        remarks = [c for c in remarks if not (items and self._follows(c, items[0], repeats=20))]
        if remarks:
            return self._give("text", remarks[0])
        unknown = [
            c for c in self.free if not column_names.is_familiar(c) and not self.roles.export
        ]
        prose = [c for c in unknown if column_names.NEVER_WORDS.isdisjoint(column_names.words(c))]
        self._choose("text", [c for c in prose if is_prose(self.sample[c])])
        if self.found.get("text"):
            self.roles.notes.append(
                f"{quoted(list(self.found['text']))} holds sentences, so it is taken for the text."
            )
        return None

    def _loose_names(self) -> None:
        """The names "Author", "Title" and "Name" mean different things in different company."""
        found = self.found
        about_books = not column_names.BOOK_KEYS.isdisjoint(
            map(column_names.key, self.sample.columns)
        )
        self._first("maker" if about_books else "user", "author")
        self._first("headline", fits=holds_words)
        for column in self._named("title", holds_words)[:1]:
            if self._names_the_item(column):
                self._first("item_name", "title")
            else:
                self._first("headline", "title")
        for column in self._named("name", holds_words)[:1]:
            has_item = "item" in found or "item_name" in found
            has_facts = any(found.get(role) for role in (*CATEGORY_FACTS, *NUMBER_FACTS))
            of_item = "item" in found and (
                self._follows(column, found["item"][0]) or "rating" not in found
            )
            if of_item or (not has_item and ("user" in found or has_facts)):
                self._first("item_name", "name")
            else:
                self._first("user", "name")

    def _names_the_item(self, title: str) -> bool:
        found = self.found
        if not (found.get("text") or self._named("pro")) or "headline" in found:
            return True
        if "item_name" in found or "item" in found:
            return "item" in found and self._follows(title, found["item"][0], repeats=3)
        titles = values.strings(self.sample[title])
        titles = titles.filter(~titles.str.contains(column_names.RESTATED_RATING))
        return variety(titles) < 0.7 or any(found.get(role) for role in (*CATEGORY_FACTS, "year"))

    def _aspects(self) -> None:
        rating = self.found.get("rating")
        scored = rating and "score" in column_names.key(rating[0])
        for column in self.free:
            subject = column_names.rating_subject(column)
            known = subject in column_names.ASPECTS
            # Beside a "rating", a "score" is more often a machine's than a reviewer's.
            kindred = subject and rating and (scored or "score" not in column_names.key(column))
            name = subject if subject and known else column
            if not (known or kindred) or name in self.found or self._is_empty(column):
                continue
            cells = self.sample[column]
            if cells.dtype == pl.Boolean or not holds_ratings(cells, 0.5 if known else 0.9):
                continue
            restates = not known and rating and self._follows(column, rating[0], repeats=20)
            if not restates and not self._is_item_average(column):
                self._give(name, column)
                self.roles.aspects.append(name)
