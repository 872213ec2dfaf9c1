"""From format 1, which saved each class under its Python name, to format 2."""

import numpy as np

from aftertaste._core.serialization import Node
from aftertaste.model.migrations import format1_aspects, format1_blend, format1_ranking
from aftertaste.model.migrations.format1_blend import Fields, derived, part_key

_TAGS = {
    "Acquaintance": "known_ids",
    "Activity": "rating_counts",
    "AspectGuide": "aspect_predictor",
    "AspectScorer": "aspect_scorer",
    "AspectShift": "aspect_shift",
    "AspectSpace": "gaussian_imputer",
    "BagNetwork": "bag_mlp",
    "BagReader": "bag_component",
    "Calibration": "conformal_calibration",
    "Catalogue": "catalog",
    "Classes": "rating_classes",
    "Coding": "bpmf_design",
    "Constant": "constant",
    "DenseNetwork": "dense_mlp",
    "EncoderReader": "encoder_component",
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
    "History": "history_component",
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
    "RidgeReader": "ridge_component",
    "Scale": "scale",
    "Schema": "schema",
    "SequenceNetwork": "gated_rnn",
    "SequenceReader": "rnn_component",
    "Source": "factor_terms",
    "Spelling": "token_vocabulary",
    "Stack": "stacker",
    "StatedScore": "stated_score_component",
    "Term": "bpmf_term",
    "TermOptions": "term_options",
    "TextEncoder": "text_vectorizer",
    "Topics": "clause_model",
    "Trees": "trees",
    "Unit": "standardizer",
    "Vocabulary": "vocabulary",
    "WordOptions": "word_options",
}


_FIELDS: dict[str, dict[str, str]] = {
    "AspectScorer": {"stack": "stacker", "unit": "standardizer"},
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


def _key(name: str) -> str | Node:
    return derived(_DERIVED[name]) if name in _DERIVED else name


def _term(fields: Fields) -> Fields:
    return {role: (part_key if role == "part" else _key)(name) for role, name in fields.items()}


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


_CHANGES = {
    "AspectGuide": format1_aspects.predictor,
    "Coding": _design,
    "FittedBlend": format1_blend.blend,
    "FittedOffsets": _offsets,
    "Recommender": format1_ranking.recommender,
    "Source": format1_blend.factor_terms,
    "Stack": format1_blend.stacker,
    "Term": _term,
    "Topics": format1_aspects.clause_model,
}


def upgrade(node: Node) -> Node:
    """One node, whose children are upgraded already."""
    fields = _CHANGES[node.tag](node.fields) if node.tag in _CHANGES else node.fields
    renamed = _FIELDS.get(node.tag, {})
    return Node(_TAGS[node.tag], {renamed.get(name, name): value for name, value in fields.items()})
