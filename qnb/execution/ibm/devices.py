"""qiskit-ibm-runtime's snapshots of IBM's devices, simulated with their noise."""

import math
from collections.abc import Hashable, Sequence
from functools import cache, lru_cache, reduce

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import Gate
from qiskit.providers import BackendV2, QubitProperties
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import fake_provider

from ...simulator.frozen import Frozen, freeze
from ...simulator.mps import TooEntangled
from .. import packing
from ..backend import Backend, Circuit, Request
from ..budget import USUAL_SHOT, Tariff, instructions, side_by_side
from ..noisy import Noisy
from ..paths import longest_path
from ..simulated import draw_gram
from ..transpiling import Device

SNAPSHOTS = {
    snapshot.backend_name: snapshot
    for snapshot in vars(fake_provider).values()
    if hasattr(snapshot, "backend_name")
}


@cache
def fake_backend(name: str) -> BackendV2:
    """A snapshot, which is slow to load."""
    return SNAPSHOTS[name]()


@cache
def fake_device(name: str, layout: tuple[int, ...] | None) -> Device:
    """A snapshot's device, shared so that clones transpile once."""
    return Device(name, fake_backend(name).target, layout)


class FakeDevice(Noisy):
    """A snapshot of an IBM device, with the noise that Aer would give it.

    ``layout`` names the device's qubit for each of the circuit's. ``noise=False`` keeps the
    device's gates and coupling, and makes them perfect.
    """

    def __init__(self, name: str, *, layout: Sequence[int] | None = None, noise: bool = True):
        self.name = name
        self.noisy = noise
        self.layout = None if layout is None else tuple(layout)
        self.num_qubits = fake_backend(name).num_qubits
        self.path: tuple[int, ...] = ()  # The only qubits to use, for one copy among many.

    @property
    def device(self) -> Device:
        return fake_device(self.name, self.layout)

    @property
    def max_search_width(self) -> float:
        return 0 if self.layout else super().max_search_width

    def as_run(self, circuit: Circuit) -> QuantumCircuit:
        if self.path:
            return self.device.on_path(freeze(circuit).measured, self.path).copy()
        return self.device.transpile(freeze(circuit).measured).copy()

    def tariff(self, circuit: Frozen) -> Tariff:
        return _snapshot_tariff(self.name, self.layout, self.path, circuit)

    def filled(self) -> Backend:
        return self if self.layout else PackedDevice(self.name, copies="auto", noise=self.noisy)

    def after(self, name: str, qubits: tuple[int, ...]) -> np.ndarray | None:
        return gate_error(self.device.target, name, qubits) if self.noisy else None

    def readout(self, qubit: int) -> float:
        return self.device.error("measure", (qubit,)) if self.noisy else 0.0

    def _fidelity(self, error: np.ndarray) -> float:
        """The average gate fidelity, which predicts a snapshot's overlaps more closely."""
        return _average_fidelity(error)

    def aer_simulator(self) -> AerSimulator:
        return _device_simulator(self.name) if self.noisy else AerSimulator(method="statevector")

    def _noise_key(self, circuit: Frozen) -> Hashable:
        return type(self), self.name, self.layout, self.path, self.noisy

    def _answer(self, request: Request) -> np.ndarray:
        try:
            return super()._answer(request)
        except TooEntangled as error:
            width = request.circuit.circuit.num_qubits
            most = longest_path(self.device.working)
            if width <= most:
                raise TooEntangled(f"{error} On a device, any swaps count too.") from None
            cause = f"On {self.name} a chain without swaps has at most {most} qubits, not {width}."
            raise TooEntangled(f"{cause} {error}") from None


