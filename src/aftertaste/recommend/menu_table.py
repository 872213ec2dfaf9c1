"""A menu in order, with the lines that the model could not place set apart at the end."""

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats
from aftertaste.data.schema import FACTS
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings
from aftertaste.recommend.inputs import MatchedItems
from aftertaste.recommend.lookup import either
from aftertaste.recommend.person import Person

_ALTERNATIVES = 3


def menu_table(
    person: Person,
    menu: MatchedItems,
    embeddings: ItemEmbeddings,
    predictions: Floats,
    scores: Floats | None,
    reasons: list[str],
    aspect: str | None,
) -> pl.DataFrame:
    """A row for each line.

    Parameters
    ----------
    person, menu
    embeddings, predictions, reasons
        Of each line, whether or not the model knows its item.
    scores
        What to rank by. By default, their own rating where they gave one, or else the prediction.
    aspect
        What the predictions are of, if not the overall rating.
    """
    positions, is_known = person.positions_of(menu), menu.indices >= 0
    own = person.ratings_at(positions)
    is_rated = ~np.isnan(own) & (aspect is None)
    is_ambiguous = np.array([match.flag == "ambiguous" for match in menu.matches], bool)
    facts = [codes >= 0 for codes in embeddings.codes.values()]
    facts += [menu.features.notnull(name) for name in embeddings.scores]
    has_facts = np.any([np.zeros(len(own), bool), *facts], axis=0) & ~is_ambiguous
    # With nothing to go by, a prediction would be the mean under another name.
    predictions = np.where(is_known | has_facts, predictions, np.nan)
    predictions = np.where(is_rated & ~is_known, own, predictions)
    if scores is None:
        scores = np.where(is_rated, own, predictions)
    # Facts that were only guessed from a plain line are too slight to rank it among the rest.
    is_described = any(fact in menu.table for fact in FACTS if fact != "item_name")
    is_placed = is_known | is_rated | (has_facts & is_described)

    texts, flags, catalog = list(reasons), [], person.recommender.catalog
    for row, match in enumerate(menu.matches):
        flag = "already rated" if positions[row] >= 0 else match.flag
        flags.append(
            ", ".join(filter(None, [None if person.is_known else "new user", flag])) or None
        )
        if not np.isnan(own[row]):
            texts[row] = f"you rated it {own[row]:.3g}"
        elif not is_known[row] and match.plausible:
            likely = np.array(match.plausible[:_ALTERNATIVES])
            texts[row] = f"not sure: did you mean {either(catalog, likely)}?"
        elif np.isnan(predictions[row]):
            texts[row] = "not an item that the model knows"
    answers = [
        pl.Series("prediction", predictions, nan_to_null=True),
        pl.Series("reason", texts, pl.String),
        pl.Series("flag", flags, pl.String),
        menu.asked,
        menu.confidences(),
        pl.Series("your_rating", own, nan_to_null=True),
    ]
    order = np.lexsort((-predictions, -scores, np.isnan(predictions), ~is_placed))
    return menu.described().hstack(answers)[order]
