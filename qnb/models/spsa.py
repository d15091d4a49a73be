"""Simultaneous perturbation stochastic approximation (SPSA; Spall, 1992)."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import OptimizeResult

INITIAL_STEP_NORM = 0.4
INITIAL_PERTURBATION = 0.1
PERTURBATION_DECAY = 0.101  # Spall's exponent.
MOMENTUM = 0.8
VARIANCE_DECAY = 0.9


def spsa(
    cost: Callable[[np.ndarray], float],
    start: np.ndarray,
    rng: np.random.Generator,
    *,
    steps: int = 100,
    callback: Callable[[np.ndarray, float], object] | None = None,
    fixed: tuple[float, float] | None = None,
) -> OptimizeResult:
    """Minimise ``cost`` with two evaluations per step, and return a result with ``x`` and ``fun``.

    The gradient estimate is averaged and divided by its running root mean square, as in Adam, and
    the learning rate decays linearly to zero. A rate that is calibrated once, at ``start``, is too
    small for a log loss, whose gradient is much larger there than near a minimum.

    ``fixed=(learning_rate, perturbation)`` selects plain SPSA with those constants instead.
    ``callback(x, estimated_cost)`` is called at each step, and may raise ``StopIteration``.
    """
    rng = np.random.default_rng(int(rng.integers(2**31)))
    x = start
    velocity = np.zeros(len(start))
    mean_square = 0.0
    for step in range(1, steps + 1):
        perturbation = fixed[1] if fixed else INITIAL_PERTURBATION / step**PERTURBATION_DECAY
        direction = 1 - 2 * rng.binomial(1, 0.5, len(x))
        forward = cost(x + perturbation * direction)
        backward = cost(x - perturbation * direction)
        slope = (forward - backward) / (2 * perturbation)
        if callback:
            try:
                callback(x, (forward + backward) / 2)
            except StopIteration:
                break
        if fixed:
            x = x - fixed[0] * slope * direction
            continue
        mean_square = VARIANCE_DECAY * mean_square + (1 - VARIANCE_DECAY) * slope**2
        rms_slope = np.sqrt(mean_square / (1 - VARIANCE_DECAY**step)) or 1.0
        velocity = MOMENTUM * velocity + (1 - MOMENTUM) * slope / rms_slope * direction
        learning_rate = INITIAL_STEP_NORM / np.sqrt(len(x)) * (1 - (step - 1) / steps)
        x = x - learning_rate * velocity
    return OptimizeResult(x=x, fun=cost(x))
