"""Detect a measured QAOA distribution that holds nothing but noise."""

import numpy as np

from ..mitigation import NoSignalError
from ..qaoa import by_cut

MIN_SIGNAL = 1e-4  # A smaller signal raises even if the probabilities are exact.
USABLE_SIGNAL = 0.5  # A measurement that is consistent with this signal never raises.
Z_THRESHOLD = 3


def check_signal(
    measured: np.ndarray, ideal: np.ndarray, shots: int | None, backend_name: str
) -> None:
    """Raise NoSignalError if the ``measured`` bitstring probabilities are only noise.

    The signal is the least-squares λ in ``measured = λ·ideal + (1 − λ)·uniform``, over cuts. The
    error needs λ to be both consistent with 0 and significantly below USABLE_SIGNAL, so that few
    ``shots``, or an ``ideal`` distribution close to uniform, are not blamed on the backend.
    """
    measured, ideal = by_cut(measured), by_cut(ideal)
    uniform = 1 / len(ideal)
    contrast = ideal - uniform
    if np.allclose(contrast / uniform, 0):
        return
    shot_scores = contrast / (contrast @ contrast)  # Their mean over the shots estimates λ.

    def compute_margin(signal: float) -> float:
        variance = (uniform + signal * contrast) @ (shot_scores - signal) ** 2
        return Z_THRESHOLD * np.sqrt(variance / shots) if shots else 0.0

    signal = measured @ shot_scores
    noise_threshold = max(MIN_SIGNAL, compute_margin(0))
    if signal < min(noise_threshold, USABLE_SIGNAL - compute_margin(USABLE_SIGNAL)):
        raise NoSignalError(
            f"No signal is left on {backend_name}: the QAOA circuit retains {max(signal, 0):.2g} "
            f"of its ideal signal, below the threshold of {noise_threshold:.2g} for shots={shots}, "
            "so the cut would be random. Use a smaller coreset_size or depth, more shots, or a "
            "backend with less noise."
        )
