"""A dissipative quantum neural network, trained to denoise states."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitError
from scipy.optimize import minimize
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..parallel.threads import one_blas_thread
from ..refusals import Whole, check
from ..simulator.rewriting import without_opening_resets
from .estimator import restore_on_error

MAX_WIDTH = 7
MAX_NEIGHBOURS = 10  # a layer's channel has 4^(a+b) entries
ESCAPE_STEPS = 30


class QuantumAutoencoder(BaseEstimator):
    """A quantum autoencoder (Beer et al., 2020; Achache, Horesh and Smolin, 2020).

    A layer from a to b qubits adds b qubits in |0⟩, applies U_j = exp(iΣ K_σ σ) to all the inputs
    and output j in turn, over every Pauli string σ, then discards the inputs. Training maximises
    the mean of tr(target·output) in simulation, by L-BFGS on exact gradients. The targets may be
    clean, or other noisy copies of the same states.

    Parameters
    ----------
    layers : qubits in each layer: at most 7, and at most 10 in two neighbours together.
    starts : random starts, of which the best on the training pairs is kept.
    max_iter : L-BFGS iterations for each start.
    random_state : seed for the starts. None is seed 0, so a repeated fit exports the same circuit.

    Attributes
    ----------
    unitaries_ : for each layer, its U_j, with the output as the highest qubit.
    fidelity_ : the mean overlap on the training pairs.
    history_ : for each start, that overlap after each iteration.
    n_parameters_ : how many coefficients K there are.
    """

    def __init__(
        self,
        layers: Sequence[int] = (3, 1, 3),
        *,
        starts: int = 8,
        max_iter: int = 500,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        self.layers = layers
        self.starts = starts
        self.max_iter = max_iter
        self.random_state = random_state

    @restore_on_error
    @one_blas_thread()
    def fit(self, noisy: ArrayLike, targets: ArrayLike) -> Self:
        """Learn to turn each of a stack of density matrices into its target."""
        layers = _check_layers(self.layers)
        start_count = check("starts", self.starts, Whole(1))
        max_iter = check("max_iter", self.max_iter, Whole(1))
        generators = np.random.Generator, np.random.RandomState
        random_state = check("random_state", self.random_state, Whole(0), *generators, None)
        inputs, targets = _pairs(noisy, targets, layers)
        rng = np.random.default_rng(random_state or 0)
        spread = _initial_spread(layers)

        descents = []
        for start in range(start_count):
            x = rng.normal(0, spread)
            if start % 2 == 0:
                # A constant output is a strong local optimum. Against the targets less their
                # mean it scores nothing, so a few such steps lead away from it.
                x = _descend(x, layers, inputs, targets - targets.mean(axis=0), ESCAPE_STEPS).x
            descents.append(_descend(x, layers, inputs, targets, max_iter))
        best = max(descents, key=lambda descent: descent.overlaps[-1])

        self.layers_ = layers
        self.n_parameters_ = len(best.x)
        self.unitaries_ = [_exponential(M)[0] for M in _generators(best.x, layers)]
        self.fidelity_ = best.overlaps[-1]
        self.history_ = [descent.overlaps for descent in descents]
        return self

    @one_blas_thread()
    def transform(self, noisy: ArrayLike) -> np.ndarray:
        """The output density matrix for each input."""
        check_is_fitted(self)
        states = _states(noisy, self.layers_[0], "noisy")
        for unitaries in self.unitaries_:
            states = states @ _channel(unitaries)[0]
        return states.reshape(len(states), 2 ** self.layers_[-1], -1)

    def score(self, noisy: ArrayLike, targets: ArrayLike) -> float:
        """The mean of tr(target·output), which is the fidelity for pure targets."""
        outputs = self.transform(noisy)
        _, targets = _pairs(noisy, targets, self.layers_)
        return float(np.vdot(targets, outputs).real / len(outputs))

    def circuit(
        self,
        prepare: QuantumCircuit,
        target: QuantumCircuit | None = None,
        *,
        swap: bool = True,
        resets: bool = True,
    ) -> QuantumCircuit:
        """The trained network as a circuit that acts on the state made by ``prepare``.

        Discarded qubits are reset and used again. Without ``target``, the output qubits are
        measured. With it, a swap test against its state gives one bit, and the overlap is
        2·P(0) − 1; that takes 2m + 2 qubits for [m,1,m]. For a narrow device, ``swap=False``
        undoes ``target`` on the outputs instead, and the overlap is P(0…0), on m + 1 qubits.
        ``resets=False`` takes fresh qubits instead, for a backend that runs only unitaries. Both
        circuits may hold parameters.
        """
        check_is_fitted(self)
        first, last = self.layers_[0], self.layers_[-1]
        for name, given, wanted in ("prepare", prepare, first), ("target", target, last):
            if given is not None and (given.num_qubits != wanted or given.num_clbits):
                raise ValueError(f"{name} must have {wanted} qubits and no classical bits.")
        width = max(map(sum, pairwise(self.layers_))) if resets else sum(self.layers_)
        swap_test = swap and target is not None
        if swap_test:
            circuit = QuantumCircuit(width + last + 1, 1, name="autoencoder")
        else:
            circuit = QuantumCircuit(width, last, name="autoencoder")

        circuit.compose(prepare, range(first), inplace=True)
        outputs = self._append_layers(circuit, width, resets)
        if swap_test:
            _append_swap_test(circuit, outputs, target, spare=range(width, circuit.num_qubits))
        else:
            if target is not None:
                circuit.compose(_invert_preparation(target), outputs, inplace=True)
            circuit.measure(outputs, range(last))
        return circuit

    def _append_layers(self, circuit: QuantumCircuit, width: int, resets: bool) -> list[int]:
        """Add the network on the first ``width`` qubits, and return those that hold its output."""
        inputs = list(range(self.layers_[0]))
        used = set(inputs)
        for unitaries in self.unitaries_:
            taken = inputs if resets else used
            free = [qubit for qubit in range(width) if qubit not in taken]
            outputs = free[: len(unitaries)]
            for qubit, unitary in zip(outputs, unitaries, strict=True):
                if qubit in used:
                    circuit.reset(qubit)
                circuit.unitary(unitary, [*inputs, qubit])
            used.update(outputs)
            inputs = outputs
        return inputs


def _invert_preparation(target: QuantumCircuit) -> QuantumCircuit:
    """Return the circuit that maps the state prepared by ``target`` back to |0…0⟩."""
    try:
        return without_opening_resets(target).inverse()
    except CircuitError as error:
        raise ValueError(
            f"swap=False needs a target that can be inverted: {error.message} Use swap=True."
        ) from error


def _append_swap_test(
    circuit: QuantumCircuit, qubits: list[int], target: QuantumCircuit, spare: Sequence[int]
) -> None:
    """Compare the qubits with the target's state, which is made on the ``spare`` ones."""
    *reference, control = spare
    circuit.compose(target, reference, inplace=True)
    circuit.h(control)
    for pair in zip(qubits, reference, strict=True):
        circuit.cswap(control, *pair)
    circuit.h(control)
    circuit.measure(control, 0)


