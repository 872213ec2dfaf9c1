"""Opening a saved model."""

from functools import partial
from typing import TYPE_CHECKING

import orjson

from aftertaste._core.files import PathLike
from aftertaste._core.serialization import Node, State, build, decode, rewrite
from aftertaste.model.storage import blaming_the_file, read_tensors
from aftertaste.parallel.background import in_background

if TYPE_CHECKING:
    from aftertaste.model.model import Model


def load(path: PathLike) -> "Model":
    """Open a model that `Model.save` or `aftertaste train` wrote. This never runs code.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Model

    Examples
    --------
    >>> import aftertaste as at
    >>> at.train(at.generate(100), "mean").save("mean.model")
    >>> at.load("mean.model").name
    'mean'
    """
    # In a new process, the file is read and checked while Polars and Numba are imported.
    with in_background(partial(read_tensors, path)) as read:
        from aftertaste.model.migrations import migrate
        from aftertaste.model.model import Model

        tensors, version = read()
    with blaming_the_file(path):
        tree = decode(orjson.loads(tensors["state"].tobytes()), tensors)
        model = rewrite(migrate(tree, version), _build)
        if not isinstance(model, Model):
            raise TypeError(f"it holds a {type(model).__name__}")
    return model


def _build(node: Node) -> State:
    from aftertaste.learners import fallback  # noqa: F401  Defines a state that no learner imports.
    from aftertaste.learners.registry import LEARNERS, learner_class

    # Importing a learner defines its states. The default's comes first, and usually suffices.
    for learner in LEARNERS:
        if node.tag in State.by_tag:
            break
        learner_class(learner)
    return build(node)
