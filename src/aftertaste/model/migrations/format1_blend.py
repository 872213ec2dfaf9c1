"""The default model of format 1, whose parts had fields of their own and columns named by strings.

Each function takes a node's fields, whose children are upgraded already.
"""

from typing import Any

from aftertaste._core.serialization import Node

Fields = dict[str, Any]

_TEXT_MODELS = {"sequence": "rnn"}
_FACTOR_COMPONENTS = {
    "history": "history",
    "text": "text_correction",
    "aspects": "aspects_correction",
}


def derived(name: str) -> Node:
    return Node("derived", {"name": name})


def part_key(name: str) -> str | Node:
    return derived(name) if name == "match" else name


def _column_key(name: str) -> tuple[str, str | Node, str | int]:
    """From "owner: detail". The owner may be any column's name, but the detail is always ours."""
    owner, _, detail = name.rpartition(": ")
    match detail.split():
        case ["contrast"]:
            return "aspect_contrast", "text", 0
        case ["tokens"]:
            return "length", derived(owner), detail
        case ["apart" | "found"]:
            return "stated_score", derived(owner), detail
        case ["score"]:
            return "aspects", owner, detail
        case ["doubt"]:
            return "aspects", derived(owner), "std"
        case [label, "doubt"]:
            return _FACTOR_COMPONENTS[label], owner, "log std"
        case [model, output]:
            return _TEXT_MODELS.get(model, model), "text", int(output)
        case [label] if label in _FACTOR_COMPONENTS:
            return _FACTOR_COMPONENTS[label], part_key(owner), "factors"
    return "history", owner, detail


def stacker(fields: Fields) -> Fields:
    return {"keys": tuple(map(_column_key, fields.pop("names"))), **fields}


def factor_terms(fields: Fields) -> Fields:
    return fields | {"centres": {part_key(name): mean for name, mean in fields["centres"].items()}}


def blend(fields: Fields) -> Fields:
    components = {_TEXT_MODELS.get(name, name): each for name, each in fields["readers"].items()}
    if components:
        components["length"] = Node("length_component", {})
    if fields["stated"]:
        components["stated_score"] = fields["stated"]
    if fields["aspects"]:
        components["aspects"] = Node("aspect_component", {"imputer": fields["aspects"]})
    if history := fields["history"]:
        own = {name: history.fields[name] for name in ("offsets", "last_day")}
        own |= {"terms": history.fields["alone"], "counts": history.fields["activity"]}
        components["history"] = Node(history.tag, own)
        for label, terms in history.fields["corrections"].items():
            correction = Node("correction_component", {"terms": terms, "corrects": label})
            components[_FACTOR_COMPONENTS[label]] = correction
    return {
        "standardizer": fields["unit"],
        "components": components,
        "stackers": fields["stacks"],
        "aspect_predictor": fields["aspect_guide"],
    }
