"""A device's gates and coupling, and circuits fitted to them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from qiskit import QuantumCircuit, QuantumRegister, generate_preset_pass_manager, transpile
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.transpiler import InstructionProperties, PassManager, Target, TranspilerError
from qiskit.transpiler.passes import BasisTranslator, GateDirection, Optimize1qGatesDecomposition
from qiskit.utils import apply_prefix

from ..simulator.density import MAX_NOISY_QUBITS
from ..simulator.frozen import Frozen, Overlap
from ..simulator.lowering import connected
from ..simulator.mps import assign_sites
from . import paths
from .backend import check_width

ROUTING_SEEDS = 8

# One instruction's properties on each tuple of qubits that has it. None stands for any qubits.
type Calibrations = dict[tuple[int, ...] | None, InstructionProperties | None]
# Fits a circuit to a target, at any given layout.
type Fit = Callable[[QuantumCircuit, Target, Sequence[int] | None], QuantumCircuit]


class Device:
    """Transpiles for one device, once for each circuit, and never onto a dead gate."""

    def __init__(self, name: str, target: Target, layout: Sequence[int] | None = None) -> None:
        self.name, self.target = name, target
        self.layout = None if layout is None else [int(qubit) for qubit in layout]

    def __reduce__(self) -> tuple:
        return Device, (self.name, self.target, self.layout)

    @cached_property
    def working(self) -> Target:
        """The target without the gates whose reported error is 1, or the qubits they leave idle."""
        target = self.target
        dead = {
            (name, qubits)
            for name in target.operation_names
            for qubits, properties in target[name].items()
            if paths.reported_error(properties) >= 1
        }
        # IBM's RZZ takes only angles from 0 to π/2, which a parameter does not promise.
        if "sx" in target and any(name in target for name in ("cx", "cz", "ecr")):
            fractional = [name for name in ("rzz", "rx") if name in target]
            dead |= {(name, qubits) for name in fractional for qubits in target[name]}
        if not dead:
            return target
        lost = {qubits[0] for name, qubits in dead if name in ("sx", "measure")}

        def is_kept(name: str, qubits: tuple[int, ...]) -> bool:
            if len(qubits) < 2 and name != "rx":  # A lost qubit is cut off by its couplings alone.
                return True
            return (name, qubits) not in dead and lost.isdisjoint(qubits)

        def kept(name: str) -> Calibrations:
            return {qubits: p for qubits, p in target[name].items() if is_kept(name, qubits or ())}

        return _with_gates(target, kept)

    def transpile(self, circuit: Frozen, layout: Sequence[int] | None = None) -> QuantumCircuit:
        """The circuit in the device's gates. The result is shared: do not change it."""
        qubits = tuple(layout or self.layout or ())
        return _transpiled(self, circuit, circuit.names, qubits, is_path=False)

    def on_path(self, circuit: Frozen, path: Sequence[int]) -> QuantumCircuit:
        """The same, on the qubits of a path and on no others."""
        return _transpiled(self, circuit, circuit.names, tuple(path), is_path=True)

    def layouts(self, width: int, copies: int | str) -> list[list[int]]:
        """The best paths for this many copies.

        "auto" takes all that fit. If that is only one, it takes none: the circuit runs as usual.
        """
        check_width(width, self.name, self.target.num_qubits)
        layouts = _separate_paths(self, width)
        if isinstance(copies, str):
            return layouts if len(layouts) > 1 else []
        if len(layouts) < copies:
            raise ValueError(
                f"{self.name} has healthy layouts for {len(layouts)} copies of {width} qubit(s), "
                f"not {copies}. copies='auto' takes as many as fit."
            )
        return layouts[:copies]

    def is_path(self, qubits: Sequence[int]) -> bool:
        """Whether working gates still join these qubits in turn."""
        pairs = self.working.qargs
        return all((a, b) in pairs or (b, a) in pairs for a, b in pairwise(qubits))

    def seconds(self, transpiled: QuantumCircuit) -> float:
        """How long one shot of a transpiled circuit takes, by its longest path."""
        clock: dict[int, float] = defaultdict(float)  # When each qubit is next free.
        names = set(self.target.operation_names)
        for item in transpiled.data:
            qubits = tuple(transpiled.find_bit(qubit).index for qubit in item.qubits)
            gates = self.target[item.name] if item.name in names else {}
            length = getattr(gates.get(qubits), "duration", None) or 0.0
            if item.name == "delay" and not item.is_parameterized():
                delay, unit = float(item.params[0]), item.operation.unit
                length = delay * self.target.dt if unit == "dt" else apply_prefix(delay, unit)
            end = max((clock[qubit] for qubit in qubits), default=0) + length
            clock.update(dict.fromkeys(qubits, end))
        return max(clock.values(), default=0.0)

    def _transpile(self, circuit: Frozen, layout: Sequence[int] | None) -> QuantumCircuit:
        width, size = circuit.circuit.num_qubits, self.target.num_qubits
        check_width(width, self.name, size)
        if layout is not None:
            if len({*layout[:width]} & {*range(size)}) < width:
                raise ValueError(
                    f"The layout {layout} must name {width} different qubits of the {size} "
                    f"that {self.name} has."
                )
            layout = list(layout[:width])
        # A kernel runs its overlap circuit for every pair of rows, which repays a longer search.
        gates, fit = circuit.to_run, _shortest_fit if isinstance(circuit, Overlap) else _fit
        try:
            transpiled = self._route(gates, layout, fit)
            self.check(transpiled)
        except (TranspilerError, ValueError) as error:
            pairs = [qubits for qubits in self.working.qargs if qubits and len(qubits) == 2]
            reach = max(map(len, connected(range(size), pairs)))
            if self.working is self.target or (reach >= width and layout is None):
                raise ValueError(f"{self.name} cannot run this circuit: {error}") from error
            raise ValueError(
                f"{self.name} cannot run this circuit: it reports dead gates (error 1.0), and "
                f"there is no way round them. Its working gates join at most {reach} qubit(s)."
            ) from error
        transpiled.global_phase = 0
        return transpiled

    def _route(
        self, circuit: QuantumCircuit, layout: Sequence[int] | None, fit: Fit
    ) -> QuantumCircuit:
        """Routed freely, or on a path where only that keeps it within the simulator's reach."""
        if layout is not None:
            return fit(circuit, self.working, layout)
        is_wide = circuit.num_qubits > MAX_NOISY_QUBITS
        span = _span(circuit) if is_wide else None
        if span == 1:
            on_path = self._on_healthy_path(circuit)
            if on_path is not None:
                return on_path
        free = fit(circuit, self.working, None)
        borrows_too_many = not is_wide and active_qubits(free) > MAX_NOISY_QUBITS
        if not borrows_too_many and span != 2:
            return free
        on_path = self._on_healthy_path(circuit)
        if on_path is None:
            return free
        # A ring that matches a loop of the chip is far shorter there than folded on a path.
        if borrows_too_many or on_path.num_nonlocal_gates() < 2 * free.num_nonlocal_gates():
            return on_path
        return free

    def _on_healthy_path(self, circuit: QuantumCircuit) -> QuantumCircuit | None:
        path = paths.healthy_path(self.working, circuit.num_qubits)
        return None if path is None else self._route_on_path(circuit, path)

    def _route_on_path(self, circuit: QuantumCircuit, path: Sequence[int]) -> QuantumCircuit:
        """Transpiled for a small device of only the path's qubits, and moved onto them."""
        index = {qubit: k for k, qubit in enumerate(path)}

        def inside(name: str) -> Calibrations:
            return {
                tuple(index[qubit] for qubit in qubits): properties
                for qubits, properties in self.working[name].items()
                if qubits and index.keys() >= set(qubits)
            }

        sites = assign_sites(range(len(path)), [qubits for _, qubits in gates_of(circuit)])
        small = _fit(circuit, _with_gates(self.working, inside, len(path)), list(sites.values()))
        transpiled = QuantumCircuit(QuantumRegister(self.target.num_qubits, "q"), *circuit.cregs)
        transpiled.metadata["layout"] = [path[site] for site in sites.values()]
        transpiled.compose(small, list(path), inplace=True)
        transpiled.global_phase = 0
        self.check(transpiled)
        return transpiled

    def check(self, circuit: QuantumCircuit) -> None:
        """Refuse a gate that the device lacks on those qubits, or that is dead there."""
        for name, qubits in gates_of(circuit):
            supported = self.working.instruction_supported(name, qubits)
            if not supported or self.error(name, qubits) >= 1:
                raise ValueError(f"{self.name} has no working {name!r} on qubits {qubits}.")

    def error(self, name: str, qubits: tuple[int, ...]) -> float:
        """The reported error of one gate or measurement."""
        return paths.reported_error(self.target[name].get(qubits))

    def survival(self, transpiled: QuantumCircuit) -> float:
        """The chance that a shot meets no error, by the reported errors."""
        gates = gates_of(transpiled)
        return float(np.prod([1 - self.error(name, qubits) for name, qubits in gates]))


