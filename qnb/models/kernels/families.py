"""Families of kernels, whose settings are still open. None of them sees a label."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from qiskit import QuantumCircuit

from ...execution.backend import Backend
from ...execution.ideal import Ideal
from ...simulator.frozen import Frozen
from ...simulator.gradients import ExactGram
from ..circuits import encodes_amplitudes, frozen_map
from ..mitigation import repair
from .gram import (
    CircuitKernel,
    GaussianKernel,
    Kernel,
    ProjectedKernel,
    QuantumKernel,
    StoredKernel,
    gaussian_with_gradient,
)
from .measurement import BlochVectors, Call, Measurement, Pairs, States, count_bases

ENTANGLED_SCALES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
PRODUCT_SCALES = (0.03, 0.1, 0.3, 0.6, 1.2, 2.4)
GAUSSIAN_SCALES = (0.1, 0.25, 0.6, 1.5, 4.0, 10.0)
LARGE_SCALES = (0.5, 1.0, 2.0, np.pi, 2 * np.pi)
LARGE_GAUSSIAN_SCALES = (1.0, 2.5, 3.2, 5.0, 6.3, 8.0, 13.0, 16.0, 25.0, 40.0, None)
LARGE_SCALE_QUBITS = 10  # On more, an entangled kernel at a large scale is the identity matrix.
# One qubit's kernel has rank 3, and k qubits on one feature have rank 2k + 1. So the "auto" map
# is also tried as copies of the product map: with these total widths, or the last two if there are
# over two features.
REPLICATED_WIDTHS = (4, 8, 16, 32)
MAX_REPLICATED_FEATURES = 10
GAMMAS = (0.1, 1.0)
PLANNED_BASES = 3**5  # A plan tries states only up to this many bases a row.

# The "scale", and whatever else picks a kernel from its family or tunes a solver, such as "C".
type Setting = dict[str, Any]
# From a table of values to its Gram matrix, and to the function that turns a gradient by the
# matrix's entries into the gradient by the values.
type Differentiable = Callable[[np.ndarray], tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]]
type Seed = int | np.random.Generator


class Rehearsed(NamedTuple):
    """A setting's Gram matrix to train on, and the same values as new rows would get them."""

    setting: Setting
    gram: np.ndarray
    held_out: np.ndarray
    indefinite: bool = False  # Whether each value has its own noise, so no features explain them.


class KernelFamily(ABC):
    """The kernels that a model chooses among. Only ``scales`` and ``kernel`` must be written."""

    variants_were_asked_for: bool = False  # Then they are tried, whatever else is fixed.

    @property
    @abstractmethod
    def scales(self) -> Sequence[float]:
        """The ranges of angles that are worth trying, in rising order."""

    @abstractmethod
    def kernel(self, angles: np.ndarray, setting: Setting, seed: Seed) -> Kernel:
        """The kernel with this setting, for these training rows, which are scaled already."""

    def variants(self) -> list[Setting]:
        """Other settings to try at every scale, where a solver can afford it."""
        return []

    def large_settings(self) -> list[Setting]:
        """Settings at large angle scales, which seldom help, and sometimes win outright."""
        return []

    def list_replicated_settings(self) -> list[Setting]:
        """Return the settings that put each feature on several qubits."""
        return []

    @property
    def suits_unscaled(self) -> bool:
        """Whether the values as given are as likely to suit it as any scale is."""
        return False

    def rehearse(
        self, angles: np.ndarray, setting: Setting, rng: np.random.Generator
    ) -> Iterator[Rehearsed]:
        """A Gram matrix that costs no device time, for each way to complete the setting."""
        gram = self.kernel(angles, setting, rng).evaluate(angles)
        yield Rehearsed(setting, gram=gram, held_out=gram)

    def exact(self) -> Self:
        """The family without noise."""
        return self

    @property
    def n_weights(self) -> int:
        """How many weights the kernel has to train."""
        return 0

    def bind(self, weights: np.ndarray, unscaled_weights: np.ndarray) -> Self:
        """The family with its weights fixed: for scaled rows, and for the values as given."""
        return self

    def differentiable(self, n_rows: int, setting: Setting) -> Differentiable:
        """The exact Gram matrix of a table whose columns are the angles, and then the weights."""
        raise ValueError(f"scale='learn' needs gradients, and {type(self).__name__} has none.")


class GaussianFamily(KernelFamily):
    """The classical RBF kernel, whose only setting is the scale."""

    scales = GAUSSIAN_SCALES

    def kernel(self, angles: np.ndarray, setting: Setting, seed: Seed) -> Kernel:
        return GaussianKernel()

    def large_settings(self) -> list[Setting]:
        return [{"scale": scale} for scale in LARGE_GAUSSIAN_SCALES]

    def differentiable(self, n_rows: int, setting: Setting) -> Differentiable:
        return gaussian_with_gradient


