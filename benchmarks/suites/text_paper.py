"""The methods of Braun and Timpe's paper against scikit-learn, Cornac and spaCy.

Errors are on the last tenth of the shuffled reviews: the share in the wrong class for a classifier,
the MSE for a regression, the perplexity for topics, and
the share of words that differ from spaCy's for tags and lemmas.
"""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Command, Comparison, Contender, Work, aftertaste

TAGGED_REVIEWS = 5000
COMPARED_REVIEWS = 1000
LASSO_REVIEWS = 5000
"""scikit-learn's cross-validated lasso is too slow to time on a whole file."""
LDA_REVIEWS, TOPICS = 10_000, 32
HFT_REVIEWS, HFT_ROUNDS, HFT_PENALTY = 2000, 5, 10
"""Cornac's HFT is in plain Python, so it gets a small sample and a tenth of its usual rounds."""


def cases(data: Path) -> list[Comparison]:
    sample, table = data.with_name("lasso.parquet"), pl.read_parquet(data)
    table.sample(min(LASSO_REVIEWS, table.height), seed=0).write_parquet(sample)

    def ours(name: str, file: Path = data, **options: object) -> Contender:
        return Contender(f"aftertaste {name}", partial(_our_learner, file, name, options))

    return [
        Comparison(
            "Naive Bayes from raw text",
            [ours("bayes"), Contender("CountVectorizer, MultinomialNB", partial(_bayes, data))],
        ),
        Comparison(
            f"Lasso on {LASSO_REVIEWS:,} raw reviews, tuned by 5-fold cross-validation",
            [
                ours("lasso", sample),
                Contender("TfidfVectorizer, LassoCV", partial(_lasso, sample), 1),
            ],
        ),
        Comparison(
            "One-against-one linear SVM from raw text, C = 1",
            [
                ours("svm", c=1, emphasis=False),
                Contender("TfidfVectorizer, LinearSVC", partial(_svm, data), 1),
            ],
        ),
        Comparison(
            f"LDA with {TOPICS} topics on the word counts of {LDA_REVIEWS:,} reviews",
            [
                Contender("aftertaste", partial(_lda, data, None)),
                *(
                    Contender(
                        f"LatentDirichletAllocation, {method}", partial(_lda, data, method), 1
                    )
                    for method in ("batch", "online")
                ),
            ],
        ),
        Comparison(
            f"HFT on {HFT_REVIEWS:,} raw reviews",
            [
                Contender("aftertaste hft, with tuning", partial(_our_hft, data)),
                Contender("Cornac HFT", partial(_cornac_hft, data), 1),
            ],
        ),
        Comparison(
            f"Lemmas and tags of {TAGGED_REVIEWS:,} reviews",
            [
                Contender("aftertaste", partial(_our_tagging, data)),
                Contender("spaCy, no parser or entities", partial(_spacy_tagging, data), 1),
            ],
        ),
        Comparison(
            f"Agreement with spaCy on {COMPARED_REVIEWS:,} reviews",
            [Contender(what, partial(_agreement, data, what), 1) for what in ("tags", "lemmas")],
        ),
        Comparison(
            "Every study of the text paper",
            [Command("aftertaste study", aftertaste("study", data, "--only", "text"), 1)],
        ),
    ]


def _split(data: Path, classes: bool):
    import aftertaste as at
    from aftertaste.validation.classes import Classes

    reviews = at.read(data).for_training()
    table = reviews.table.select("text", "rating").drop_nulls()
    table = table.sample(fraction=1, shuffle=True, seed=0)
    target = table["rating"].to_numpy()
    if classes:
        target = Classes.of(reviews.schema.scale).assign(target).astype(float)
    cut = len(target) * 9 // 10

    def error(predicted: np.ndarray) -> float:
        misses = predicted - target[cut:]
        return float(np.mean(misses != 0 if classes else misses**2))

    return table["text"][:cut], target[:cut], table["text"][cut:], error