@lru_cache(maxsize=1024)
def _transpiled(
    device: Device, circuit: Frozen, names: tuple[str, ...], layout: tuple[int, ...], is_path: bool
) -> QuantumCircuit:
    """``names`` is part of the key, since equal circuits may name their parameters differently."""
    if is_path:
        return device._route_on_path(circuit.to_run, layout)
    return device._transpile(circuit, list(layout) or None)


@lru_cache(maxsize=64)
def _separate_paths(device: Device, width: int) -> list[list[int]]:
    return paths.separate_paths(device.target, width)


def _span(circuit: QuantumCircuit) -> int:
    """How far apart any gate's qubits lie once they are lined up: 1 in a chain, 2 in a ring."""
    gates = [qubits for _, qubits in gates_of(circuit) if len(qubits) > 1]
    sites = assign_sites(range(circuit.num_qubits), gates)
    return max((int(np.ptp([sites[q] for q in qubits])) for qubits in gates), default=0)


def _shortest_fit(
    circuit: QuantumCircuit, target: Target, layout: Sequence[int] | None
) -> QuantumCircuit:
    """The best of several routings, where swaps are needed: routing is a random search."""
    if circuit.num_qubits > MAX_NOISY_QUBITS or _span(circuit) <= 1:
        return _fit(circuit, target, layout)
    fits = (_fit(circuit, target, layout, level=3, seed=seed) for seed in range(ROUTING_SEEDS))
    return min(fits, key=lambda fit: (active_qubits(fit), fit.num_nonlocal_gates()))


