"""Factors, neighbours, forests and lists against myFM, Surprise, scikit-learn, implicit, EASE.

Errors are on a random tenth of the rows: the MSE, or one minus NDCG at 10 for lists. Comparisons
whose title says "generated" do not use the file, and show speed alone.
Peers: pip install myfm "setuptools<80" scikit-surprise implicit
"""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Comparison, Contender, Work

PAPER_ROWS = 900_000
CATALOG = 100_000
LISTS = 1000
SAME_AS_SURPRISE = {"similarity": "shared-cosine", "min_common": 1, "neighbors": 40}
PAPER = {"similarity": "cosine", "min_common": 10, "neighbors": 5, "chosen": "once"}
FOREST = {"trees": 100, "max_features": 2, "min_leaf": 1}


def cases(data: Path) -> list[Comparison]:
    def contender(name: str, prepare, *arguments: object, repeats: int = 3) -> Contender:
        return Contender(name, partial(prepare, data, *arguments), repeats)

    comparisons = [
        Comparison(
            "Factors, rank 10, 200 sweeps",
            [
                contender("aftertaste", _ours, "factors", {"rank": 10, "sweeps": 200}, repeats=2),
                contender("myFM: user, item", _myfm, False, repeats=1),
                contender("myFM: user, item, month", _myfm, True, repeats=1),
            ],
        ),
        Comparison(
            "User neighbours, cosine, fit and predict",
            [
                contender("aftertaste", _our_neighbors),
                contender("Surprise KNNWithMeans", _surprise, repeats=1),
            ],
        ),
        Comparison(
            "Agreement with Surprise (the error is the largest difference)",
            [contender("aftertaste", _agreement, repeats=1)],
        ),
        Comparison(
            f"The paper's neighbours for all users, {PAPER_ROWS:,} generated ratings",
            [contender("aftertaste", _paper_neighbors, repeats=2)],
        ),
        Comparison(
            f"Top 10 of {CATALOG:,} generated items, {LISTS:,} times (so seconds are ms each)",
            [contender(who, _top_ten, who, repeats=2) for who in ("known user", "new user")],
        ),
        Comparison(
            "Lists of 10: fit and rank",
            [
                contender("aftertaste", _our_lists, repeats=1),
                contender("most popular", _popular_lists, repeats=1),
                contender("dense EASE, penalty 200", _ease_lists, repeats=1),
                contender("implicit ALS, its defaults", _als_lists, [{}], repeats=1),
                contender(
                    "implicit ALS, best of 24 on the test rows", _als_lists, _als_grid(), repeats=1
                ),
            ],
        ),
        Comparison(
            "Fitting the ranking",
            [
                contender("aftertaste", _our_ranking),
                contender("dense EASE in SciPy, one penalty", _dense_ease, repeats=1),
            ],
        ),
    ]
    if "taste" in pl.read_parquet_schema(data):
        contenders = [
            contender("aftertaste", _our_forest),
            contender("scikit-learn", _sklearn_forest, repeats=1),
        ]
        title = f"Forest of 100 trees, training rows redrawn to {PAPER_ROWS:,}"
        comparisons.append(Comparison(title, contenders))
    return comparisons