def _features(texts: pl.Series):
    from aftertaste.data.schema import Schema
    from aftertaste.features.dataset import Dataset

    return Dataset.of(texts.to_frame(), Schema())


def _our_learner(data: Path, name: str, options: dict) -> Work:
    from aftertaste.learners.registry import make_learner

    learner = make_learner(name, options)
    texts, target, unseen, error = _split(data, learner.classifies)
    return lambda: error(learner.fit(_features(texts), target).predict(_features(unseen)))


def _pipeline(data: Path, classes: bool, *steps: object) -> Work:
    from joblib import parallel_config
    from sklearn.pipeline import make_pipeline

    texts, target, unseen, error = _split(data, classes)
    texts, unseen = texts.to_list(), unseen.to_list()

    def work() -> float:
        # A contender's process may start no others, so the peer gets every core through threads.
        with parallel_config("threading"):
            return error(make_pipeline(*steps).fit(texts, target).predict(unseen))

    return work


def _bayes(data: Path) -> Work:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB

    return _pipeline(data, True, CountVectorizer(min_df=2), MultinomialNB())


def _tfidf(**options: object):
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, **options)


def _lasso(data: Path) -> Work:
    from sklearn.linear_model import LassoCV

    # About as many penalties as ours tries, over the same range.
    return _pipeline(data, False, _tfidf(), LassoCV(alphas=12, eps=4e-3, cv=5, n_jobs=-1))


def _svm(data: Path) -> Work:
    from sklearn.multiclass import OneVsOneClassifier
    from sklearn.svm import LinearSVC

    machines = OneVsOneClassifier(LinearSVC(loss="hinge", tol=0.1), n_jobs=-1)
    return _pipeline(data, True, _tfidf(max_features=50_000), machines)


def _lda(data: Path, method: str | None) -> Work:
    """Ours, or scikit-learn's by a `method`. Half of each unseen review predicts its other half."""
    from sklearn.decomposition import LatentDirichletAllocation

    from aftertaste.features.csr import Csr
    from aftertaste.features.vectorizer import TextOptions
    from aftertaste.learners.solvers.lda import fit_topics, topic_shares
    from aftertaste.learners.text.topic_ridge import count_topic_words

    texts = _texts(data, LDA_REVIEWS)
    cut = len(texts) * 9 // 10
    counter, counts = count_topic_words(_features(texts[:cut]), TextOptions())
    unseen, width = counter.transform(_features(texts[cut:])).joined(), counter.width
    half = np.random.default_rng(0).binomial(unseen.values.astype(int), 0.5)
    given = Csr.of(unseen.offsets, unseen.columns, half)

    def work() -> float:
        if method is None:
            chances = fit_topics(counts, width, TOPICS, 0)
            shares = topic_shares(given, chances)
        else:
            peer = LatentDirichletAllocation(TOPICS, learning_method=method, random_state=0)
            topics = peer.fit(counts.to_scipy(width)).components_
            chances, shares = topics.T / topics.sum(axis=1), peer.transform(given.to_scipy(width))
        likelihoods = np.einsum("ek,ek->e", shares[unseen.entry_rows()], chances[unseen.columns])
        return float(np.exp(-np.average(np.log(likelihoods), weights=unseen.values - half)))

    return work


