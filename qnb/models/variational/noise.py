"""Detection of a backend whose noise leaves a variational classifier no signal."""

import numpy as np

from ...execution.backend import Backend
from ...execution.ideal import Ideal
from ...simulator.frozen import Frozen
from ..mitigation import NoSignalError, has_signal

PROBE_ROW_COUNT = 64
# Predictions are evidence about a device only if the sum of squares of their centred exact
# parities is this large, and their shots resolve the contrast to this standard error.
MIN_SUM_OF_SQUARES = 4.0
MAX_STANDARD_ERROR = 0.05


def check_simulated_signal(
    backend: Backend, circuit: Frozen, values: np.ndarray, shots: int | None
) -> None:
    """Raise NoSignalError if a noisy simulator's parities for ``values`` vanish at ``shots``."""
    exact = _compute_centred_parities(circuit, values)
    if exact @ exact > 1e-12:
        noisy = backend.parities(circuit, values, rng=0)[:, 0]
        shot_noise = (shots * len(values)) ** -0.5 if shots else 0.0
        _check_contrast(backend, noisy, exact, shot_noise)


def check_measured_signal(
    backend: Backend, circuit: Frozen, values: np.ndarray, measured: np.ndarray, shots: int | None
) -> None:
    """Raise NoSignalError if the parities ``measured`` for ``values`` show that there is no signal.

    This runs nothing on ``backend``. Too few rows or shots are inconclusive, and pass.
    """
    exact = _compute_centred_parities(circuit, values)
    if exact @ exact >= MIN_SUM_OF_SQUARES:
        shot_noise = (shots * (exact @ exact)) ** -0.5 if shots else 0.0
        if shot_noise <= MAX_STANDARD_ERROR:
            _check_contrast(backend, measured, exact, shot_noise)


def _compute_centred_parities(circuit: Frozen, values: np.ndarray) -> np.ndarray:
    """Return the exact parities minus their mean, or zeros if they cannot be simulated."""
    try:
        parities = Ideal().parities(circuit, values)[:, 0]
    except ValueError:  # The circuit is too entangled, or not unitary.
        return np.zeros(len(values))
    return parities - parities.mean()


def _check_contrast(
    backend: Backend, noisy: np.ndarray, exact: np.ndarray, shot_noise: float
) -> None:
    """Test the regression slope of the ``noisy`` parities on the centred ``exact`` ones."""
    contrast = float(noisy @ exact / (exact @ exact))
    if not has_signal(contrast, shot_noise):
        raise NoSignalError(
            f"No signal is left on {backend.name}: the parities keep {max(contrast, 0):.2%} of "
            "their noiseless amplitude. Use a shallower circuit (fewer reps), more shots or "
            "another backend."
        )
