"""What a model has learned of users, items and texts, as vectors for other tools."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats
from aftertaste._core.caller import option
from aftertaste._core.simd import aligned_copy
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.io import clean_rows
from aftertaste.learners.blend.components.bag import FittedBagComponent
from aftertaste.learners.blend.components.rnn import FittedRNNComponent
from aftertaste.learners.blend.components.text_model import FittedTextModel
from aftertaste.learners.blend.fitted import FittedBlend
from aftertaste.learners.collaborative.bpmf import FittedBPMF
from aftertaste.learners.neural.output_layer import OutputLayer
from aftertaste.model.model import Model


def user_vectors(model: Model) -> pl.DataFrame:
    """Each user's leniency and taste.

    Parameters
    ----------
    model : Model
        The default model or "factors", trained on reviews with users and items.

    Returns
    -------
    polars.DataFrame
        `user`, `offset` and `vector`. The offset is in rating points, and so is the vector's dot
        product with an item's: what the user makes of that item beyond both offsets.

    Examples
    --------
    >>> from aftertaste.sklearn import user_vectors
    >>> user_vectors(model).columns
    ['user', 'offset', 'vector']
    """
    factors = _factors(model)
    return _table("user", factors, factors.users)


def item_vectors(model: Model) -> pl.DataFrame:
    """Each item's quality and character, in the space of `user_vectors`.

    Parameters
    ----------
    model : Model
        As for `user_vectors`.

    Returns
    -------
    polars.DataFrame
        `item`, `offset` and `vector`.

    Examples
    --------
    >>> from aftertaste.sklearn import item_vectors
    >>> item_vectors(model)["vector"].to_numpy().ndim
    2
    """
    factors = _factors(model)
    return _table("item", factors, factors.items)


def text_vectors(model: Model, texts: Iterable[str | None]) -> Floats:
    """The last hidden layers of the model's text networks, side by side.

    They hold what bears on the rating and the aspects, and little of a text's subject.

    Parameters
    ----------
    model : Model
        The default model, trained on at least 300 texts.
    texts : list of str

    Returns
    -------
    numpy.ndarray
        Float32, of shape (texts, units). A missing or blank text gets zeros.

    Examples
    --------
    >>> from aftertaste.sklearn import text_vectors
    >>> text_vectors(model, ["Lovely.", "Flat."]).shape
    (2, 64)
    """
    networks = _hidden_layers(model)
    rows = [texts] if isinstance(texts, str) else list(texts)
    clean = clean_rows([{"text": text} for text in rows or [None]], model.schema)
    features = Dataset.of(clean, model.schema)
    vectors = np.hstack([network.outputs(features) for network in networks])
    vectors[clean["text"].is_null().to_numpy()] = 0
    return vectors[: len(rows)]


def _factors(model: Model) -> FittedBPMF:
    for part in model.predictor.router.fitted_parts():
        if isinstance(part, FittedBPMF):
            return part
    raise InputError(
        f"This {model.name} model has no vectors of users and items. That takes the default "
        f"model, or {option('model', 'factors')}, trained on reviews that have both."
    )


def _table(role: str, factors: FittedBPMF, rows: Floats) -> pl.DataFrame:
    names = factors.encoder.labels[role].names
    known = np.array(rows[: len(names)], np.float32)
    ids = pl.Series(names, dtype=pl.String)
    return pl.DataFrame({role: ids, "offset": known[:, 0], "vector": known[:, 1:]})


def _hidden_layers(model: Model) -> list[FittedTextModel]:
    """Each network on its own, with an output layer that passes the hidden units through."""
    router, networks = model.predictor.router, list[FittedTextModel]()
    for each in router.components.values() if isinstance(router, FittedBlend) else ():
        if isinstance(each, FittedBagComponent):
            network = replace(each.network, head=_identity(each.network.head))
            networks.append(replace(each, network=network))
        elif isinstance(each, FittedRNNComponent):
            for words, rnn in each.members:
                member = words, replace(rnn, head=_identity(rnn.head))
                networks.append(replace(each, members=(member,)))
    if not networks:
        raise InputError(
            f"This {model.name} model has no text networks. That takes the default model, trained "
            "on at least 300 texts. ReviewVectorizer gives sparse vectors of any texts."
        )
    return networks


def _identity(head: OutputLayer) -> OutputLayer:
    weights = aligned_copy(np.eye(head.units))
    return replace(head, weights=weights, intercepts=np.zeros(head.units, np.float32))
