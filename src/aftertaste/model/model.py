"""The trained model that users hold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import polars as pl

from aftertaste._core.files import PathLike
from aftertaste._core.serialization import State
from aftertaste.data.schema import Schema
from aftertaste.errors import InputError
from aftertaste.evaluation.results import Evaluation
from aftertaste.features.dataset import Dataset
from aftertaste.io import ReadOptions, clean_rows
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.conformal import LEVEL, check_level
from aftertaste.model.explain import Explanation, explain_row
from aftertaste.model.fingerprints import Fingerprints
from aftertaste.model.predict_io import Rows, Scorer
from aftertaste.model.storage import load_state, save_state
from aftertaste.parallel import use_threads
from aftertaste.recommend.catalog import Filters, Range, Wanted
from aftertaste.recommend.inputs import Candidates, Ratings
from aftertaste.recommend.queries import Id, RecommendationService, RecommendQuery
from aftertaste.recommend.recommender import RankBy, Recommender


@dataclass(frozen=True, eq=False, repr=False)
class Model(State, tag="model"):
    """A trained model, from `train` or `load`.

    The examples of its methods use a `model` like this one.

    Attributes
    ----------
    name : str
        The learner, as `--model` names it.
    settings : dict
        The learner's options that were given, and those that validation chose.
    rows : int
        How many reviews it learned from.
    schema : Schema
        The columns and scales that it learned from.
    evaluation : Evaluation or None
        How it did on held-out rows. Only a model fresh from `train` has this.

    Examples
    --------
    >>> import aftertaste as at
    >>> model = at.train(at.generate(300), holdout=0)
    >>> model.name, model.rows, model.can_recommend
    ('blend', 300, True)
    """

    name: str
    settings: dict[str, Any]
    rows: int
    schema: Schema
    predictor: CalibratedModel
    fingerprints: Fingerprints
    recommender: Recommender | None = None
    evaluation: Evaluation | None = field(default=None, metadata={"saved": False})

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
                self.predict_batches(rows, level, probabilities, aspect_scores, cluster, **reading)
            )
        return batches[0] if len(batches) == 1 else pl.concat(batches, how="diagonal_relaxed")

    def predict_batches(
        self,
        rows: Rows,
        level: float = LEVEL,
        probabilities: bool = False,
        aspect_scores: bool = False,
        cluster: Any = None,
        **reading: Unpack[ReadOptions],
    ) -> Iterator[pl.DataFrame]:
        """`predict`, a piece at a time, in memory that does not grow with the file.

        Parameters
        ----------
        rows, level, probabilities, aspect_scores, cluster, **reading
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
        scorer = Scorer(self.predictor, self.schema, level, probabilities, aspect_scores)
        return scorer.batches(rows, reading, cluster)

    def explain(
        self,
        text: str | Mapping[str, object] | None = None,
        *,
        level: float = LEVEL,
        **values: object,
    ) -> Explanation:
        """Split one prediction into the contributions of its words and other columns.

        Parameters
        ----------
        text : str or dict, optional
            The review's text, or all of its values by column.
        level : float
            As for `predict`.
        **values
            More values by column, such as `user` and `item`.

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
        cleaned_text = (clean["text"][0] if "text" in clean.columns else None) or ""
        row = Dataset.of(clean, self.schema, spans=True)
        return explain_row(self.predictor, row, cleaned_text, level)

    @property
    def can_recommend(self) -> bool:
        return self.recommender is not None

    def recommend(
        self,
        user: Id | None = None,
        n: int = 10,
        *,
        ratings: "Ratings | None" = None,
        candidates: "Candidates | None" = None,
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
        n : int
            The length of the list.
        ratings : path, frame, {item: rating} or list of dicts, optional
            The ratings of someone whom the model has not met.
        candidates : path, frame or list, optional
            A menu to rank, in place of the model's items.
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
            Each item and its facts, with `prediction`, `reason` and `flag`.

        Examples
        --------
        >>> len(model.recommend("u1", 3))
        3
        """
        wish = RecommendQuery(n, Filters(style, maker, abv), aspect, rank_by)
        options: ReadOptions = {**(reading or {}), "scale": scale} if scale else reading or {}
        return self._lists().for_person(user, ratings, candidates, wish, options)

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
            An id or a name.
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
        """The most rated items whose id, name, maker and style hold every word of a query.

        Parameters
        ----------
        query : str
        n : int
            The most to return.

        Returns
        -------
        polars.DataFrame
            Each item and its facts, with its number of `ratings`.

        Examples
        --------
        >>> model.find_items("b1", 1)["item"][0]
        'b1'
        """
        return self._lists().find(query, n)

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
        if self.schema.personal or len(self.predictor.known.labels.get("user", ())) == 1:
            raise InputError(
                "All these reviews are one person's, so what the model knows of items is that "
                "person's history. It cannot be left out."
            )
        predictor = self.predictor.without_users()
        recommender = self.recommender and self.recommender.without_users(predictor)
        no_rows = Fingerprints(self.fingerprints.hashes[:0].copy())
        return replace(self, predictor=predictor, recommender=recommender, fingerprints=no_rows)

    def _lists(self) -> RecommendationService:
        if self.recommender is None:
            raise InputError(
                f"This {self.name} model cannot recommend. That takes the default model, or "
                "--model factors, trained on reviews that say which item each is about (--item)."
            )
        return RecommendationService(self.recommender, self.predictor)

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


def load(path: PathLike) -> Model:
    """Open a model that `Model.save` or `aftertaste train` wrote. This never runs code.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Model

    Examples
    --------
    >>> import aftertaste as at
    >>> at.train(at.generate(100), "mean").save("mean.model")
    >>> at.load("mean.model").name
    'mean'
    """
    model: Model = load_state(path, Model)
    return model