def _rated_texts(data: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Training and test rows of the most active users, of whom a sample still holds several."""
    table = pl.read_parquet(data, columns=["user", "item", "text", "rating"]).drop_nulls()
    table = table.unique(["user", "item"], maintain_order=True)
    table = table.sort(pl.len().over("user"), "user", descending=True, maintain_order=True)
    table = table.head(HFT_REVIEWS).sample(fraction=1, shuffle=True, seed=0)
    return table[: len(table) * 9 // 10], table[len(table) * 9 // 10 :]


def _our_hft(data: Path) -> Work:
    from aftertaste.data.schema import Schema
    from aftertaste.features.dataset import Dataset
    from aftertaste.learners.collaborative.hft import HFT

    training, test = _rated_texts(data)

    def work() -> float:
        fit = HFT().fit(Dataset.of(training, Schema()), training["rating"].to_numpy())
        return float(
            np.mean((fit.predict(Dataset.of(test, Schema())) - test["rating"].to_numpy()) ** 2)
        )

    return work


def _cornac_hft(data: Path) -> Work:
    from cornac.data import Dataset, TextModality
    from cornac.data.text import BaseTokenizer
    from cornac.models import HFT

    training, test = _rated_texts(data)

    def work() -> float:
        rows = Dataset.from_uir(training.select("user", "item", "rating").rows(), seed=0)
        items = training.group_by("item", maintain_order=True).agg(pl.col("text").str.join(" "))
        words = BaseTokenizer(stop_words="english")
        texts = TextModality(
            items["text"].to_list(), items["item"].to_list(), words, max_vocab=5000
        )
        rows.add_modalities(item_text=texts.build(id_map=rows.iid_map))
        peer = HFT(
            max_iter=HFT_ROUNDS,
            vocab_size=texts.vocab.size,
            l2_reg=HFT_PENALTY,
            verbose=False,
            seed=0,
        )
        peer.fit(rows)
        errors = [
            peer.rate(
                rows.uid_map.get(user, rows.num_users), rows.iid_map.get(item, rows.num_items)
            )
            - rating
            for user, item, rating in test.select("user", "item", "rating").rows()
        ]
        return float(np.mean(np.square(errors)))

    return work


def _texts(data: Path, count: int) -> pl.Series:
    texts = pl.read_parquet(data, columns=["text"])["text"].drop_nulls()
    return texts.sample(min(count, len(texts)), seed=0)


def _our_tagging(data: Path) -> Work:
    from aftertaste.features.vectorizer import prepared_corpus
    from aftertaste.text import lemmas, tags
    from aftertaste.text.words import WordOptions

    texts = _texts(data, TAGGED_REVIEWS)

    def work() -> None:
        # No repeat may profit from the words of the one before.
        lemmas.lemma.cache_clear()
        tags.read_word.cache_clear()
        prepared_corpus(_features(texts), WordOptions(lemmas=True, without_tags=("X",)))

    return work


def _spacy_tagging(data: Path) -> Work:
    spacy, texts = _load_spacy(), _texts(data, TAGGED_REVIEWS).to_list()

    def work() -> None:
        for _ in spacy.pipe(texts, batch_size=64):
            pass

    return work


def _load_spacy():
    import en_core_web_sm  # noqa: F401  (An ImportError tells the harness to skip.)

    from aftertaste.text.spacy_tags import load_spacy

    return load_spacy()


def _agreement(data: Path, what: str) -> Work:
    """Tags count as noun (proper too), verb, adjective, adverb or other (auxiliaries too)."""
    from aftertaste.text.tags import TAG_CODES, TAGS
    from aftertaste.text.words import TAGGERS, WordOptions, prepare

    _load_spacy()
    features = _features(_texts(data, COMPARED_REVIEWS))
    kinds = {"NOUN": 1, "PROPN": 1, "VERB": 2, "ADJ": 3, "ADV": 4}
    found = []
    for name, tagger in TAGGERS.items():
        tagged = features.derived_corpus(tagger)
        codes = np.concatenate(list(tagged.shards.gather(getattr, "tags")))
        lemmas = prepare(tagged, WordOptions(lemmas=True, tagger=name))
        by_token = {
            "tags": np.array([kinds.get(tag, 0) for tag in TAGS])[codes],
            "lemmas": np.array(lemmas.words, object)[lemmas.joined().ids],
        }
        found.append(by_token[what][codes != TAG_CODES["PUNCT"]])
    return lambda: float(np.mean(found[0] != found[1]))