def _fit(
    circuit: QuantumCircuit,
    target: Target,
    layout: Sequence[int] | None,
    *,
    level: int = 2,
    seed: int = 0,
) -> QuantumCircuit:
    options = {"initial_layout": layout, "optimization_level": level, "seed_transpiler": seed}
    if not {"cx", "ecr"} <= set(target.operation_names):
        return transpile(circuit, target=target, **options)

    # Qiskit fails on a mix of one-way CX and ECR gates, unless they are turned round afterwards.
    def both_ways(name: str) -> Calibrations:
        gates = target[name]
        return {qubits[::-1]: gate for qubits, gate in gates.items() if qubits} | gates

    manager = generate_preset_pass_manager(target=_with_gates(target, both_ways), **options)
    turn = [
        GateDirection(None, target),
        BasisTranslator(SessionEquivalenceLibrary, None, target),
        Optimize1qGatesDecomposition(target=target),
    ]
    manager.post_optimization = PassManager(turn)
    return manager.run(circuit)


def _with_gates(target: Target, gates: Callable[[str], Calibrations], width: int = 0) -> Target:
    """A target in which each instruction has the qubits and properties that ``gates`` gives.

    Given a ``width``, it is a new device of that many qubits.
    """
    properties = None if width else target.qubit_properties
    new = Target(num_qubits=width or target.num_qubits, dt=target.dt, qubit_properties=properties)
    for name in sorted(target.operation_names):
        operation = target.operation_from_name(name)
        if isinstance(operation, type):  # Control flow.
            new.add_instruction(operation, name=name)
            continue
        calibrations = gates(name)
        if calibrations:
            new.add_instruction(operation, calibrations, name=name)
    return new


def gates_of(circuit: QuantumCircuit) -> list[tuple[str, tuple[int, ...]]]:
    """The name and qubits of each instruction but barriers."""
    index = {qubit: k for k, qubit in enumerate(circuit.qubits)}
    return [
        (item.name, tuple(index[qubit] for qubit in item.qubits))
        for item in circuit.data
        if item.name != "barrier"
    ]


def active_qubits(circuit: QuantumCircuit) -> int:
    """How many qubits are not idle."""
    return len({qubit for _, qubits in gates_of(circuit) for qubit in qubits})


def columns_kept(transpiled: QuantumCircuit, circuit: Frozen) -> list[int]:
    """The columns that a transpiled circuit still reads: optimisation can drop a parameter."""
    column = {name: k for k, name in enumerate(circuit.names)}
    return [column[parameter.name] for parameter in transpiled.parameters]
