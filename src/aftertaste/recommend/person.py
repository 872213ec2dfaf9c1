"""Whom a list or a description is for: a user of the model, a newcomer with ratings, or anyone."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.progress import log
from aftertaste._core.wording import counted, quoted
from aftertaste.data.schema import Schema
from aftertaste.errors import OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index
from aftertaste.io import ReadOptions, clean_rows
from aftertaste.recommend.catalog import with_maker
from aftertaste.recommend.inputs import MatchedItems, Ratings, read_ratings
from aftertaste.recommend.lookup import Id
from aftertaste.recommend.matching import Matcher
from aftertaste.recommend.ranker import UserProfile
from aftertaste.recommend.recommender import Recommender


@dataclass(frozen=True)
class Person:
    recommender: Recommender
    profile: UserProfile
    own: MatchedItems | None = None
    """A newcomer's items, in the order of `profile.tried`."""

    @classmethod
    def of(
        cls,
        recommender: Recommender,
        user: Id | None,
        ratings: "Ratings | None",
        reading: ReadOptions,
    ) -> "Person":
        if ratings is None:
            return cls(recommender, recommender.known_user(find_user(recommender, user)))
        if user is not None:
            raise OptionError("Give either a user of the model or someone's ratings, not both.")
        own, values = read_ratings(ratings, recommender.catalog, recommender.factors.mean, reading)
        days = Dataset.of(own.table, own.features.schema).numbers("time")
        person = cls(
            recommender, recommender.new_user(own.features, own.indices, values, days), own
        )
        known, count = np.count_nonzero(own.indices >= 0), len(values)
        rest = "The others" if known else "They"
        others = f" {rest} count through their style and maker." if known < count else ""
        if not person.is_known:
            others = " Nor does it know their styles or makers, so its answer is not personal."
        log.info(f"The model knows {known:,} of your {counted(count, 'item')}.{others}")
        return person

    @property
    def is_known(self) -> bool:
        """Whether anything is known of their taste."""
        profile = self.profile
        columns = (profile.tried, *profile.tried_embeddings.codes.values())
        return profile.user >= 0 or any((codes >= 0).any() for codes in columns)

    @property
    def items(self) -> Dataset:
        """What they have tried."""
        return self.own.features if self.own else self.recommender.catalog.take(self.profile.tried)

    def may_have_had(self) -> Ints:
        """The catalog's items that they tried, with other vintages and doubtful matches."""
        likely = [at for match in (self.own.matches if self.own else ()) for at in match.plausible]
        tried = self.profile.tried
        return np.append(tried[tried >= 0], np.array(likely, np.intp))

    def name_of(self, position: int) -> str:
        """What to call the item at this position of their history."""
        index = int(self.profile.tried[position])
        if self.own is None or index >= 0:
            return self.recommender.catalog.full_title(index)
        row = self.own.table.row(position, named=True)
        maker = row.get("maker")
        return with_maker(str(row.get("item_name") or row.get("item") or maker), maker)

    def positions_of(self, menu: MatchedItems) -> Ints:
        """Where each line of a menu stands in their history, or -1, whether or not we know it."""
        tried = {index: at for at, index in enumerate(self.profile.tried.tolist()) if index >= 0}
        positions = np.array([tried.get(index, -1) for index in menu.indices.tolist()], np.intp)
        if self.own and len(lacking := np.flatnonzero(self.own.indices < 0)):
            table, (unplaced,) = self.own.table[lacking], np.nonzero(positions < 0)
            items = Dataset.of(table, self.own.features.schema)
            ids = Index([item or "" for item in items.labels("item").values()])
            found = Matcher(items, ids, np.ones(len(items), np.intp)).match(menu.table[unplaced])
            positions[unplaced] = np.append(lacking, -1)[found]
        return positions

    def ratings_at(self, positions: Ints) -> Floats:
        """NaN where the position is -1."""
        return np.append(self.profile.ratings.astype(np.float64), np.nan)[positions].round(4)

    def matches(self) -> pl.DataFrame:
        """Each of their items, with the model's item that it was taken for."""
        ratings = pl.Series("rating", self.ratings_at(np.arange(len(self.profile.tried))))
        if self.own is None:
            rows = self.recommender.catalog.rows(self.profile.tried)
            return rows.hstack([ratings.fill_nan(None)])
        own, catalog = self.own, self.recommender.catalog
        is_known = pl.Series(own.indices >= 0)
        ours = catalog.rows(own.indices)
        theirs = own.described().with_columns(item=pl.lit(None, pl.String))
        if "item_name" not in theirs and "item" in own.table:
            theirs = theirs.with_columns(item_name=own.table["item"])
        return theirs.with_columns(c.zip_with(is_known, theirs[c.name]) for c in ours).select(
            own.asked,
            pl.all(),
            ratings.fill_nan(None),
            own.confidences(),
            pl.Series("flag", [match.flag for match in own.matches], pl.String),
        )


def find_user(recommender: Recommender, user: Id | None) -> int:
    """Negative for an unknown user. A model of one person's ratings needs no name."""
    users = recommender.histories.users
    if user is None:
        return 0 if len(users) == 1 else -1
    return int(users.find(clean_rows([{"user": user}], Schema())["user"])[0])


def nobody(user: Id | None) -> str:
    """The start of a message about a user whom the model lacks."""
    return "No user was named" if user is None else f"There is no user {quoted([str(user)])}"
