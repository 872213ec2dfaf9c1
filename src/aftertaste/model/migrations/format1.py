"""From format 1, which saved each class under its Python name, to format 2."""

from typing import Any

import numpy as np

from aftertaste._core.serialization import Node

_TAGS = {
    "Acquaintance": "known_ids",
    "Activity": "activity",
    "AspectGuide": "aspect_predictor",
    "AspectScorer": "aspect_scorer",
    "AspectShift": "aspect_shift",
    "AspectSpace": "gaussian_imputer",
    "BagNetwork": "bag_mlp",
    "BagReader": "bag_reader",
    "Calibration": "conformal_calibration",
    "Catalogue": "catalog",
    "Classes": "rating_classes",
    "Coding": "bpmf_design",
    "Constant": "constant",
    "DenseNetwork": "dense_mlp",
    "EncoderReader": "encoder_reader",
    "Experience": "experience",
    "Fallbacks": "fallbacks",
    "Fingerprints": "fingerprints",
    "FittedAspects": "aspect_regression",
    "FittedBayes": "naive_bayes",
    "FittedBlend": "blend",
    "FittedFactors": "bpmf",
    "FittedNeighbors": "neighbors",
    "FittedOffsets": "offsets",
    "Grove": "forest",
    "Head": "output_layer",
    "Histories": "histories",
    "History": "history",
    "Index": "index",
    "ItemFacts": "item_facts",
    "KernelRegression": "kernel_regression",
    "KernelSum": "kernel_sum",
    "Landmarks": "nystrom_landmarks",
    "LinearText": "linear_text",
    "Machines": "decision_functions",
    "Model": "model",
    "NameWords": "name_words",
    "OneAgainstOne": "one_vs_one_svm",
    "Peers": "cold_start_prior",
    "Picks": "implicit_als",
    "Plane": "aspect_linear",
    "Predictor": "calibrated_model",
    "Recommender": "recommender",
    "RidgeReader": "ridge_reader",
    "Scale": "scale",
    "Schema": "schema",
    "SequenceNetwork": "gated_rnn",
    "SequenceReader": "sequence_reader",
    "Source": "source",
    "Spelling": "spelling",
    "Stack": "stacker",
    "StatedScore": "stated_score",
    "Term": "bpmf_term",
    "TermOptions": "term_options",
    "TextEncoder": "text_vectorizer",
    "Topics": "aspect_topics",
    "Trees": "trees",
    "Unit": "standardizer",
    "Vocabulary": "vocabulary",
    "WordOptions": "word_options",
}


_FIELDS: dict[str, dict[str, str]] = {
    "AspectShift": {"rest": "offsets"},
    "Coding": {"debuts": "first_days"},
    "FittedFactors": {
        "amounts": "coefficients",
        "coding": "encoder",
        "item_doubts": "item_variances",
        "peers": "cold_start",
        "user_doubts": "user_variances",
    },
    "NameWords": {"amounts": "coefficients"},
    "Recommender": {"catalogue": "catalog", "picks": "als"},
}
"""By format 1 class: the fields that have another name in format 2."""
_DERIVED = {"": "one", "@age": "item age", "@day": "day", "@month": "month", "@year": "year"}
"""Format 1 told our own columns from the user's by their spelling."""

Fields = dict[str, Any]


def _key(name: str) -> str | Node:
    return Node("derived", {"name": _DERIVED[name]}) if name in _DERIVED else name


def _term(fields: Fields) -> Fields:
    keys = {role: _key(name) for role, name in fields.items()}
    return keys | ({"part": Node("derived", {"name": "match"})} if keys["part"] == "match" else {})


def _design(fields: Fields) -> Fields:
    return fields | {"knots": {_key(name): knots for name, knots in fields["knots"].items()}}


def _offsets(fields: Fields) -> Fields:
    """Format 1 had no user index at all in offsets that were saved without their users."""
    if "user" in fields["indexes"]:
        return fields
    return fields | {
        "indexes": fields["indexes"] | {"user": Node("index", {"names": []})},
        "offsets": fields["offsets"] | {"user": np.zeros(1)},
    }


_CHANGES = {"Term": _term, "Coding": _design, "FittedOffsets": _offsets}


def upgrade(node: Node) -> Node:
    """One node, whose children are upgraded already."""
    fields = _CHANGES[node.tag](node.fields) if node.tag in _CHANGES else node.fields
    renamed = _FIELDS.get(node.tag, {})
    return Node(_TAGS[node.tag], {renamed.get(name, name): value for name, value in fields.items()})
