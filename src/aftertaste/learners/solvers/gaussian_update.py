"""The posterior mean of a sparse linear model whose prior and noise are standard normal."""

from typing import Any

import numpy as np

from aftertaste._core.arrays import Floats

_TOLERANCE, _MAX_STEPS = 1e-4, 150


def posterior_mean(design: Any, residuals: Floats) -> Floats:
    """Minimise ‖Az − r‖² + ‖z‖² by conjugate gradients, with Jacobi's preconditioner.

    For any other independent prior and noise, multiply each column of A by its parameter's standard
    deviation, and divide each row by its noise's.

    Parameters
    ----------
    design
        A, as a SciPy sparse array.
    residuals
        r: what the prior mean leaves unexplained.
    """
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import LinearOperator, cg

    size, transposed = design.shape[1], design.T
    normal = LinearOperator((size, size), lambda z: transposed @ (design @ z) + z, dtype=float)
    jacobi = diags_array(1 / (1 + design.power(2).sum(axis=0)))
    solution, _ = cg(normal, transposed @ residuals, rtol=_TOLERANCE, maxiter=_MAX_STEPS, M=jacobi)
    return np.asarray(solution)
