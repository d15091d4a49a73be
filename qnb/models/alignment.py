"""A kernel's centred alignment with the target (Cortes et al., JMLR 13:795, 2012)."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from .. import splits
from ..parallel.threads import one_blas_thread
from ..simulator.frozen import Frozen, freeze
from ..simulator.gradients import ExactGram
from .kernels.ridge import targets


def encode_target(y: ArrayLike) -> np.ndarray:
    """Return centred columns: one-hot for class labels, or one for a regression target.

    Whole floats are class labels if ``splits.infer_task`` takes them for classes.
    """
    labels = pd.Series(np.ravel(y)).infer_objects().to_numpy()
    is_float = labels.dtype.kind == "f"
    if pd.isna(labels).any() or (is_float and np.isinf(labels).any()):
        raise ValueError("y needs a label for each row, but it contains NaN, None or infinity.")
    if is_float and not (labels % 1).any() and splits.infer_task(labels) == "classification":
        labels = labels.astype(int)
    return targets(labels)


def aligned(gram: np.ndarray, Y: np.ndarray) -> tuple[float, np.ndarray]:
    """The cosine between the centred Gram matrix and Y·Yᵀ, and its gradient by each entry."""
    Y = Y - Y.mean(axis=0)
    means = gram.mean(axis=0)
    centred = gram - means
    centred -= (means - means.mean())[:, None]
    gram_norm = np.linalg.norm(centred)
    target_norm = np.linalg.norm(Y.T @ Y)
    if gram_norm < 1e-13 * np.linalg.norm(gram) or not target_norm:  # Nothing varies.
        return 0.0, np.zeros_like(gram)
    cosine = np.vdot(Y, centred @ Y) / gram_norm / target_norm
    gradient = Y @ (Y.T / (gram_norm * target_norm)) - centred * (cosine / gram_norm**2)
    return float(cosine), gradient


def alignment_function(
    circuit: QuantumCircuit | Frozen, y: ArrayLike
) -> Callable[[ArrayLike], tuple[float, np.ndarray]]:
    """From a circuit's values for each row to its kernel's alignment with ``y``, and the gradient.

    The gradient has the shape of the values. That by a weight is the sum of its column.
    """
    Y = encode_target(y)
    kernel = ExactGram(freeze(circuit), len(Y))

    @one_blas_thread()
    def alignment_and_gradient(values: ArrayLike) -> tuple[float, np.ndarray]:
        gram, pullback = kernel(np.asarray(values, float))
        alignment, by_entry = aligned(gram, Y)
        return alignment, pullback(by_entry)

    return alignment_and_gradient
