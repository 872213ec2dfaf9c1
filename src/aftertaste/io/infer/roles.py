"""Which column plays which role, judged from names and from the first rows."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import polars as pl

from aftertaste._core.wording import quoted
from aftertaste.data.schema import CATEGORY_FACTS, FACTS, NUMBER_FACTS
from aftertaste.io import column_names
from aftertaste.io.clean import values
from aftertaste.io.infer.column_types import (
    as_ratings,
    follows,
    holds_dates,
    holds_marks,
    holds_ratings,
    holds_text,
    holds_times,
    holds_verdicts,
    holds_words,
    present,
    run_length,
    variety,
    words_of,
)
from aftertaste.io.infer.known_exports import EXPORTS, Export
from aftertaste.io.infer.text_columns import is_description, named_texts, unnamed_texts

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
        # The rating is chosen once the item is known, since values that follow it are facts.
        candidates = [] if "rating" in self.found else self._rating_candidates()
        self.free = [column for column in self.free if column not in candidates]
        self._first("user")
        if "item" not in self.found and not self._first("item") and "item" in self.free:
            self._give("item", "item")
        for role in FACTS:
            self._first(role)
        if not self._first("time", fits=holds_times):
            self._time_by_word()
        self._text()
        self._loose_names(candidates)
        self._item_by_ending()
        self.free = [c for c in self.sample.columns if c in self.free or c in candidates]
        if "rating" not in self.found:
            self._rating(candidates)
        self._by_values()
        self._aspects()
        headline = self.found.pop("headline", ())
        if not text_given:
            sides = (c for kind in ("pro", "con") for c in self._named(kind, holds_text)[:1])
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

    def _choose_rating(self, columns: list[str]) -> None:
        """Take the only real candidate: empty columns and copies do not compete."""
        distinct: dict[str, pl.Series] = {}
        for column in [c for c in columns if not self._is_empty(c)] or columns[:1]:
            ratings = as_ratings(self.sample[column])
            if not any(map(ratings.equals, distinct.values())):
                distinct[column] = ratings
        if len(distinct) > 1:
            self.roles.ambiguous["rating"], self.found["rating"] = list(distinct), ()
        elif distinct:
            self._give("rating", *distinct)

    def _rating_candidates(self) -> list[str]:
        subjects = {column: column_names.rating_subject(column) for column in self.free}
        rated = [c for c, s in subjects.items() if s is not None and s not in column_names.ASPECTS]
        # English "Note" is a remark, and French "Note" a mark.
        rated = [c for c in rated if self.sample[c].count() or column_names.key(c) != "note"]
        return [c for c in rated if holds_ratings(self.sample[c], 0.9 if subjects[c] else 0.5)]

    def _rating(self, candidates: list[str]) -> None:
        rated = [c for c in candidates if not self._is_fact(c)]
        if not any(not self._is_empty(c) for c in rated):
            rated += [c for c in candidates if c not in rated and not self._is_surely_fact(c)]
        plain = [c for c in rated if column_names.rating_subject(c) == ""]
        own = [c for c in plain if not column_names.OWN_WORDS.isdisjoint(column_names.words(c))]
        self._choose_rating(own or plain or rated)
        if "rating" not in self.found:
            self._choose_rating(self._stand_ins(candidates)[:1])

    def _stand_ins(self, passed_over: list[str]) -> list[str]:
        """What serves as the rating where no column is plainly one, best first."""
        aspects = sum(column_names.rating_subject(c) in column_names.ASPECTS for c in self.free)
        return [
            *(c for c in self.free if c == "rating" and c not in passed_over),
            *(c for c in self.free if column_names.key(c) == "total" and aspects > 1),
            *(c for c in self._named("verdict", holds_verdicts) if not self._is_empty(c)),
            *(c for c in self._named("verdict", holds_marks) if column_names.key(c) == "label"),
        ]

    def _is_empty(self, column: str) -> bool:
        return not len(present(self.sample[column]))

    @property
    def _item(self) -> str | None:
        return next(iter(self.found.get("item") or self.found.get("item_name") or ()), None)

    def _is_fact(self, column: str) -> bool:
        """Whether it is constant within each item, as a hotel's class or a site's average is."""
        if self._item is None:
            cells = self.sample[column].drop_nulls()
            return len(cells) >= 20 and cells.n_unique() == 1
        return self._follows(column, self._item, repeats=10)

    def _is_surely_fact(self, column: str) -> bool:
        """More is needed to pass over the only rating: one person may repeat their own."""
        if self._item is None or not self._follows(column, self._item, repeats=20):
            return False
        ratings = as_ratings(self.sample[column])
        average, crowded = (ratings % 0.25 != 0).any(), variety(self.sample[self._item]) <= 0.2
        if column == "rating":
            return bool(average and crowded and self.found.get("text"))
        return bool(average or (crowded and ratings.n_unique() > 1))

    def _follows(self, column: str, leader: str, repeats: int = 1) -> bool:
        return follows(self.sample[column], self.sample[leader], repeats)

    def _time_by_word(self) -> None:
        for column in self.free:
            words = set(column_names.words(column))
            timely = words & column_names.TIME_WORDS and not words & column_names.NEVER_WORDS
            if timely and not self._is_empty(column) and holds_times(self.sample[column]):
                return self._give("time", column)
        return None

    def _text(self) -> None:
        if "text" in self.found:
            return
        named = self._named("text") + self._named("remark")
        texts = named_texts(self.sample, named, self.free, self._item)
        texts = texts or [column for column in self.free if column == "text"]
        if not (texts or self.roles.export or self._named("pro", holds_text)) and (
            texts := unnamed_texts(self.sample, self.free, self._item)
        ):
            self.roles.notes.append(f"The text is taken from {quoted(texts)}, for its sentences.")
        self._give("text", *texts)

    def _by_values(self) -> None:
        """Beside a text whose name is unknown, as in another language, values give the rest."""
        texts = self.found.get("text")
        if not texts or any(column_names.is_familiar(c) and c.isascii() for c in texts):
            return
        unknown = [c for c in self.free if not column_names.is_familiar(c)]
        unknown = [c for c in unknown if column_names.NEVER_WORDS.isdisjoint(column_names.words(c))]
        dates = [c for c in unknown if holds_dates(self.sample[c])]
        if "time" not in self.found and dates:
            self._give("time", dates[0])
        if "rating" not in self.found:
            marks = [c for c in unknown if holds_marks(self.sample[c])]
            if len(marks := [c for c in marks if not self._is_fact(c)]) == 1:
                self._give("rating", marks[0])
                self.roles.notes.append(f"{marks[0]!r} is taken for the rating, by its values.")

    def _item_by_ending(self) -> None:
        """Take "urlDrugName" for a name, or the only id like "show_id" whose values repeat."""
        endings = {c: column_names.words(c)[-2:] for c in self.free}
        for column, ending in endings.items():
            if ending[1:] == ("name",) and column_names.is_a("item_name", " ".join(ending)):
                self._give("item_name", *self.found.get("item_name", (column,)))
        users = self.found.get("user", ())
        ids = [
            column
            for column, ending in endings.items()
            if ending[1:] == ("id",)
            and ending[0] not in column_names.NO_ITEM_WORDS
            and not column_names.is_familiar(" ".join(ending))
            and 0 < variety(self.sample[column]) < 0.9
            and not any(self._follows(column, user) for user in users)
        ]
        if len(ids) == 1 and not (self._item or "item" in self.found or self.roles.export):
            self._give("item", ids[0])

    def _loose_names(self, ratings: list[str]) -> None:
        """The names "Author", "Title" and "Name" take their roles from the other columns."""
        found = self.found
        about_books = not column_names.BOOK_KEYS.isdisjoint(
            map(column_names.key, self.sample.columns)
        )
        self._first("maker" if about_books else "user", "author")
        rated = bool(ratings or found.get("rating"))
        self._first("headline", fits=holds_words)
        for column in self._named("title", holds_words)[:1]:
            if self._names_the_item(column, rated):
                self._first("item_name", "title")
            else:
                self._first("headline", "title")
        for column in self._named("name", holds_words)[:1]:
            has_item = "item" in found or "item_name" in found
            has_facts = any(found.get(role) for role in (*CATEGORY_FACTS, *NUMBER_FACTS))
            of_item = found.get("item") and (self._follows(column, found["item"][0]) or not rated)
            lone = not has_item and (
                "user" in found or has_facts or self._heads_runs(column, ratings)
            )
            if of_item or lone:
                self._first("item_name", "name")
            else:
                self._first("user", "name")

    def _heads_runs(self, name: str, ratings: list[str]) -> bool:
        """A scraper saves one item's reviews after another's, each with the item's facts."""
        length = run_length(self.sample[name])
        others = (column for column in (*self.free, *ratings) if column != name)
        return length >= 10 or (length >= 3 and any(self._follows(c, name, 10) for c in others))

    def _names_the_item(self, title: str, rated: bool) -> bool:
        found, titles = self.found, values.strings(self.sample[title]).drop_nulls()
        if found.get("item") and self._follows(title, found["item"][0], repeats=3):
            return True
        restated = titles.str.contains(column_names.RESTATED_RATING)
        verdicts = (restated | titles.str.contains(column_names.VERDICT)).sum()
        if rated and verdicts > max(0.3 * len(titles), 2) and run_length(titles) < 3:
            return False
        texts = found.get("text") or self._named("pro")
        described = not rated and all(map(is_description, texts))
        if not texts or described or "headline" in found:
            return True
        facts = any(found.get(role) for role in (*CATEGORY_FACTS, "year"))
        return not self._item and (facts or variety(titles.filter(~restated)) < 0.7)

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
            if 0 in words_of(cells).values() or not holds_ratings(cells, 0.5 if known else 0.9):
                continue
            restates = not known and rating and self._follows(column, rating[0], repeats=20)
            # Where the rating is constant within items too, their rows are mere repeats.
            is_fact = self._is_fact(column) and not (rating and self._is_fact(rating[0]))
            if not restates and not is_fact:
                self._give(name, column)
                self.roles.aspects.append(name)
