"""The lists that a model hands out, as tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import get_args

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.progress import log, track
from aftertaste._core.wording import quoted
from aftertaste.data.schema import Schema
from aftertaste.errors import InputError, OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Labels
from aftertaste.io import ReadOptions, clean_rows
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings
from aftertaste.recommend.catalog import Filters
from aftertaste.recommend.inputs import (
    Candidates,
    MatchedItems,
    Ratings,
    read_candidates,
    read_ratings,
)
from aftertaste.recommend.reasons import item_similarity, reasons
from aftertaste.recommend.recommender import RankBy, Recommender, UserProfile, top_k

Id = str | int

MAX_LENGTH = 10_000
_ROWS_A_FRAME = 20_000


@dataclass(frozen=True)
class RecommendQuery:
    """What kind of list is asked for."""

    n: int
    filters: Filters
    aspect: str | None
    rank_by: RankBy | None

    def __post_init__(self) -> None:
        check_length(self.n)
        if self.rank_by not in (None, *get_args(RankBy)):
            raise OptionError(f"rank_by is pick or rating, not {self.rank_by!r}.")

    @property
    def order(self) -> RankBy:
        """Whoever asks for the best aroma means just that."""
        return self.rank_by or ("rating" if self.aspect else "pick")


def check_length(n: int) -> None:
    if not isinstance(n, Integral) or not 1 <= n <= MAX_LENGTH:
        raise OptionError(f"n must be a whole number from 1 to {MAX_LENGTH:,}, not {n!r}.")


@dataclass(frozen=True)
class RecommendationService:
    recommender: Recommender
    predictor: CalibratedModel

    def for_person(
        self,
        user: Id | None,
        ratings: "Ratings | None",
        candidates: "Candidates | None",
        wish: RecommendQuery,
        reading: ReadOptions,
    ) -> pl.DataFrame:
        self._check_aspect(wish.aspect)
        recommender, catalogue = self.recommender, self.recommender.catalogue
        if ratings is None:
            person = recommender.member(self._find_user(user))
            name_of = self._namer(person, None)
            if person.user < 0:
                whom = (
                    "No user was named"
                    if user is None
                    else f"There is no user {quoted([str(user)])}"
                )
                log.info(f"{whom}, so this list is for anyone. Give --user or --ratings.")
        elif user is not None:
            raise OptionError("Give either a user of the model or someone's ratings, not both.")
        else:
            own, values = read_ratings(ratings, catalogue, recommender.factors.mean, reading)
            person = recommender.newcomer(own.features, own.places, values)
            name_of = self._namer(person, own)
        if candidates is None:
            table = self._from_catalogue(person, name_of, wish)
        else:
            menu = read_candidates(candidates, catalogue, reading if ratings is None else {})
            table = self._from_menu(person, name_of, menu, wish)
        if not table.height:
            log.info(self._why_empty(wish, has_menu=candidates is not None))
        return table

    def for_everyone(self, wish: RecommendQuery) -> Iterator[pl.DataFrame]:
        self._check_aspect(wish.aspect)
        recommender, users = self.recommender, self.recommender.histories.users
        if not len(users):
            raise InputError("This model holds no users. Give someone's --ratings instead.")
        allowed = wish.filters.passed_by(recommender.catalogue.features)
        step = max(_ROWS_A_FRAME // wish.n, 1)

        def frame(start: int) -> pl.DataFrame:
            chosen, texts = [], []
            for person in map(recommender.member, range(start, min(start + step, len(users)))):
                places = recommender.best(person, wish.n, allowed, wish.order, wish.aspect)
                shelf = recommender.shelf.take(places)
                texts += reasons(recommender, person, places, shelf, self._namer(person, None))
                chosen.append(places)
            owners = np.repeat(np.arange(len(chosen)) + start, [len(each) for each in chosen])
            places = np.concatenate(chosen)
            predictions = self._predict(recommender.catalogue.take(places), owners, wish.aspect)
            table = recommender.catalogue.rows(places).with_columns(
                prediction=predictions, reason=pl.Series(texts, dtype=pl.String)
            )
            if wish.order == "rating":
                table = table[np.lexsort((-predictions, owners))]
            ranks = np.arange(len(owners)) - np.searchsorted(owners, owners) + 1
            names = pl.Series(Labels(users.names, owners).values(), dtype=pl.String)
            return pl.DataFrame({"user": names, "rank": ranks}).hstack(table)

        starts = range(0, len(users), step)
        return map(frame, track(starts, "Recommending", len(starts)))

    def similar(self, item: Id, n: int, filters: Filters) -> pl.DataFrame:
        check_length(n)
        recommender, catalogue = self.recommender, self.recommender.catalogue
        own, allowed = self._find_item(item), filters.passed_by(catalogue.features)
        if is_known := len(own):
            shelf = recommender.shelf
            alike = item_similarity(recommender, own, shelf.take(own), None, shelf)[:, 0]
            allowed[own] = False
            places = top_k(np.where(allowed, alike, -np.inf), n)
            similarity = alike[places]
        else:
            log.info(f"The model has no item {quoted([str(item)])}, so this list is for anyone.")
            places = recommender.best(recommender.member(-1), n, allowed, "pick")
            similarity = np.full(len(places), np.nan)
        return catalogue.rows(places).hstack(
            [
                pl.Series("similarity", similarity.astype(np.float64), nan_to_null=True),
                pl.Series("prediction", self._predict(catalogue.take(places), -1, None)),
                pl.Series("flag", [None if is_known else "new item"] * len(places), pl.String),
            ]
        )

    def neighbors(self, user: Id, n: int) -> pl.DataFrame:
        check_length(n)
        histories, place = self.recommender.histories, self._find_user(user)
        if place < 0:
            raise InputError(f"The model has no user {quoted([str(user)])} to find neighbours for.")
        if not len(histories.of_user(place)[0]):
            raise InputError(f"The user {quoted([str(user)])} has rated no item that has an id.")
        return self.recommender.neighbors.nearest(histories.users.names[place], n)

    def find(self, query: str, n: int) -> pl.DataFrame:
        check_length(n)
        catalogue = self.recommender.catalogue
        places = catalogue.search(str(query), n)
        return catalogue.rows(places).hstack([pl.Series("ratings", catalogue.counts[places])])

    def _from_catalogue(
        self, person: UserProfile, name_of: Callable[[int], str], wish: RecommendQuery
    ) -> pl.DataFrame:
        recommender = self.recommender
        allowed = wish.filters.passed_by(recommender.catalogue.features)
        places = recommender.best(person, wish.n, allowed, wish.order, wish.aspect)
        shelf = recommender.shelf.take(places)
        predictions = self._predict_for(
            person, recommender.catalogue.take(places), shelf, wish.aspect
        )
        if wish.order == "rating":
            order = np.argsort(-predictions, kind="stable")
            places, shelf, predictions = places[order], shelf.take(order), predictions[order]
        texts = reasons(recommender, person, places, shelf, name_of)
        table = recommender.catalogue.rows(places)
        return _with_answers(table, predictions, texts, [_flags(person)] * len(places))

    def _from_menu(
        self,
        person: UserProfile,
        name_of: Callable[[int], str],
        menu: MatchedItems,
        wish: RecommendQuery,
    ) -> pl.DataFrame:
        recommender = self.recommender
        shelf = ItemEmbeddings.of(recommender.factors, menu.features)
        predictions = scores = self._predict_for(person, menu.features, shelf, wish.aspect)
        if wish.rank_by == "pick":
            chances = recommender.chances(person)
            chances = np.append(chances, chances.min())[menu.places]
            scores = chances * recommender.liking(person.taste.predict(shelf))
        table = menu.described()
        allowed = wish.filters.passed_by(Dataset.of(table, menu.features.schema))
        rows = top_k(np.where(allowed, scores, -np.inf), wish.n)
        places = menu.places[rows]
        texts = reasons(recommender, person, places, shelf.take(rows), name_of)
        tried = set(person.tried.tolist())
        flags = [
            _flags(person, "new item" if place < 0 else "already rated" if place in tried else None)
            for place in places.tolist()
        ]
        return _with_answers(table[rows], predictions[rows], texts, flags)

    def _predict_for(
        self, person: UserProfile, items: Dataset, shelf: ItemEmbeddings, aspect: str | None
    ) -> Floats:
        if person.user >= 0 or not len(person.tried):
            return self._predict(items, person.user, aspect)
        return self._finish(person.taste.predict(shelf).astype(np.float64), items, aspect)

    def _predict(self, items: Dataset, users: Ints | int, aspect: str | None) -> Floats:
        """What `Model.predict` gives for these users and items."""
        codes = np.broadcast_to(users, len(items))
        labels = {
            **items.label_columns,
            "user": Labels(self.recommender.histories.users.names, codes),
        }
        rows = replace(items, label_columns=labels)
        return self._finish(self.predictor.predict(rows).prediction, rows, aspect)

    def _finish(self, overall: Floats, rows: Dataset, aspect: str | None) -> Floats:
        if aspect is None:
            return overall.clip(self.predictor.scale.low, self.predictor.scale.high)
        scale = rows.schema.aspects[aspect]
        return self.recommender.aspects[aspect].apply(overall, rows).clip(scale.low, scale.high)

    def _find_user(self, user: Id | None) -> int:
        """Negative for a stranger. A model of one person's ratings needs no name."""
        users = self.recommender.histories.users
        if user is None:
            return 0 if len(users) == 1 else -1
        return int(users.find(clean_rows([{"user": user}], Schema())["user"])[0])

    def _find_item(self, item: Id) -> Ints:
        """One place, or none."""
        catalogue = self.recommender.catalogue
        places = read_candidates([item], catalogue, {}).places
        if (places >= 0).any() or not any(map(str.isalpha, str(item))):
            return places[places >= 0]
        places = catalogue.search(str(item), 1, whole_words=True)
        for row in catalogue.rows(places).select(pl.col(pl.String)).rows():
            log.info(f"Took {quoted([str(item)])} to mean {quoted([*filter(None, row)])}.")
        return places

    def _namer(self, person: UserProfile, own: MatchedItems | None) -> Callable[[int], str]:
        def name_of(position: int) -> str:
            place = int(person.tried[position])
            if own is None or place >= 0:
                return self.recommender.catalogue.titles[place]
            row = own.table.row(position, named=True)
            return str(row.get("item_name") or row.get("item") or row.get("maker"))

        return name_of

    def _check_aspect(self, aspect: str | None) -> None:
        if aspect is not None and aspect not in self.recommender.aspects:
            known = ", ".join(self.recommender.aspects) or "none"
            raise OptionError(
                f"There is no aspect {quoted([str(aspect)])}. The model has: {known}."
            )

    def _why_empty(self, wish: RecommendQuery, *, has_menu: bool) -> str:
        if wish.filters != Filters():
            return "Nothing is left to recommend within these filters."
        if has_menu:
            return "Nothing is left to recommend: there are no candidates."
        return (
            "Nothing is left to recommend: every item that the model knows has been rated. "
            "Give a menu or a wish list with --candidates."
        )


def _flags(person: UserProfile, of_item: str | None = None) -> str | None:
    is_stranger = person.user < 0 and not len(person.tried)
    return ", ".join(filter(None, ["new user" if is_stranger else None, of_item])) or None


def _with_answers(
    table: pl.DataFrame, predictions: Floats, texts: list[str], flags: list[str | None]
) -> pl.DataFrame:
    return table.hstack(
        [
            pl.Series("prediction", predictions),
            pl.Series("reason", texts, pl.String),
            pl.Series("flag", flags, pl.String),
        ]
    )
