"""Undo a device's loss of contrast in a Gram matrix, and make the matrix a valid one."""

import numpy as np

MIN_SIGNAL = 0.01  # Less than this share of the ideal signal is refused, however many the shots.
CLEAR_SIGNAL = 0.9  # This much is never refused, however few the shots.
PERFECT = 0.995  # No device reads a row's overlap with itself as this much, on average.


class NoSignalError(ValueError):
    """A device's noise has left nothing to mitigate."""


def has_signal(signal: float, shot_noise: float, ideal: float = 1.0) -> bool:
    """Whether enough of the ``ideal`` signal is left, given what shots alone would scatter."""
    return signal >= min(max(MIN_SIGNAL * ideal, 3 * shot_noise), CLEAR_SIGNAL)


def squared_length(means: np.ndarray, shots: float | np.ndarray | None) -> tuple[float, float]:
    """The mean over the rows of Σ⟨P⟩², and its standard deviation if every ⟨P⟩ is 0.

    Each column is measured with its ``shots``, which add 1/shots to a square. That is taken off.
    """
    variances = np.broadcast_to(0.0 if shots is None else 1 / shots, means.shape[1])
    squares = (np.mean(means**2, axis=0) - variances) / (1 - variances).clip(0.5)
    return float(squares.sum()), float(np.sqrt(2 * np.sum(variances**2) / len(means)))


def contrast(
    diagonal: np.ndarray,
    n_qubits: int,
    shots: int | None,
    backend: str,
    usual: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's λ, from its measured overlap with itself: K = λ² + (1 − λ²)·2⁻ⁿ.

    Whether the device leaves any signal is judged from the ``usual`` self-overlaps: those of the
    training rows, or by default ``diagonal`` itself.
    """
    if usual is None:
        usual = diagonal
    floor = 0.5**n_qubits
    signal = (diagonal - floor) / (1 - floor)  # λ²
    usual_signal = (usual.mean() - floor) / (1 - floor)
    # The standard deviation that the shots would give the usual signal, if all were noise.
    shot_noise = np.sqrt(floor / (1 - floor) / (shots * len(usual))) if shots else 0.0
    if not has_signal(usual_signal, shot_noise):
        raise NoSignalError(
            f"No signal is left on {backend}: a row's overlap with itself reads "
            f"{usual.mean():.3g}, where pure noise gives {floor:.3g}, so mitigation would only "
            "amplify noise. Use fewer qubits, linear entanglement or more shots; "
            "mitigate=False gives the values as measured."
        )
    # One unlucky count must not blow up its row.
    return np.sqrt(signal.clip(usual_signal / 2))


def rescale(gram: np.ndarray, rows: np.ndarray, columns: np.ndarray, n_qubits: int) -> np.ndarray:
    """Divide out the contrasts of rows and columns, in place."""
    floor = 0.5**n_qubits
    gram -= floor
    gram /= rows
    gram /= columns
    gram += floor
    return gram.clip(0, 1, out=gram)


def noise_of(gram: np.ndarray) -> float:
    """The size of the most negative eigenvalue. No smaller eigenvalue can be told from noise."""
    return max(0.0, -float(np.linalg.eigvalsh((gram + gram.T) / 2)[0]))


def repair(gram: np.ndarray) -> np.ndarray:
    """The nearest symmetric positive semidefinite matrix. A valid one comes back unchanged."""
    symmetric = (gram + gram.T) / 2
    values, vectors = np.linalg.eigh(symmetric)
    if values[0] >= -1e-12 * values[-1]:
        return symmetric
    root = vectors[:, values > 0] * np.sqrt(values[values > 0])
    return root @ root.T