# From the gradient in an output to that in the input.
type Pullback = Callable[[np.ndarray], np.ndarray]


class _Descent(NamedTuple):
    """Where L-BFGS ends, and the mean overlap along the way."""

    x: np.ndarray
    overlaps: list[float]


def _initial_spread(layers: tuple[int, ...]) -> np.ndarray:
    """Each parameter's standard deviation at the start: that of K ~ N(0, (3/2^(a+1))²).

    A generator is held as a real matrix, a rotation of its K that L-BFGS cannot tell from them.
    """
    return np.concatenate(
        [np.full(b * 4 ** (a + 1), 3 / 2 ** ((a + 1) / 2)) for a, b in pairwise(layers)]
    )


def _descend(
    x: np.ndarray, layers: tuple[int, ...], inputs: np.ndarray, targets: np.ndarray, steps: int
) -> _Descent:
    first_loss, _ = _loss(x, layers, inputs, targets)
    overlaps = [-first_loss]
    result = minimize(
        _loss,
        x,
        args=(layers, inputs, targets),
        method="L-BFGS-B",
        jac=True,
        callback=lambda intermediate_result: overlaps.append(-float(intermediate_result.fun)),
        options={"maxiter": steps, "ftol": 1e-8, "gtol": 1e-8},
    )
    return _Descent(x=result.x, overlaps=overlaps)


def _loss(
    x: np.ndarray, layers: tuple[int, ...], states: np.ndarray, targets: np.ndarray
) -> tuple[float, np.ndarray]:
    """Minus the mean overlap, and its gradient by backpropagation."""
    tape = []
    for generators in _generators(x, layers):
        unitaries, to_generators = _exponential(generators)
        channel, to_unitaries = _channel(unitaries)
        tape.append((states, channel, to_unitaries, to_generators))
        states = states @ channel
    loss = -float(np.vdot(targets, states).real) / len(states)

    gradients = []
    by_output = targets  # The total overlap's gradient in a layer's output.
    for inputs, channel, to_unitaries, to_generators in reversed(tape):
        by_channel = inputs.conj().T @ by_output
        gradients.append(to_generators(to_unitaries(by_channel)).ravel())
        by_output = by_output @ channel.conj().T
    return loss, np.concatenate(gradients[::-1]) / -len(targets)


