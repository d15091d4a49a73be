"""The options of IBM's samplers: which are carried over, and what they do to a job's cost."""

import dataclasses
from typing import Any

from qiskit.primitives import BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit_ibm_runtime import Batch, Sampler, Session
from qiskit_ibm_runtime.options.utils import Unset

from ..budget import MAX_SECONDS, Tariff, Twirling

# These change no count, so they are no part of a job's key.
UNKEYED = ("max_execution_time", "environment")
# Twirling and dynamical decoupling add at most this many instructions for each one.
ADDED_INSTRUCTIONS = 5

type Options = dict[str, Any]


def of(runner: BackendV2 | BaseSamplerV2) -> Options:
    """The options that the user has set on one of IBM's samplers, unless they give no counts."""
    options = _read_options(runner)
    meas_type = options.get("execution", {}).get("meas_type", "classified")
    if meas_type != "classified":
        raise ValueError(
            f"The sampler's execution.meas_type must be 'classified'; got {meas_type!r}, which "
            "returns IQ points and no counts."
        )
    return options


def _read_options(runner: BackendV2 | BaseSamplerV2) -> Options:
    if isinstance(runner, Sampler):
        return runner.options.model_dump(exclude_defaults=True)
    if not type(runner).__module__.startswith("qiskit_ibm_runtime.server_side"):
        return {}
    # The server-side sampler's have the same names, and run here through the client-side one.
    given = _without_unset(dataclasses.asdict(runner.options))
    for name in "experimental", "simulator":
        if name in given:
            raise ValueError(
                f"The server-side sampler's {name!r} options cannot be carried over. "
                "Use qiskit_ibm_runtime.Sampler."
            )
    return given


def _without_unset(options: Options) -> Options:
    given = {}
    for name, value in options.items():
        if isinstance(value, dict):
            value = _without_unset(value)
        if name != "_VERSION" and not isinstance(value, type(Unset)) and value not in ({}, None):
            given[name] = value
    return given


def batch_of(runner: BackendV2 | BaseSamplerV2) -> Batch | None:
    """The batch that a sampler's jobs join, if any. A session is refused."""
    mode = getattr(runner, "mode", None)
    if isinstance(mode, Session) and not isinstance(mode, Batch):
        raise ValueError(
            "A Session is charged for all the time that it is open, which no budget of jobs can "
            "hold. Use the device itself, or a Batch."
        )
    return mode


def own_cap(options: Options) -> int:
    """The user's ``max_execution_time``, or else IBM's."""
    in_environment = options.get("environment", {}).get("max_execution_time")
    return min(options.get("max_execution_time") or in_environment or MAX_SECONDS, MAX_SECONDS)


def applied(options: Options, tariff: Tariff, usual_delay: float) -> Tariff:
    """A tariff for the device's defaults, under these options."""
    delay = options.get("execution", {}).get("rep_delay")
    if delay is not None:
        tariff = tariff._replace(shot=tariff.shot + delay - usual_delay)
    twirling = options.get("twirling", {})
    if twirling.get("enable_gates") or twirling.get("enable_measure"):
        given = {name: twirling.get(name, "auto") for name in Twirling._fields}
        fixed = {name: value for name, value in given.items() if value != "auto"}
        tariff = tariff._replace(twirling=Twirling(**fixed))
    if tariff.twirling or options.get("dynamical_decoupling", {}).get("enable"):
        tariff = tariff._replace(instructions=tariff.instructions * (1 + ADDED_INSTRUCTIONS))
    return tariff
