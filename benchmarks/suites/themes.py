"""Finding themes beside BERTopic, which downloads its sentence encoder on first use."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.harness import Comparison, Contender

SENTENCES = 10_000


def sentences(data):
    found = pl.read_parquet(data, columns=["text"])["text"].str.extract_all(r"[^.!?\n]{20,}")
    found = found.explode().drop_nulls().str.strip_chars()
    return found.sample(min(SENTENCES, len(found)), seed=0).to_frame()


def ours(load, data):
    from aftertaste.themes import find_themes

    table = load(data)

    def work():
        find_themes(table)

    return work


def bertopic(data):
    from bertopic import BERTopic
    from sentence_transformers import SentenceTransformer

    texts = sentences(data)["text"].to_list()
    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    # UMAP compiles its search for neighbours on the first input of more than 4,096 rows.
    rows = min(len(texts), 4200)
    BERTopic().fit(texts[:rows], np.random.default_rng(0).normal(size=(rows, 8)).astype("f4"))

    def work():
        BERTopic(embedding_model=encoder).fit_transform(texts)

    return work


def cases(data):
    beside = [
        Contender("aftertaste", partial(ours, sentences, data)),
        Contender("BERTopic with MiniLM", partial(bertopic, data), repeats=1),
    ]
    alone = [Contender("aftertaste", partial(ours, pl.read_parquet, data))]
    return [
        Comparison(f"Find the themes of {SENTENCES:,} sentences", beside),
        Comparison("Find the themes and polarities of the whole file", alone),
    ]
