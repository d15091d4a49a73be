"""Why a kernel works or fails, read from its Gram matrix."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..models.alignment import aligned, encode_target
from ..parallel.threads import one_blas_thread

MAX_ROWS = 4096


@one_blas_thread()
def diagnose(quantum_gram: ArrayLike, classical_gram: ArrayLike, y: ArrayLike) -> pd.Series:
    """Compare two Gram matrices of the same rows.

    Returns:
        ``mean_overlap`` and ``spread``, the mean and standard deviation of the quantum kernel
        between distinct rows. A spread near 0 is concentration: all rows look equally far apart.
        Then ``alignment``, ``classical_alignment``, ``shots_needed`` and ``geometric_difference``,
        as the functions of those names give them.
    """
    difference = geometric_difference(quantum_gram, classical_gram)
    quantum = _symmetric(quantum_gram)
    entries = _between_rows(quantum)
    return pd.Series(
        {
            "mean_overlap": entries.mean(),
            "spread": entries.std(),
            "alignment": alignment(quantum, y),
            "classical_alignment": alignment(classical_gram, y),
            "shots_needed": shots_needed(quantum),
            "geometric_difference": difference,
        }
    )


@one_blas_thread()
def alignment(gram: ArrayLike, y: ArrayLike) -> float:
    """The cosine between the centred Gram matrix and the centred matrix of "same class".

    It is 1 for a kernel that sees the labels and nothing else. The identity, which has learned
    nothing, scores 1/√(N − 1) on two classes: read that as the floor.
    """
    gram, y = _symmetric(gram), np.ravel(y)
    if len(y) != len(gram) or pd.isna(y).any() or len(pd.unique(y)) < 2:
        raise ValueError(f"y needs a label for each of {len(gram)} rows, and two classes or more.")
    return aligned(gram, encode_target(y))[0]


def shots_needed(gram: ArrayLike, signal_to_noise: float = 10) -> float:
    """The shots at which a fidelity kernel's spread is ``signal_to_noise`` times its shot noise.

    An entry k, estimated from S shots, has variance k(1 − k)/S. Give the exact matrix: a measured
    one counts its own noise as spread. Entries that do not differ need infinitely many.
    """
    entries = _between_rows(_symmetric(gram)).clip(0, 1)
    if entries.std() < 1e-14:
        return np.inf
    shots = signal_to_noise**2 * np.mean(entries * (1 - entries)) / entries.var()
    return max(1.0, float(np.ceil(shots)))


@one_blas_thread()
def geometric_difference(
    quantum_gram: ArrayLike, classical_gram: ArrayLike, ridge: float = 1e-3
) -> float:
    """g = ‖√Kc (Kc + λ)⁻¹ √Kq‖ for matrices of trace N (Huang et al., Nat. Commun. 12:2631, 2021).

    Near 1, the classical kernel can learn any labels that the quantum one can. Near √N or above,
    some labels favour the quantum kernel, but yours need not be among them. The ``ridge`` λ keeps
    g finite where the classical matrix is singular.
    """
    quantum, classical = _symmetric(quantum_gram), _symmetric(classical_gram)
    if quantum.shape != classical.shape:
        raise ValueError(f"The Gram matrices have {len(quantum)} and {len(classical)} rows.")
    values, vectors = np.linalg.eigh(classical / classical.diagonal().mean())
    values = values.clip(0)
    inverse_root = vectors * (np.sqrt(values) / (values + ridge))
    largest = np.linalg.eigvalsh(inverse_root.T @ quantum @ inverse_root)[-1]
    return float(np.sqrt(largest / quantum.diagonal().mean()))


def _symmetric(gram: ArrayLike) -> np.ndarray:
    """The checked Gram matrix, made exactly symmetric."""
    shape = np.shape(gram)
    if len(shape) != 2 or shape[0] != shape[1] or not 2 <= shape[0] <= MAX_ROWS:
        raise ValueError(f"Give a square Gram matrix of 2 to {MAX_ROWS:,} rows, not {shape}.")
    gram = np.asarray(gram, float)
    if not np.isfinite(gram).all() or gram.trace() <= 0:
        raise ValueError("A Gram matrix must be finite, with a positive diagonal.")
    return (gram + gram.T) / 2


def _between_rows(gram: np.ndarray) -> np.ndarray:
    """The entries above the diagonal, with each duplicate row counted once."""
    distances = gram.diagonal() + gram.diagonal()[:, None] - 2 * gram
    distinct = ~np.tril(abs(distances) < 1e-12, -1).any(axis=1)
    if distinct.sum() > 2:
        gram = gram[distinct][:, distinct]
    return gram[np.triu_indices(len(gram), 1)]
