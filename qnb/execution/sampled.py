"""Backends that run circuits one by one and return counts, such as Aer."""

from abc import abstractmethod
from collections.abc import Iterable

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import (
    BaseSamplerV2,
    BitArray,
    PrimitiveResult,
    SamplerPubLike,
    SamplerPubResult,
)
from qiskit.providers import BackendV2
from qiskit_aer.primitives import SamplerV2 as AerSampler

from ..memory import tiles
from ..simulator.density import MAX_AER_QUBITS
from ..simulator.frozen import Frozen, freeze
from .backend import Backend, Circuit, Generator, Request, RowNoise, check_circuit_count
from .ideal import Ideal
from .transpiling import columns_kept

MAX_LOCAL_SHOTS = 2**21  # Circuits × shots in one run of a local simulator, to bound its memory.
type Counts = dict[int, int]


class Sampled(Backend):
    """A subclass gives the counts for each row of values."""

    default_shots: int = 4096
    simulated = False
    seeded = True  # Whether the counts follow from ``rng``, as a real device's do not.

    @abstractmethod
    def _counts(
        self, circuit: Frozen, values: np.ndarray, shots: int, rng: np.random.Generator
    ) -> Iterable[Counts]:
        """How often each outcome is seen, for each row of values."""

    def _answer(self, request: Request) -> np.ndarray:
        match request.kind:
            case "probabilities":
                return self._probabilities(request)
            case "parities":
                return self._parities(request)
            case "overlaps":
                return self._overlaps(request)
            case "pair_overlaps":
                return self._pair_overlaps(request)

    def _probabilities(self, request: Request) -> np.ndarray:
        result = np.zeros((len(request.X), 1 << request.circuit.measured.circuit.num_clbits))
        for row, seen in zip(result, self._frequencies(request), strict=True):
            row[list(seen)] = list(seen.values())
        return result

    def _parities(self, request: Request) -> np.ndarray:
        masks = [sum(1 << bit for bit in bits) for bits in request.bits]
        rows = self._frequencies(request)
        return np.array([[_mean_parity(seen, mask) for mask in masks] for seen in rows])

    def _overlaps(self, request: Request) -> np.ndarray:
        X, Y = request.X, request.Y
        if Y is None:
            check_circuit_count(len(X) * (len(X) + 1) // 2, self.name)
            i, j = np.triu_indices(len(X), 0 if self.noisy else 1)  # Without noise, 1 is certain.
            result = np.eye(len(X))
            result[i, j] = result[j, i] = self._pair_overlaps(request._replace(X=X[i], Y=X[j]))
            return result
        check_circuit_count(len(X) * len(Y), self.name)
        parts = []
        for rows, rng in self._batches(X, request.rng):
            left, right = rows.repeat(len(Y), axis=0), np.tile(Y, (len(rows), 1))
            parts.append(self._pair_overlaps(request._replace(X=left, Y=right, rng=rng)))
        return np.concatenate(parts).reshape(len(X), len(Y))

    def _pair_overlaps(self, request: Request) -> np.ndarray:
        if not len(request.X):
            return np.empty(0)
        values = np.hstack([request.X, request.second])
        rows = self._frequencies(request._replace(circuit=request.circuit.overlap, X=values))
        return np.array([seen.get(0, 0.0) for seen in rows])

    def _frequencies(self, request: Request) -> Iterable[dict[int, float]]:
        """The share of the shots that each outcome gets, for each row of X."""
        check_circuit_count(len(request.X), self.name)
        shots = request.shots or self.default_shots
        for values, rng in self._batches(request.X, request.rng):
            for counts in self._counts(request.circuit.measured, values, shots, rng):
                total = sum(counts.values())  # Twirling returns more shots than were asked for.
                yield {outcome: count / total for outcome, count in counts.items()}

    def _batches(
        self, values: np.ndarray, rng: Generator
    ) -> list[tuple[np.ndarray, np.random.Generator]]:
        """The rows that run together, and their generator."""
        if self.seeded and isinstance(rng, RowNoise):
            return [(row[None], rng.of(row)) for row in values]
        return [(values, np.random.default_rng(rng))]


def _mean_parity(frequencies: dict[int, float], mask: int) -> float:
    return sum(share * (-1) ** (k & mask).bit_count() for k, share in frequencies.items())


class Local(Sampled):
    """A sampler on this machine, which costs nothing."""

    @abstractmethod
    def _sampler(self, seed: int) -> BaseSamplerV2:
        """The sampler for one batch of rows."""

    def rehearsal(self, circuit: Frozen) -> Backend:
        return Ideal()

    def as_run(self, circuit: Circuit) -> QuantumCircuit:
        self.check_width(freeze(circuit))
        return freeze(circuit).measured.plain.copy()

    def _counts(
        self, circuit: Frozen, values: np.ndarray, shots: int, rng: np.random.Generator
    ) -> Iterable[Counts]:
        transpiled = self.as_run(circuit)
        for rows in tiles(len(values), MAX_LOCAL_SHOTS // shots):
            sampler = self._sampler(int(rng.integers(2**31)))
            job = sampler.run(pubs(transpiled, circuit, values[rows]), shots=shots)
            yield from counts_of(job.result())


class Aer(Local):
    """Aer's ``SamplerV2``, with no noise."""

    name = "aer"
    num_qubits = MAX_AER_QUBITS

    def _sampler(self, seed: int) -> BaseSamplerV2:
        return AerSampler(seed=seed)


def device_of(runner: BackendV2 | BaseSamplerV2) -> BackendV2 | None:
    """The backend itself, or the one inside a sampler."""
    if isinstance(runner, BackendV2):
        return runner
    if isinstance(runner, AerSampler):
        return runner._backend  # It has no public way to its simulator, and costs nothing.
    backend = getattr(runner, "backend", None)  # IBM's is a method, and Qiskit's a property.
    if callable(backend):
        backend = backend()
    return backend if isinstance(backend, BackendV2) else None


def pubs(transpiled: QuantumCircuit, circuit: Frozen, values: np.ndarray) -> list[SamplerPubLike]:
    """A sampler's input for a transpiled circuit and the logical circuit's values."""
    if not transpiled.parameters:
        return [transpiled] * len(values)
    return [(transpiled, values[:, columns_kept(transpiled, circuit)])]


def counts_of(result: PrimitiveResult) -> list[Counts]:
    """The counts for each row of a sampler's result."""
    return [counts for pub in result for counts in tallies(bits_of(pub).array)]


def bits_of(pub: SamplerPubResult) -> BitArray:
    """The register that holds all of a ``Frozen.measured`` circuit's bits.

    Qiskit adds another for each condition on a register, which only repeats some of them.
    """
    return pub.data["c"]


def tallies(shots: np.ndarray) -> list[Counts]:
    """The counts for each row of an array that ends in shots and their bytes, highest first."""
    result = []
    for row in np.ascontiguousarray(shots).reshape(-1, *shots.shape[-2:]):
        outcomes, counts = np.unique(row.view(f"V{row.shape[1]}"), return_counts=True)
        pairs = zip(outcomes, counts, strict=True)
        result.append({int.from_bytes(bytes(outcome)): int(count) for outcome, count in pairs})
    return result
