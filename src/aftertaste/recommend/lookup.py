"""One item from what a person typed, or a list of the items that they may mean."""

from collections import Counter

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints
from aftertaste._core.wording import quoted
from aftertaste.data.schema import Schema
from aftertaste.errors import InputError
from aftertaste.io import clean_rows
from aftertaste.recommend.catalog import Catalog
from aftertaste.recommend.matching import Match
from aftertaste.recommend.names.typed import folded, reads_as_name
from aftertaste.recommend.request_notes import remark

Id = str | int

_SUGGESTIONS = 5


class UnknownItemError(InputError):
    """No one item has this name. `suggestions` holds those that may be meant."""

    def __init__(self, message: str, suggestions: pl.DataFrame | None = None) -> None:
        super().__init__(message)
        self.suggestions = pl.DataFrame() if suggestions is None else suggestions


def find_item(catalog: Catalog, item: Id) -> int:
    """The index of the item with this id or name, or of the only one with all these words."""
    typed = clean_rows([{"item": item}], Schema())["item"][0] or ""
    match = catalog.matcher.find({"item": typed})
    index, is_name = match.item, any(map(str.isalpha, typed))
    if index < 0 and is_name and len(found := catalog.search(typed, 2, whole_words=True)) == 1:
        index = int(found[0])
    if index < 0:
        indices = _alternatives(catalog, typed, match, 100) if is_name else np.arange(0)
        # "Guinness Original" is a better guess at "Guinness" than the same maker's "Harp".
        lacks_it = [folded(typed) not in folded(catalog.titles[at]) for at in indices.tolist()]
        indices = indices[np.argsort(lacks_it, kind="stable")[:_SUGGESTIONS]]
        message = f"The model has no {'one ' * (match.flag == 'ambiguous')}item {quoted([typed])}."
        hint = f" Did you mean {either(catalog, indices, ids=True)}?" if len(indices) else ""
        raise UnknownItemError(message + hint, _listed(catalog, indices))
    if typed != catalog.facts.index.names[index]:
        _say_taken(catalog, typed, index)
    return index


def with_item_id(catalog: Catalog, row: pl.DataFrame) -> pl.DataFrame:
    """A clean row with the id of the item that it names. An item that is not sure stays new."""
    typed = row["item"][0] if "item" in row and "item_name" not in row else None
    if not typed or not reads_as_name(typed) or typed in catalog.facts.index.positions:
        return row
    match = catalog.matcher.find(row.row(0, named=True))
    if match.item >= 0:
        _say_taken(catalog, typed, match.item)
        return row.with_columns(item=pl.lit(catalog.facts.index.names[match.item]))
    if match.near:
        likely = either(catalog, np.array(match.near[:_SUGGESTIONS]), ids=True)
        remark(f"Took {quoted([typed])} for a new item. Did you mean {likely}?")
    return row


def search_items(catalog: Catalog, query: str, n: int) -> pl.DataFrame:
    """The item meant, then those that have every word, or else those with a like name."""
    match = catalog.matcher.find({"item": query.strip()})
    indices = _alternatives(catalog, query, match, n)
    confidence = [match.confidence if at == match.item else None for at in indices.tolist()]
    return _listed(catalog, indices).hstack([pl.Series("confidence", confidence, pl.Float64)])


def labels(catalog: Catalog, indices: Ints) -> list[str]:
    """Each item's name and maker, with as many more facts as tell it from the others here."""
    rows = catalog.rows(indices).to_dicts()
    texts = [catalog.full_title(at) for at in indices.tolist()]
    for fact, form in (("year", "{}"), ("style", "{}"), ("abv", "{:g}%"), ("item", "id {}")):
        values = Counter(
            text for text, _ in {*zip(texts, (r.get(fact) for r in rows), strict=True)}
        )
        texts = [
            f"{text}, {form.format(row[fact])}" if values[text] > 1 and row[fact] else text
            for text, row in zip(texts, rows, strict=True)
        ]
    return texts


def either(catalog: Catalog, indices: Ints, *, ids: bool = False) -> str:
    """The items as alternatives in a sentence."""
    texts = labels(catalog, indices)
    if ids and "item_name" in catalog.facts.label_codes:
        names = [catalog.facts.index.names[at] for at in indices.tolist()]
        texts = [f"{text} (id {name})" for text, name in zip(texts, names, strict=True)]
    return "; or ".join(texts)


def _say_taken(catalog: Catalog, typed: str, index: int) -> None:
    remark(f"Took {quoted([typed])} to mean {labels(catalog, np.array([index]))[0].rstrip('.')}.")


def _alternatives(catalog: Catalog, typed: str, match: Match, n: int) -> Ints:
    first = [match.item] if match.item >= 0 else []
    having_words = catalog.search(typed, n).tolist()
    by_name = [at for at in match.plausible if not having_words or match.flag == "ambiguous"]
    ranked = [*first, *by_name, *(having_words or match.near)]
    return np.array(list(dict.fromkeys(ranked))[:n], np.intp)


def _listed(catalog: Catalog, indices: Ints) -> pl.DataFrame:
    label = pl.Series("label", labels(catalog, indices), pl.String)
    return catalog.rows(indices).hstack([pl.Series("ratings", catalog.counts[indices]), label])