@dataclass
class StoredFamily(KernelFamily):
    """One Gram matrix for many fits. A row's only feature is its index in the matrix."""

    gram: np.ndarray
    scales = ()

    def __deepcopy__(self, memo: dict) -> Self:  # So that `clone` does not copy the matrix.
        return self

    def kernel(self, angles: np.ndarray, setting: Setting, seed: Seed) -> Kernel:
        return StoredKernel(self.gram)


@lru_cache(maxsize=16)
def build_replicated_map(n_features: int, copy_count: int, reps: int) -> Frozen:
    """Return ``copy_count`` parallel copies of the "z" map, which all read the same features."""
    product_map = frozen_map("z", n_features, reps, "full").circuit
    circuit = QuantumCircuit(n_features * copy_count, name=f"'z' map in {copy_count} copies")
    for qubits in np.arange(circuit.num_qubits).reshape(copy_count, n_features):
        circuit.compose(product_map, qubits.tolist(), inplace=True)
    return Frozen(circuit)


@dataclass(frozen=True, kw_only=True)
class CircuitFamily(KernelFamily):
    """The kernels of a feature map on a backend.

    Attributes:
        feature_map: The map's name, or the user's circuit.
        circuits: The map for each number of repetitions, the usual number first. Its parameters
            are the ``n_features`` inputs, and then any weights.
        unscaled_circuit: The user's circuit, for the values as given. None for a named map.
        map_is_open: Whether a plan may take the product map instead.
        qubits_per_feature: The numbers of copies of the product map that the search may try.
    """

    feature_map: str | QuantumCircuit
    circuits: dict[int, Frozen]
    n_features: int
    backend: Backend
    shots: int | None
    measurement: type[Measurement]
    mitigate: bool = True
    unscaled_circuit: Frozen | None = None
    variants_were_asked_for: bool = False
    map_is_open: bool = False
    qubits_per_feature: tuple[int, ...] = ()

    @abstractmethod
    def kernel(self, angles: np.ndarray, setting: Setting, seed: Seed) -> CircuitKernel: ...

    def reps(self, setting: Setting) -> int:
        """The repetitions of a setting, or the usual number if it names none."""
        return int(setting.get("reps") or next(iter(self.circuits)))

    def circuit(self, setting: Setting) -> Frozen:
        """The feature map of a setting."""
        if self.unscaled_circuit and "scale" in setting and setting["scale"] is None:
            return self.unscaled_circuit
        if copy_count := setting.get("qubits_per_feature"):
            return build_replicated_map(self.n_features, int(copy_count), self.reps(setting))
        return self.circuits[self.reps(setting)]

    def on_backend(self, backend: Backend, shots: int | None) -> Self:
        """Return the family on ``backend``, without the replicated maps that are too wide."""
        max_width = backend.max_search_width
        counts = tuple(k for k in self.qubits_per_feature if k * self.n_features <= max_width)
        return replace(self, backend=backend, shots=shots, qubits_per_feature=counts)

    @property
    def suits_unscaled(self) -> bool:
        return self.unscaled_circuit is not None

    @property
    def _entangles(self) -> bool:
        return self.circuit({}).circuit.num_nonlocal_gates() > 0

    @property
    def scales(self) -> Sequence[float]:
        return ENTANGLED_SCALES if self._entangles else PRODUCT_SCALES

    def variants(self) -> list[Setting]:
        return [{"reps": reps} for reps in list(self.circuits)[1:]]

    def large_settings(self) -> list[Setting]:
        if self._entangles and self.circuit({}).circuit.num_qubits > LARGE_SCALE_QUBITS:
            return []
        scales = LARGE_SCALES if self.suits_unscaled else (*LARGE_SCALES, None)
        return [{"scale": scale, "reps": reps} for reps in self.circuits for scale in scales]

    def list_replicated_settings(self) -> list[Setting]:
        # More features leave the rows further apart, and so need a wider kernel.
        scale = PRODUCT_SCALES[-1] if self.n_features <= 2 else PRODUCT_SCALES[-2]
        return [{"scale": scale, "qubits_per_feature": count} for count in self.qubits_per_feature]

    def exact(self) -> Self:
        return replace(self, backend=Ideal(), shots=None)

    def in_rehearsal(self, setting: Setting) -> Self:
        """The family in a simulation of its backend, with the shots that the backend would take."""
        rehearsal = self.backend.rehearsal(self.circuit(setting))
        return replace(self, backend=rehearsal, shots=self.backend.shots(self.shots))

    @property
    def is_exact(self) -> bool:
        """Whether it has neither noise nor shots."""
        return not (self.backend.noisy or self.backend.shots(self.shots))

    @property
    def n_weights(self) -> int:
        return max(0, len(self.circuit({}).columns) - self.n_features)

    def bind(self, weights: np.ndarray, unscaled_weights: np.ndarray) -> Self:
        if not self.n_weights:
            return self

        def bound(setting: Setting, values: np.ndarray) -> Frozen:
            circuit = self.circuit(setting).circuit
            by_parameter = dict(zip(circuit.parameters[self.n_features :], values, strict=True))
            return Frozen(circuit.assign_parameters(by_parameter))

        unscaled = bound({"scale": None}, unscaled_weights)
        return replace(self, circuits={1: bound({}, weights)}, unscaled_circuit=unscaled)

    def differentiable(self, n_rows: int, setting: Setting) -> Differentiable:
        if isinstance(self.feature_map, QuantumCircuit) and encodes_amplitudes(self.feature_map):
            raise ValueError(
                "A kernel with amplitude encoding cannot be trained. Bind the circuit's weights, "
                "and use a scale other than 'learn'."
            )
        return ExactGram(self.circuit(setting), n_rows)

    def calls(self, setting: Setting, n_rows: int, n_columns: int | None = None) -> list[Call]:
        """The calls to train on these rows, or to compare them with ``n_columns`` others."""
        measurement = self.measurement(
            circuit=self.circuit(setting), backend=self.backend, mitigate=self.mitigate
        )
        return measurement.calls(n_rows, n_columns)

    def alternatives(self) -> list[Self]:
        """What a plan chooses among: each open map and measurement, on a chip full of copies."""
        maps = [replace(self, backend=self.backend.filled())]
        if self.map_is_open and self.feature_map != "z":
            product = {n: frozen_map("z", self.n_features, n, "full") for n in self.circuits}
            maps.append(replace(maps[0], feature_map="z", circuits=product))
        return [
            replace(family, measurement=measurement)
            for family in maps
            for measurement in family._measurements()
        ]

    def _measurements(self) -> list[type[Measurement]]:
        return [self.measurement]


