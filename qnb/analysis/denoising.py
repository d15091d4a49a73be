"""States, noise, controls and bounds for judging a denoiser. Stacks are of density matrices."""

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from scipy.stats import binom

from ..execution.noisy import RateNoise
from ..refusals import Number, Whole, check


def pure(vectors: ArrayLike) -> np.ndarray:
    """The density matrix of each statevector."""
    vectors = np.atleast_2d(np.asarray(vectors, dtype=complex))
    return vectors[:, :, None] * vectors.conj()[:, None]


def ghz_states(qubits: int, phases: ArrayLike) -> np.ndarray:
    """(|0…0⟩ + e^{iφ}|1…1⟩)/√2 for each phase φ."""
    qubits = check("qubits", qubits, Whole(1))
    vectors = np.zeros((np.size(phases), 2**qubits), complex)
    vectors[:, 0] = 1
    vectors[:, -1] = np.exp(1j * np.asarray(phases))
    return pure(vectors / np.sqrt(2))


def bit_flips(
    states: np.ndarray, rate: float, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Flip each qubit with chance ``rate``: the exact mixture, or with ``rng`` a random outcome."""
    check("rate", rate, Number(0, 1))
    strings = np.arange(states.shape[1])
    for qubit in range(len(strings).bit_length() - 1):
        flipped = strings ^ (1 << qubit)
        chance = rate if rng is None else rng.random((len(states), 1, 1)) < rate
        states = (1 - chance) * states + chance * states[:, flipped][:, :, flipped]
    return states


def depolarised(circuit: QuantumCircuit, rate: float) -> np.ndarray:
    """A stack of one state: the circuit's, with the noise of the backend ``depolarizing:rate``."""
    noisy = RateNoise(f"depolarizing:{rate}")
    ready = noisy.as_run(circuit)
    ready.remove_final_measurements()
    ready.save_density_matrix()
    result = noisy.aer_simulator().run(ready, method="density_matrix", shots=1).result()
    return np.array([result.data()["density_matrix"]])


def overlaps(states: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """tr(state·target) for each pair, which is the fidelity where the target is pure."""
    return np.einsum("...ij,...ji->...", states, targets).real


def best_constant(targets: np.ndarray) -> float:
    """The highest mean fidelity open to a denoiser that ignores its input."""
    return float(np.linalg.eigvalsh(targets.mean(axis=0))[-1])


def ghz_bound(qubits: int, rate: float) -> float:
    """The highest fidelity of any channel on GHZ states of uniform phase, after bit flips.

    No channel can tell a set of flips from its complement. Undoing the likelier one fails with
    chance p_L, which turns φ into -φ and leaves a mean fidelity of 1/2: so the bound is 1 - p_L/2.
    """
    qubits = check("qubits", qubits, Whole(1))
    check("rate", rate, Number(0, 1))
    chances = binom.pmf(np.arange(qubits + 1), qubits, rate)
    return float(1 - np.minimum(chances, chances[::-1]).sum() / 4)


def bottleneck_bound(vector: np.ndarray) -> float:
    """A cap on the fidelity with one pure target, for a last layer that grows from one qubit.

    That qubit is all that links the earlier outputs to the later ones, so only two Schmidt
    coefficients survive each such cut.
    """
    cuts = (vector.reshape(2**k, -1) for k in range(len(vector).bit_length()))
    return float(min((np.linalg.svdvals(cut)[:2] ** 2).sum() for cut in cuts))