def _generators(x: np.ndarray, layers: tuple[int, ...]) -> list[np.ndarray]:
    """The parameters as a stack for each layer, with a real matrix for each output qubit."""
    stacks = []
    for a, b in pairwise(layers):
        stacks.append(x[: b * 4 ** (a + 1)].reshape(b, 2 ** (a + 1), -1))
        x = x[stacks[-1].size :]
    return stacks


def _exponential(M: np.ndarray) -> tuple[np.ndarray, Pullback]:
    """exp(iH), where H has M's symmetric part as its real part and the rest as its imaginary."""
    values, Q = np.linalg.eigh((0.5 + 0.5j) * M + (0.5 - 0.5j) * M.mT)
    half = np.exp(0.5j * values)[:, None]
    Qh = Q.conj().mT

    def pullback(G: np.ndarray) -> np.ndarray:
        # Divided differences of exp(iλ), in a form that holds for equal eigenvalues too.
        gaps = values[:, None] - values[:, :, None]
        slopes = 1j * half * half.mT * np.sinc(gaps / (2 * np.pi))
        G = Q @ (slopes.conj() * (Qh @ G @ Q)) @ Qh
        return ((0.5 - 0.5j) * G + (0.5 + 0.5j) * G.mT).real

    return Q * half**2 @ Qh, pullback


def _channel(unitaries: np.ndarray) -> tuple[np.ndarray, Pullback]:
    """A layer's channel, as a matrix that multiplies flattened density matrices on their right."""
    A, B = unitaries.shape[1] // 2, 2 ** len(unitaries)  # The dimensions of input and output.
    steps = unitaries[:, :, :A].reshape(-1, 2, 1, A, A)  # each output starts in |0⟩
    stages = [np.eye(A)[None]]  # axes: the outputs so far, the inputs now, the inputs at first
    for step in steps:
        stages.append((step @ stages[-1]).reshape(-1, A, A))
    kraus = stages.pop().transpose(2, 0, 1).reshape(A * B, A)

    def pullback(G: np.ndarray) -> np.ndarray:
        G = 2 * G.reshape(A, A, B, B).transpose(0, 2, 1, 3).reshape(A * B, -1) @ kraus
        G = G.reshape(A, B, A).transpose(1, 2, 0)
        by_unitary = np.zeros_like(unitaries)
        for j in reversed(range(len(steps))):
            G = G.reshape(2, -1, A, A)
            by_unitary[j, :, :A] = (G @ stages[j].conj().mT).sum(axis=1).reshape(-1, A)
            G = (steps[j].conj().mT @ G).sum(axis=0)
        return by_unitary

    choi = kraus @ kraus.conj().T
    return choi.reshape(A, B, A, B).transpose(0, 2, 1, 3).reshape(A * A, B * B), pullback


def _check_layers(layers: Sequence[int]) -> tuple[int, ...]:
    whole = np.ndim(layers) == 1 and all(n in Whole(1) for n in layers)
    if not whole or len(layers) < 2:
        raise ValueError(f"layers must list two or more positive whole numbers, not {layers!r}.")
    if max(layers) > MAX_WIDTH or max(map(sum, pairwise(layers))) > MAX_NEIGHBOURS:
        raise ValueError(
            f"layers={layers!r} is past the limit of {MAX_WIDTH} qubits in a layer and "
            f"{MAX_NEIGHBOURS} in two neighbouring layers together."
        )
    return tuple(map(int, layers))


def _pairs(
    noisy: ArrayLike, targets: ArrayLike, layers: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    inputs = _states(noisy, layers[0], "noisy")
    wanted = _states(targets, layers[-1], "targets")
    if len(inputs) != len(wanted):
        raise ValueError(f"There are {len(inputs)} noisy states but {len(wanted)} targets.")
    return inputs, wanted


def _states(states: ArrayLike, qubits: int, name: str) -> np.ndarray:
    """A stack of density matrices, checked, and flattened to a row each."""
    states = np.asarray(states, dtype=complex)
    side = 2**qubits
    if states.shape[1:] != (side, side) or not len(states):
        raise ValueError(
            f"{name} must be a stack of {qubits}-qubit density matrices, of shape "
            f"(states, {side}, {side}), not {states.shape}."
        )

    def refuse(faulty: np.ndarray, fault: str) -> None:
        if faulty.any():
            raise ValueError(f"{name}[{faulty.argmax()}] is not a density matrix: it {fault}.")

    refuse(~np.isfinite(states).all(axis=(1, 2)), "holds NaN or infinity")
    refuse(abs(states - states.conj().mT).max(axis=(1, 2)) > 1e-5, "is not Hermitian")
    refuse(abs(np.trace(states, axis1=1, axis2=2) - 1) > 1e-5, "does not have trace 1")
    refuse(np.linalg.eigvalsh(states)[:, 0] < -1e-5, "has a negative eigenvalue")
    return states.reshape(len(states), -1)
