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
from aftertaste.model.recommending.sharing import without_users
from aftertaste.model.storage import load_state, save_state
from aftertaste.parallel import use_threads
from aftertaste.recommend.catalog import Filters, Range, Wanted
from aftertaste.recommend.inputs import Candidates, Ratings
from aftertaste.recommend.queries import Id, RecommendationService, RecommendQuery
from aftertaste.recommend.recommender import RankBy, Recommender


@dataclass(frozen=True, eq=False, repr=False)
class Model(State, tag="model"):
    name: str
    """The learner, as `--model` names it."""
    settings: dict[str, Any]
    """The options that were given, and those that validation chose."""
    rows: int
    schema: Schema
    predictor: CalibratedModel
    fingerprints: Fingerprints
    recommender: Recommender | None = None
    evaluation: Evaluation | None = field(default=None, metadata={"saved": False})
    """How it did on held-out rows. Only a model fresh from `train` has this."""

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
        """The rows, in order, with `prediction`, `low`, `high` and `evidence`.

        `rows` is a text, a dict of column values, a list of either, a frame, or the `Path` of a
        file. `probabilities` adds a column `p_<class>` for each rating class, and
        `aspect_scores` a column `predicted_<aspect>` for each aspect, from the text alone.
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
        """As `predict`, a piece at a time, in memory that does not grow with the file."""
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
        """Split one prediction into contributions. Give a text, column values, or both."""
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
        """The best `n` items that a person has not rated, with `prediction`, `reason` and `flag`.

        The person is a `user` of the model, or anyone whose `ratings` are given: as a file, a
        frame, `{item: rating}` or a list of dicts. `candidates` ranks a menu in place of the
        model's items. `rank_by="pick"`, the default with no aspect and no menu, also weighs what
        the person is likely to try. `reading` says how to read the ratings, or else the menu.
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
        """Every user's list, with `user` and `rank`, a few thousand users to a frame."""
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
        """The items most like one, given by id or name, in their public, style and maker."""
        return self._lists().similar(item, n, Filters(style, maker, abv))

    def neighbors(self, user: Id, n: int = 10) -> pl.DataFrame:
        """The users whose ratings agree most with this one's."""
        return self._lists().neighbors(user, n)

    def find_items(self, query: str = "", n: int = 10) -> pl.DataFrame:
        """The most rated items whose id, name, maker and style hold every word of `query`."""
        return self._lists().find(query, n)

    def without_histories(self) -> "Model":
        """A model to pass on, which holds no user's id, taste or ratings."""
        predictor, recommender = without_users(self.predictor, self.recommender, self.schema)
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
        save_state(self, path)


def load(path: PathLike) -> Model:
    """Open a model that `Model.save` or `aftertaste train` wrote."""
    model: Model = load_state(path, Model)
    return model