class PackedDevice(Backend):
    """A ``FakeDevice`` with copies side by side. Each layout has its own noise, and no crosstalk.

    A row's layout follows from its values, and so neither from its class nor from its batch.
    """

    def __init__(
        self,
        name: str,
        *,
        copies: int | str,
        layout: Sequence[int] | None = None,
        noise: bool = True,
    ):
        packing.check_copies(copies, layout)
        self.name = name
        self.copies = copies if isinstance(copies, str) else int(copies)
        self.noisy = noise
        self.num_qubits = fake_backend(name).num_qubits

    def __repr__(self) -> str:
        return f"qnb.backend({self.name!r}, copies={self.copies!r})"

    @property
    def max_search_width(self) -> float:
        return super().max_search_width if self.copies == "auto" else 0

    def places(self, circuit: Circuit) -> list[list[int]]:
        """The layout of each copy. There are none if only one fits: it then runs as usual."""
        return fake_device(self.name, None).layouts(freeze(circuit).circuit.num_qubits, self.copies)

    def at_layouts(self, circuit: Circuit) -> list[FakeDevice]:
        """Each copy's layout as a backend of its own."""
        backends = []
        for layout in self.places(circuit):
            backend = FakeDevice(self.name, noise=self.noisy)
            backend.path = tuple(layout)
            backends.append(backend)
        return backends or [FakeDevice(self.name, noise=self.noisy)]

    def as_run(self, circuit: Circuit) -> QuantumCircuit:
        return packing.together([copy.as_run(circuit) for copy in self.at_layouts(circuit)])

    def tariff(self, circuit: Frozen) -> Tariff:
        return side_by_side([copy.tariff(circuit) for copy in self.at_layouts(circuit)])

    def rehearsal(self, circuit: Frozen) -> Backend:
        copies = self.at_layouts(circuit)
        typical = copies[len(copies) // 2]
        rehearsal = typical.rehearsal(circuit)
        return self if rehearsal is typical else rehearsal

    def crosstalk(
        self, circuit: Circuit, values: ArrayLike | None = None, *, shots: int = 4096
    ) -> pd.DataFrame:
        """As for hardware. A snapshot holds no crosstalk, so this shows what chance alone does."""
        layouts = packing.require_packed(self.places(circuit))
        copies = self.at_layouts(circuit)[: packing.CHECKED_LAYOUTS]
        rng = np.random.default_rng(0)

        def run() -> list[np.ndarray]:
            return [copy.probabilities(circuit, values, shots=shots, rng=rng)[0] for copy in copies]

        return packing.crosstalk_table(layouts, alone=run(), packed=run(), shots=shots)

    def _answer(self, request: Request) -> np.ndarray:
        """Each copy answers for its own rows."""
        copies = self.at_layouts(request.circuit)
        if request.kind == "overlaps":
            return _overlaps_by_copy(copies, request)
        X, Y = request.X, request.Y
        hashes = _row_hashes(X) if Y is None else _row_hashes(X) + _row_hashes(Y)
        copy_of = hashes % len(copies)
        parts = []
        for k in np.unique(copy_of):
            rows = copy_of == k
            part = request._replace(X=X[rows], Y=None if Y is None else Y[rows])
            parts.append(copies[k]._answer(part))
        order = np.argsort(copy_of, kind="stable")  # The rows, as the parts hold them.
        return np.concatenate(parts)[np.argsort(order)]


def _overlaps_by_copy(copies: list[FakeDevice], request: Request) -> np.ndarray:
    """Each entry from its own copy. Whole matrices are far quicker than the entries one by one."""
    copy_of = np.add.outer(_row_hashes(request.X), _row_hashes(request.second)) % len(copies)
    matrix = np.empty(copy_of.shape)
    for k, copy in enumerate(copies):
        exact = request._replace(shots=None, rng=np.random.default_rng(0))
        np.copyto(matrix, copy._answer(exact), where=copy_of == k)
    return draw_gram(matrix, request)


def _row_hashes(values: np.ndarray) -> np.ndarray:
    """A number for each row that looks random. The zeros give a row of no values one too."""
    rows = pd.DataFrame(np.c_[values.round(9) + 0.0, np.zeros(len(values))])
    return (pd.util.hash_pandas_object(rows, index=False).to_numpy() >> np.uint64(34)).astype(int)


def rep_delay(device: BackendV2) -> float:
    """The seconds that a device waits between shots."""
    try:
        return device.configuration().default_rep_delay or USUAL_SHOT
    except AttributeError:  # Older devices do not say.
        return USUAL_SHOT


def tariff_of(transpiled: QuantumCircuit, device: Device, delay: float) -> Tariff:
    """What a circuit costs on a device that waits ``delay`` seconds between shots."""
    # As in IBM's own example, the first qubit's reset stands for all. Some devices report none.
    reset = device.target["reset"].get((0,)) if "reset" in device.target else None
    return Tariff(
        shot=delay + device.seconds(transpiled),
        reset=getattr(reset, "duration", None) or 0.0,
        instructions=instructions(transpiled),
    )


@lru_cache(maxsize=4096)  # A plan prices each of some fifty layouts at every number of shots.
def _snapshot_tariff(
    name: str, layout: tuple[int, ...] | None, path: tuple[int, ...], circuit: Frozen
) -> Tariff:
    backend = FakeDevice(name, layout=layout)
    backend.path = path
    return tariff_of(backend.as_run(circuit), backend.device, rep_delay(fake_backend(name)))


@cache
def _device_simulator(device: str) -> AerSimulator:
    return AerSimulator.from_backend(fake_backend(device))


def gate_error(target: Target, name: str, qubits: tuple[int, ...]) -> np.ndarray | None:
    """The error after a gate, as a Pauli transfer matrix.

    It is relaxation while the gate lasts, after the depolarising that makes up its reported error.
    That is Aer's ``NoiseModel.from_backend`` in closed form: Aer takes milliseconds for each gate,
    and so seconds for a wide circuit.
    """
    reported = target[name].get(qubits)
    if reported is None or not (reported.duration or reported.error):
        return None
    seconds = reported.duration or 0.0
    size = 2 ** len(qubits)
    properties = target.qubit_properties
    relaxation = reduce(np.kron, [_relaxation(properties[q], seconds) for q in reversed(qubits)])
    fidelity = _average_fidelity(relaxation)
    is_gate = isinstance(target.operation_from_name(name), Gate)
    if not is_gate or (reported.error or 0) <= 1 - fidelity:
        return relaxation
    # No channel has a greater error, or depolarises more, than these two bounds.
    error = min(reported.error, size / (size + 1))
    rate = min(size * (error - 1 + fidelity) / (size * fidelity - 1), size**2 / (size**2 - 1))
    return relaxation @ np.diag([1] + [1 - rate] * (size**2 - 1))


def _average_fidelity(channel: np.ndarray) -> float:
    """A Pauli transfer matrix's fidelity to the identity, averaged over states."""
    size = math.isqrt(len(channel))
    return (np.trace(channel) / size + 1) / (size + 1)


def _relaxation(qubit: QubitProperties, seconds: float) -> np.ndarray:
    """Decay to 0 at the rate 1/T1, and of coherence at 1/T2, which is at least half as fast."""
    t1 = qubit.t1 or math.inf
    t2 = min(qubit.t2 or math.inf, 2 * t1)
    excited, coherent = math.exp(-seconds / t1), math.exp(-seconds / t2)
    matrix = np.diag([1, coherent, coherent, excited])
    matrix[3, 0] = 1 - excited
    return matrix