def _split(data: Path, *columns: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    table = pl.scan_parquet(data).select(columns or pl.exclude("text")).drop_nulls("rating")
    table = table.collect().sample(fraction=1, shuffle=True, seed=0)
    return table[len(table) // 10 :], table[: len(table) // 10]


def _pairs(data: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One rating a pair, with users in one order, so that tied neighbours fall the same way."""
    training, test = (part.drop_nulls() for part in _split(data, "user", "item", "rating"))
    return training.unique(["user", "item"], keep="last", maintain_order=True).sort("user"), test


def _mse(predictions, test: pl.DataFrame) -> float:
    truth = test["rating"].to_numpy()
    return float(np.mean((np.clip(predictions, truth.min(), truth.max()) - truth) ** 2))


def _fit_and_predict(name: str, options: dict, training, test, aspects=()):
    from aftertaste.data.scale import Scale
    from aftertaste.data.schema import Schema
    from aftertaste.features.dataset import Dataset
    from aftertaste.learners.registry import make_learner

    schema = Schema(aspects=dict.fromkeys(aspects, Scale(0, 10)))
    fit = make_learner(name, options).fit(
        Dataset.of(training, schema), training["rating"].to_numpy()
    )
    return fit.predict(Dataset.of(test, schema))


def _ours(data: Path, name: str, options: dict) -> Work:
    training, test = _split(data)
    return lambda: _mse(_fit_and_predict(name, options, training, test), test)


def _myfm(data: Path, with_time: bool) -> Work:
    import myfm
    from sklearn.preprocessing import OneHotEncoder

    training, test = _split(data)
    columns = ["user", "item", *[pl.col("time").dt.strftime("%Y-%m")] * with_time]

    def work() -> float:
        encoder = OneHotEncoder(handle_unknown="ignore")
        matrix = encoder.fit_transform(training.select(columns).fill_null("").to_numpy())
        groups = [len(each) for each in encoder.categories_]
        model = myfm.MyFMRegressor(rank=10)
        model.fit(
            matrix,
            training["rating"].to_numpy(),
            n_iter=200,
            n_kept_samples=160,
            group_shapes=groups,
        )
        return _mse(
            model.predict(encoder.transform(test.select(columns).fill_null("").to_numpy())), test
        )

    return work


def _our_neighbors(data: Path) -> Work:
    training, test = _pairs(data)
    return lambda: _mse(_fit_and_predict("user-neighbors", SAME_AS_SURPRISE, training, test), test)


def _surprise_answers(training: pl.DataFrame, test: pl.DataFrame) -> list:
    import surprise

    dataset = surprise.Dataset(surprise.Reader(rating_scale=(-1e9, 1e9)))
    model = surprise.KNNWithMeans(k=40, sim_options={"name": "cosine"}, verbose=False)
    model.fit(dataset.construct_trainset([(*row, None) for row in training.rows()]))
    return model.test(test.rows())


def _surprise(data: Path) -> Work:
    import surprise  # noqa: F401

    training, test = _pairs(data)
    return lambda: _mse([answer.est for answer in _surprise_answers(training, test)], test)


def _agreement(data: Path) -> Work:
    """Where no neighbour rated the item, Surprise gives a mean and we give the offsets."""
    training, test = _pairs(data)

    def work() -> float:
        ours = _fit_and_predict("user-neighbors", SAME_AS_SURPRISE, training, test)
        both = zip(ours, _surprise_answers(training, test), strict=True)
        return max(abs(own - their.est) for own, their in both if their.details.get("actual_k"))

    return work


def _paper_neighbors(data: Path) -> Work:
    import aftertaste as at

    # RateBeer's first million reviews have about this many users and beers.
    table = at.generate(PAPER_ROWS * 10 // 9, users=20_000, items=40_000, words=0).table
    table = table.select("user", "item", "rating").sample(fraction=1, shuffle=True, seed=0)
    training = table[:PAPER_ROWS]
    test = pl.concat([table[PAPER_ROWS:], training.unique("user")])

    def work() -> None:
        _fit_and_predict("user-neighbors", PAPER, training, test)

    return work


def _aspect_rows(data: Path) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    aspects = ["appearance", "aroma", "palate", "taste"]
    training, test = (part.drop_nulls() for part in _split(data, *aspects, "rating"))
    return training.sample(PAPER_ROWS, with_replacement=True, seed=0), test, aspects


def _our_forest(data: Path) -> Work:
    training, test, aspects = _aspect_rows(data)
    return lambda: _mse(_fit_and_predict("aspect-forest", FOREST, training, test, aspects), test)


def _sklearn_forest(data: Path) -> Work:
    from joblib import parallel_config
    from sklearn.ensemble import RandomForestRegressor

    training, test, aspects = _aspect_rows(data)

    def work() -> float:
        forest = RandomForestRegressor(100, max_features=2, n_jobs=-1, random_state=0)
        # Inside the harness's worker process, joblib would otherwise fall back to one thread.
        with parallel_config(backend="threading"):
            forest.fit(training[aspects].to_numpy(), training["rating"].to_numpy())
            return _mse(forest.predict(test[aspects].to_numpy()), test)

    return work


def _top_ten(data: Path, who: str) -> Work:
    import aftertaste as at

    # Every item is rated at least once, so that the catalog has its full size.
    table = at.generate(4 * CATALOG, items=CATALOG // 4, words=0).table
    table = table.select("user", "maker", "style", "abv", "time", "rating").with_columns(
        item=(pl.int_range(pl.len()) % CATALOG).cast(pl.String)
    )
    table = table.with_columns(pl.col("maker", "style", "abv").first().over("item"))
    model = at.train(table, holdout=0)
    users = table["user"].sample(LISTS, seed=0).to_list()
    ratings = [{str(at * 7 + k): 1 + (at + k) % 5 for k in range(7)} for at in range(LISTS)]

    def work() -> None:
        for user, own in zip(users, ratings, strict=True):
            model.recommend(user) if who == "known user" else model.recommend(ratings=own)

    return work


class _Lists:
    """Every user who liked a held-out item: rated it at or above the training median."""

    def __init__(self, data: Path) -> None:
        from scipy.sparse import csr_matrix

        self.training, test = _split(data)
        self.users, self.items = (
            self.training[c].drop_nulls().unique().sort() for c in ("user", "item")
        )
        median = self.training["rating"].median()

        def matrix(rows: pl.DataFrame):
            rows = rows.filter(
                pl.col("user").is_in(self.users.implode()),
                pl.col("item").is_in(self.items.implode()),
            )
            indices = self.users.search_sorted(rows["user"]), self.items.search_sorted(rows["item"])
            shape = len(self.users), len(self.items)
            return csr_matrix((np.ones(len(rows), np.float32), indices), shape).sign()

        self.rated, self.liked = (
            matrix(self.training),
            matrix(self.training.filter(pl.col("rating") >= median)),
        )
        self.wanted = matrix(test.filter(pl.col("rating") >= median)) > self.rated
        self.tested = np.flatnonzero(self.wanted.getnnz(axis=1))

    def shortfall(self, lists) -> float:
        """`lists` has the indices of ten items for each tested user."""
        gains, scores = 1 / np.log2(np.arange(2, 12)), []
        for user, listed in zip(self.tested, lists, strict=True):
            wanted = self.wanted[user].indices
            scores.append(
                gains[: len(listed)] @ np.isin(listed, wanted) / gains[: len(wanted)].sum()
            )
        return 1 - float(np.mean(scores))


def _our_lists(data: Path) -> Work:
    import aftertaste as at

    lists = _Lists(data)

    def work() -> float:
        model = at.train(lists.training, "factors", holdout=0)
        chosen = (model.recommend(lists.users[int(user)])["item"] for user in lists.tested)
        return lists.shortfall(lists.items.search_sorted(each).to_numpy() for each in chosen)

    return work


def _popular_lists(data: Path) -> Work:
    lists = _Lists(data)

    def shortfall(counted) -> float:
        order = np.argsort(-counted.getnnz(axis=0), kind="stable")
        return lists.shortfall(
            order[~np.isin(order, lists.rated[user].indices)][:10] for user in lists.tested
        )

    return lambda: min(shortfall(lists.rated), shortfall(lists.liked))


def _our_ranking(data: Path) -> Work:
    import aftertaste as at
    from aftertaste.features.dataset import Dataset
    from aftertaste.parallel import limit_threads
    from aftertaste.recommend.recommender import Recommender

    reviews = at.read(_split(data)[0])
    predictor = at.train(reviews, "factors", holdout=0).predictor
    features, ratings = Dataset.of(reviews.table, reviews.schema), reviews.table["rating"]

    def work() -> None:
        with limit_threads(None):
            Recommender.fit(predictor, features, ratings.to_numpy(), 0)

    return work


def _ease_weights(rated) -> np.ndarray:
    """In single precision and in place, which is as quick and as small as it gets."""
    from scipy.linalg import inv

    gram = (rated.T @ rated).toarray()
    gram[np.diag_indices(len(gram))] += 200
    weights = inv(gram, overwrite_a=True, check_finite=False)
    weights /= -np.diag(weights)
    np.fill_diagonal(weights, 0)
    return weights


def _dense_ease(data: Path) -> Work:
    rated = _Lists(data).rated

    def work() -> None:
        _ease_weights(rated)

    return work


def _ease_lists(data: Path) -> Work:
    lists = _Lists(data)

    def work() -> float:
        rated = lists.rated[lists.tested]
        scores = rated @ _ease_weights(lists.rated)
        scores[rated.nonzero()] = -np.inf
        return lists.shortfall(np.argsort(-row)[:10] for row in scores)

    return work


def _als_grid() -> list[dict]:
    return [
        {"factors": factors, "regularization": penalty, "alpha": alpha}
        for factors in (32, 64)
        for penalty in (10, 30, 100)
        for alpha in (2, 6)
    ]


def _als_lists(data: Path, grid: list[dict]) -> Work:
    """Each setting is tried on all rated pairs, and on the liked ones alone."""
    from implicit.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")
    lists = _Lists(data)

    def shortfall(options: dict, pairs) -> float:
        model = AlternatingLeastSquares(random_state=0, **options)
        model.fit(pairs, show_progress=False)
        return lists.shortfall(model.recommend(lists.tested, lists.rated[lists.tested], 10)[0])

    return lambda: min(shortfall(o, pairs) for o in grid for pairs in (lists.rated, lists.liked))
