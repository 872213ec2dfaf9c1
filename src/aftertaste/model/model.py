"""The trained model that users hold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import polars as pl

from aftertaste._core.caller import option
from aftertaste._core.files import PathLike
from aftertaste._core.forks import check_not_forked
from aftertaste._core.progress import log
from aftertaste.errors import OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.io import ReadOptions, Source, clean_rows
from aftertaste.learners.conformal import LEVEL, check_level
from aftertaste.model.explain import Explanation, explain_row
from aftertaste.model.predict_io import BatchPredictor, Rows
from aftertaste.model.state import ModelState
from aftertaste.model.storage import save_state
from aftertaste.parallel import limit_threads, use_threads
from aftertaste.recommend.catalog import Filters, Range, Wanted
from aftertaste.recommend.flavour.item_description import ItemDescription, describe_item
from aftertaste.recommend.flavour.search import Words, joined
from aftertaste.recommend.flavour.taste import Taste, describe_taste
from aftertaste.recommend.inputs import Candidates, Ratings, read_candidates
from aftertaste.recommend.lookup import Id, find_item, search_items, with_item_id
from aftertaste.recommend.person import Person, nobody
from aftertaste.recommend.queries import (
    DEFAULT_LENGTH,
    RecommendQuery,
    check_length,
)
from aftertaste.recommend.recommender import RankBy
from aftertaste.recommend.steering import Steering


@dataclass(frozen=True, eq=False, repr=False)
class Model(ModelState, tag="model"):
    """A trained model, from `train` or `load`.

    The examples of its methods use a `model` like this one.

    Attributes
    ----------
    name : str
        The learner, as `train` names it.
    settings : dict
        The learner's options that were given, and those that validation chose.
    rows : int
        How many reviews it learned from.
    schema : Schema
        The columns and scales that it learned from.
    evaluation : Evaluation or None
        How it did on held-out rows. Only a model fresh from `train` or `update` has this.

    Examples
    --------
    >>> import aftertaste as at
    >>> model = at.train(at.generate(300), holdout=0)
    >>> model.name, model.rows, model.can_recommend
    ('blend', 300, True)
    """

    def __repr__(self) -> str:
        return f"<aftertaste.Model {self.name}: {self.rows:,} reviews, {', '.join(self.evidence)}>"

    @property
    def evidence(self) -> list[str]:
        """The mixes of evidence that it can answer from."""
        return [kind.label for kind in self.predictor.router.kinds]

    def predict(
        self,
        rows: Rows,
        *,
        level: float = LEVEL,
        probabilities: bool = False,
        aspect_scores: bool = False,
        ratings: "Ratings | None" = None,
        threads: int | None = None,
        cluster: Any = None,
        **reading: Unpack[ReadOptions],
    ) -> pl.DataFrame:
        """Predict each row's rating, with an interval.

        Parameters
        ----------
        rows : str, dict, list of either, frame or pathlib.Path
            A plain string is always a text, never a file's name.
        level : float
            How often the interval should hold the rating.
        probabilities : bool
            Add a column `p_<class>` for each rating class.
        aspect_scores : bool
            Add a column `predicted_<aspect>` for each aspect, from the text alone.
        ratings : path, frame, {item: rating} or list of dicts, optional
            The ratings of someone whom the model has not met. Every row is then taken as theirs.
        threads, cluster, **reading
            As for `train`.

        Returns
        -------
        polars.DataFrame
            The rows, in order, with `prediction`, `low`, `high` and `evidence`.

        Examples
        --------
        >>> model.predict(["Thin and skunky.", "Not bad at all."]).columns
        ['text', 'prediction', 'low', 'high', 'evidence']
        """
        with use_threads(threads):
            batches = list(
                self.predict_batches(
                    rows, level, probabilities, aspect_scores, cluster, ratings, **reading
                )
            )
        return batches[0] if len(batches) == 1 else pl.concat(batches, how="diagonal_relaxed")

    def predict_batches(
        self,
        rows: Rows,
        level: float = LEVEL,
        probabilities: bool = False,
        aspect_scores: bool = False,
        cluster: Any = None,
        ratings: "Ratings | None" = None,
        **reading: Unpack[ReadOptions],
    ) -> Iterator[pl.DataFrame]:
        """`predict`, a piece at a time, in memory that does not grow with the file.

        Parameters
        ----------
        rows, level, probabilities, aspect_scores, cluster, ratings, **reading
            As for `predict`.

        Returns
        -------
        iterator of polars.DataFrame

        Examples
        --------
        >>> sum(map(len, model.predict_batches(["Lovely.", "Flat."])))
        2
        """
        check_level(level)
        scorer = BatchPredictor(
            self._predictor_for(ratings), self.schema, level, probabilities, aspect_scores
        )
        return scorer.batches(rows, reading, cluster)

    def explain(
        self,
        text: str | Mapping[str, object] | None = None,
        *,
        level: float = LEVEL,
        ratings: "Ratings | None" = None,
        **values: object,
    ) -> Explanation:
        """Split one prediction into the contributions of its words and other columns.

        Parameters
        ----------
        text : str or dict, optional
            The review's text, or all of its values by column.
        level, ratings
            As for `predict`.
        **values
            More values by column, such as `user` and `item`. The item may be an id or a name.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> [word.text for word in model.explain("Lovely, but thin", user="u1").words]
        ['Lovely', ',', 'but', 'thin']
        """
        check_level(level)
        given = dict(text) if isinstance(text, Mapping) else {"text": text}
        clean = clean_rows([given | values], self.schema)
        clean = with_item_id(self._catalog, clean)
        cleaned_text = (clean["text"][0] if "text" in clean.columns else None) or ""
        row = Dataset.of(clean, self.schema, spans=True)
        return explain_row(self._predictor_for(ratings), row, cleaned_text, level)

    def update(
        self, rows: Source, *, threads: int | None = None, **reading: Unpack[ReadOptions]
    ) -> "Model":
        """A copy that has learned from these reviews too. The earlier ones are not needed.

        Parameters
        ----------
        rows : path, glob, folder, list of those, frame or Reviews
            Any that the model has learned already are left out.
        threads, **reading
            As for `train`.

        Returns
        -------
        Model
            Its `evaluation` says how this model did on the new rows.

        Examples
        --------
        >>> model.update([{"user": "zoe", "item": "b1", "rating": 5}]).rows - model.rows
        1
        """
        from aftertaste.model.update import updated

        check_not_forked()
        with limit_threads(threads):
            return updated(self, rows, reading)

    @property
    def can_recommend(self) -> bool:
        return self.recommender is not None

    def recommend(
        self,
        user: Id | None = None,
        n: int | None = None,
        *,
        ratings: "Ratings | None" = None,
        candidates: "Candidates | None" = None,
        find: Words = None,
        like: Id | None = None,
        more: Words = None,
        less: Words = None,
        aspect: str | None = None,
        style: Wanted = None,
        maker: Wanted = None,
        abv: Range | None = None,
        rank_by: RankBy | None = None,
        reading: ReadOptions | None = None,
        scale: tuple[float, float] | None = None,
    ) -> pl.DataFrame:
        """The best items that a person has not rated.

        Parameters
        ----------
        user : str or int, optional
            A user of the model. With no `ratings` either, the list is for anyone.
        n : int, optional
            The length of the list. By default 10, or all of a menu.
        ratings : path, frame, {item: rating} or list of dicts, optional
            The ratings of someone whom the model has not met.
        candidates : path, frame or list, optional
            A menu to rank, in place of the model's items: plain lines, or a table.
        find : str, optional
            Flavours, as in "smoky, chocolate, not too sweet".
        like : str or int, optional
            The id or name of an item to stay close to.
        more, less : str or list of str, optional
            Flavours to have more or less of than `like` has, or without it, than is usual.
        aspect : str, optional
            Rank by this aspect rather than the overall rating.
        style, maker : str or list of str, optional
            Keep the items that have all the words of any one of these.
        abv : (low, high), optional
            Keep this range of strength. Either end may be None.
        rank_by : {"pick", "rating"}, optional
            "pick", the default with no aspect and no menu, also weighs what they are likely to try.
        reading : ReadOptions, optional
            How to read the ratings, or else the menu.
        scale : (low, high), optional
            The scale of `ratings`.

        Returns
        -------
        polars.DataFrame
            Each item and its facts, with `prediction`, `reason` and `flag`. A menu's rows also
            have `asked`, `confidence` and `your_rating`.

        Examples
        --------
        >>> len(model.recommend("u1", 3))
        3
        """
        lists, length = self._lists(), DEFAULT_LENGTH if n is None else n
        steering = Steering.of(lists.recommender, self.flavours, like, joined(find, more), less)
        query = RecommendQuery(length, Filters(style, maker, abv), aspect, rank_by, steering)
        options: ReadOptions = {**(reading or {}), "scale": scale} if scale else reading or {}
        person = Person.of(lists.recommender, user, ratings, options)
        if ratings is None and not person.is_known and not (steering and user is None):
            log.info(
                f"{nobody(user)}, so this list is for anyone. "
                f"Give {option('user')} or {option('ratings')}."
            )
        if candidates is None:
            return lists.for_person(person, None, query)
        menu = read_candidates(candidates, self._catalog, options if ratings is None else {})
        return lists.for_person(person, menu, query)[:n]

    def recommend_all(
        self,
        n: int = 10,
        *,
        aspect: str | None = None,
        style: Wanted = None,
        maker: Wanted = None,
        abv: Range | None = None,
        rank_by: RankBy | None = None,
    ) -> Iterator[pl.DataFrame]:
        """Every user's list.

        Parameters
        ----------
        n, aspect, style, maker, abv, rank_by
            As for `recommend`.

        Returns
        -------
        iterator of polars.DataFrame
            A few thousand users to a frame.

        Examples
        --------
        >>> next(model.recommend_all(2)).columns[:3]
        ['user', 'rank', 'item']
        """
        return self._lists().for_everyone(
            RecommendQuery(n, Filters(style, maker, abv), aspect, rank_by)
        )

    def similar(
        self,
        item: Id,
        n: int = 10,
        *,
        style: Wanted = None,
        maker: Wanted = None,
        abv: Range | None = None,
    ) -> pl.DataFrame:
        """The items most like one, in who rates them, in style and in maker.

        Parameters
        ----------
        item : str or int
            An id or a name. An unknown one is an `InputError` that suggests others.
        n, style, maker, abv
            As for `recommend`.

        Returns
        -------
        polars.DataFrame
            Each item and its facts, with `similarity`, `prediction` and `flag`.

        Examples
        --------
        >>> len(model.similar("b1", 3))
        3
        """
        return self._lists().similar(item, n, Filters(style, maker, abv))

    def neighbors(self, user: Id, n: int = 10) -> pl.DataFrame:
        """The users whose ratings agree most with this one's.

        Parameters
        ----------
        user : str or int
        n : int
            The most to return.

        Returns
        -------
        polars.DataFrame

        Examples
        --------
        >>> model.neighbors("u1").columns
        ['user', 'similarity', 'shared']
        """
        return self._lists().neighbors(user, n)

    def find_items(self, query: str = "", n: int = 10) -> pl.DataFrame:
        """The item that a query names, then the most rated that hold all its words.

        If there are none, those with a like name.

        Parameters
        ----------
        query : str
        n : int
            The most to return.

        Returns
        -------
        polars.DataFrame
            Each item and its facts, with its number of `ratings`, a `label` that tells it from its
            namesakes, and the `confidence` that it is the one named.

        Examples
        --------
        >>> model.find_items("b1", 1)["item"][0]
        'b1'
        """
        check_length(n)
        return search_items(self._lists().recommender.catalog, str(query), n)

    def match_ratings(
        self, ratings: "Ratings | None" = None, *, reading: ReadOptions | None = None
    ) -> pl.DataFrame:
        """Which of the model's items a person's ratings were taken to be of.

        Parameters
        ----------
        ratings : path, frame, {item: rating} or list of dicts, optional
            A model of one person's ratings needs none, and lists its own.
        reading : ReadOptions, optional
            How to read them.

        Returns
        -------
        polars.DataFrame
            A row for each item: `asked`, the `item` and its facts, the `rating` on the model's
            scale, `confidence` and `flag`. An item that the model lacks has no `item`.

        Examples
        --------
        >>> model.match_ratings({"b1": 5, "Harrow Lane Porter": 2})["item"].to_list()
        ['b1', None]
        """
        return self._someone(None, ratings, reading).matches()

    def describe(
        self,
        item: Id | None = None,
        *,
        user: Id | None = None,
        ratings: "Ratings | None" = None,
        reading: ReadOptions | None = None,
    ) -> ItemDescription | Taste:
        """What an item tastes like, or what a person likes.

        Parameters
        ----------
        item : str or int, optional
            An id or a name.
        user, ratings, reading
            The person, as for `recommend`. A model of one person's ratings needs none.

        Returns
        -------
        ItemDescription or Taste

        Examples
        --------
        >>> model.describe("b1").standings[0].name
        'rating'
        >>> model.describe(user="u1").ratings > 0
        True
        """
        if item is None:
            return describe_taste(self._someone(user, ratings, reading), self.flavours)
        if user is not None or ratings is not None:
            raise OptionError("Describe either an item or a person, not both.")
        recommender = self._lists().recommender
        return describe_item(recommender, self.flavours, find_item(recommender.catalog, item))

    def without_histories(self) -> "Model":
        """A copy to pass on, which holds no user's id, taste or ratings.

        Returns
        -------
        Model

        Examples
        --------
        >>> model.without_histories().predict({"user": "u1"})["evidence"][0]
        'none (new user)'
        """
        return self._anonymized()

    def save(self, path: PathLike) -> None:
        """Write the model as one file. A failed save leaves any earlier file whole.

        Parameters
        ----------
        path : str or path

        Examples
        --------
        >>> model.save("beer.model")
        """
        save_state(self, path)