@dataclass(frozen=True, kw_only=True)
class FidelityFamily(CircuitFamily):
    """A feature map's fidelity kernels. If ``measurement_is_open``, a plan may measure states."""

    measurement: type[Measurement] = Pairs
    measurement_is_open: bool = False

    def kernel(
        self, angles: np.ndarray, setting: Setting, seed: Seed, *, enforce_psd: bool = True
    ) -> QuantumKernel:
        return QuantumKernel(
            self.circuit(setting),
            backend=self.backend,
            shots=self.shots,
            mitigate=self.mitigate,
            enforce_psd=enforce_psd,
            measurement=self.measurement.name,
            random_state=seed,
        )

    def rehearse(
        self, angles: np.ndarray, setting: Setting, rng: np.random.Generator
    ) -> Iterator[Rehearsed]:
        kernel = self.in_rehearsal(setting).kernel(angles, setting, rng, enforce_psd=False)
        measured = kernel.evaluate(angles)
        # Repair also removes noise, and new rows will not have that help.
        gram = repair(measured) if self.mitigate and kernel.may_be_indefinite else measured
        yield Rehearsed(setting, gram=gram, held_out=measured, indefinite=kernel.may_be_indefinite)

    def exact(self) -> Self:
        return replace(super().exact(), measurement=Pairs)

    def _measurements(self) -> list[type[Measurement]]:
        if self.measurement_is_open and count_bases(self.circuit({})) <= PLANNED_BASES:
            return [Pairs, States]
        return [self.measurement]


@dataclass(frozen=True, kw_only=True)
class ProjectedFamily(CircuitFamily):
    """A feature map's projected kernels, whose setting includes their ``gamma``."""

    measurement: type[Measurement] = BlochVectors

    def kernel(self, angles: np.ndarray, setting: Setting, seed: Seed) -> ProjectedKernel:
        return ProjectedKernel(
            self.circuit(setting),
            angles,
            gamma=setting.get("gamma", GAMMAS[-1]),
            backend=self.backend,
            shots=self.shots,
            random_state=seed,
        )

    def rehearse(
        self, angles: np.ndarray, setting: Setting, rng: np.random.Generator
    ) -> Iterator[Rehearsed]:
        kernel = self.in_rehearsal(setting).kernel(angles, setting, rng)
        for gamma in GAMMAS:
            kernel.gamma = gamma  # The kernel remembers its rows, so they are measured once.
            gram = kernel.evaluate(angles)
            yield Rehearsed(setting | {"gamma": gamma}, gram=gram, held_out=gram)
