"""A kernel's alignment and its gradient by 2n parameters, beside PennyLane with JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pennylane as qml

import qnb
from qnb.models.alignment import alignment_function

from .timing import best, race

jax.config.update("jax_enable_x64", True)
ROWS, rng = 200, np.random.default_rng(0)


def with_qnb(X, y):
    circuit = qnb.feature_map("z_zz", X.shape[1], reps=2, entanglement="linear")
    function = alignment_function(circuit, y)

    def both(weights):
        value, slopes = function(weights[0] * X + weights[1])
        return value, np.array([(slopes * X).sum(axis=0), slopes.sum(axis=0)])

    return both


def with_jax(X, y):
    width, goal = X.shape[1], y - y.mean()

    @qml.qnode(qml.device("default.qubit", wires=width), interface="jax")
    def state(x):
        for _ in range(2):
            for k in range(width):
                qml.Hadamard(k)
                qml.RZ(2 * x[k], k)
            for k in range(width - 1):
                qml.IsingZZ(2 * (np.pi - x[k]) * (np.pi - x[k + 1]), [k, k + 1])
        return qml.state()

    def alignment(weights):
        states = jax.vmap(state)(weights[0] * X + weights[1])
        gram = abs(states @ states.conj().T) ** 2
        gram = gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()
        return goal @ gram @ goal / jnp.linalg.norm(gram) / (goal @ goal)

    compiled = jax.jit(jax.value_and_grad(alignment))
    return lambda weights: jax.block_until_ready(compiled(weights))


for width, target in (4, 2), (8, 4), (12, 8):
    X, y = rng.random((ROWS, width)), rng.integers(2, size=ROWS)
    ours, theirs, weights = with_qnb(X, y), with_jax(X, y), rng.uniform(0, 0.3, (2, width))
    for mine, expected in zip(ours(weights), theirs(weights), strict=True):
        np.testing.assert_allclose(mine, expected, atol=1e-8)
    times = [best(lambda job=job: job(weights), 60 // width) for job in (ours, theirs)]
    job = f"Alignment and gradient, {ROWS} × {width}"
    race(job, times[0], "PennyLane with JAX", times[1], target)
