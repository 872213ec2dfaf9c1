"""The keywords that `train` and `evaluate` pass on, typed so that an editor completes them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from aftertaste.io import ReadOptions


class TrainOptions(ReadOptions, total=False):
    """The reading options, and those of all learners. Each learner's class documents its own."""

    # Every text learner
    ngrams: tuple[int, int]
    weighting: Literal["tfidf", "counts", "binary"]
    min_reviews: int
    max_words: int
    max_phrases: int | None
    max_terms: int
    punctuation: bool
    stop_words: bool
    without_words: Sequence[str]
    lemmas: bool
    stems: str | None
    tags: Sequence[str]
    without_tags: Sequence[str]
    tagger: Literal["lexicon", "spacy"]
    mask_scores: bool
    tag_ngrams: bool
    dependencies: bool
    length: bool
    experience: bool
    # Linear models and naive Bayes
    alpha: float | None
    tolerance: float | None
    l1_ratio: float
    complement: bool
    select: Literal["all", "deviation", "chi2"]
    threshold: float | None
    terms: int | None
    # Topics
    topics: int
    with_terms: bool
    text_weight: float
    # Support vectors
    kernel: Literal["linear", "polynomial", "rbf"]
    c: float | None
    gamma: float | None
    epsilon: float | None
    degree: int
    landmarks: int | None
    emphasis: bool
    # Collaborative filtering
    shrinkage: float
    rank: int
    sweeps: int | None
    neighbors: int
    min_common: int
    similarity: Literal["cosine", "shared-cosine", "centered"]
    chosen: Literal["once", "each"]
    levels: int
    progress: Literal["learned", "uniform"]
    penalty: float | None
    smoothness: float | None
    # Trees
    min_leaf: int | None
    trees: int | None
    max_features: int | None
    # Networks
    encoder: str
    prefix: str | None
    epochs: int


def split_options(
    options: Mapping[str, Any], settings: Mapping[str, Any] | None
) -> tuple[ReadOptions, dict[str, Any]]:
    """The options that `read` takes, and the learner's: `settings`, and the other keywords."""
    reading: Any = {k: v for k, v in options.items() if k in ReadOptions.__annotations__}
    return reading, {k: v for k, v in options.items() if k not in reading} | dict(settings or {})
