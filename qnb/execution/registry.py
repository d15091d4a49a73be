"""From a name or a Qiskit object to a backend.

Qiskit, Aer and the runtime are slow to import, and the command needs none of them to check a name.
So each is imported where it is asked for.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ..refusals import Whole, check, did_you_mean, unknown

if TYPE_CHECKING:
    from qiskit.primitives import BaseSamplerV2
    from qiskit.providers import BackendV2
    from qiskit_aer.noise import NoiseModel

    from .backend import Backend

# What `backend=` takes.
type BackendLike = str | Backend | NoiseModel | BackendV2 | BaseSamplerV2

RATE_NOISES = ("depolarizing", "bit_flip")


def backend(name: BackendLike, **options: Any) -> Backend:
    """Return the backend for a name, an Aer noise model, a Qiskit backend or a sampler.

    Parameters
    ----------
    name : str, NoiseModel, BackendV2, BaseSamplerV2 or Backend
        Where circuits run. A ``NoiseModel`` runs on qnb's own simulator. A ``BackendV2`` or sampler
        is treated as paid, unless it is one of Qiskit's or Aer's simulators.
    **options
        ``fake_*`` takes ``layout`` and ``noise``. ``depolarizing`` and ``bit_flip`` take ``rate``,
        which may also follow a colon in the name. ``ibm_*`` and ``runtime:fake_*`` take
        ``qpu_seconds``, ``layout``, ``twirling``, ``dynamical_decoupling``, ``repeat``, ``record``
        and ``service``. Those three kinds of device also take ``copies``: how many circuits run
        side by side, or "auto". A ``BackendV2`` or sampler with a coupling map takes ``layout``.

    Returns
    -------
    Backend

    Examples
    --------
    >>> from qiskit_aer.noise import NoiseModel, amplitude_damping_error
    >>> noise_model = NoiseModel()
    >>> noise_model.add_all_qubit_quantum_error(amplitude_damping_error(0.01), "sx")
    >>> backend(noise_model).simulated
    True
    """
    from .backend import Backend

    copies = check("copies", options.pop("copies", 1), Whole(1), "auto")
    if copies != 1:  # One copy is the usual way to run, so every backend accepts it.
        options["copies"] = copies
    if isinstance(name, Backend):
        if options:
            raise ValueError(f"{name!r} is already made: give the options with its name instead.")
        return name
    if isinstance(name, str):
        return _from_name(name, options)
    return _from_object(name, options)


def check_name(name: str) -> None:
    """Refuse an unknown name, and suggest the nearest. Only IBM knows which ``ibm_*`` exist."""
    if name in ("ideal", "aer") or re.fullmatch(r"ibm_[a-z0-9_]+", name):
        return
    kind, _, rate = name.partition(":")
    if kind in RATE_NOISES:
        if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-\d+)?", rate) or float(rate) > 1:
            raise ValueError(f"{name!r} needs a rate from 0 to 1, as in '{kind}:0.02'.")
        return
    from .ibm.devices import SNAPSHOTS

    devices = [prefix + device for device in SNAPSHOTS for prefix in ("", "runtime:")]
    if name not in devices:
        known = ["ideal", "aer", "ibm_least_busy", *(f"{k}:0.02" for k in RATE_NOISES), *devices]
        raise ValueError(
            f"There is no backend {name!r}.{did_you_mean(name, known)} The kinds are "
            "ideal, aer, fake_*, runtime:fake_*, ibm_*, depolarizing:RATE and bit_flip:RATE."
        )


def _from_name(name: str, options: dict[str, Any]) -> Backend:
    if name in RATE_NOISES and "rate" in options:
        name = f"{name}:{options.pop('rate')}"
    check_name(name)
    if "copies" in options and not name.startswith(("fake_", "ibm_", "runtime:")):
        raise ValueError(f"copies needs a chip: a fake_*, runtime:* or ibm_* device, not {name}.")
    if name == "ideal":
        from .ideal import Ideal

        return _made(Ideal, options)
    if name == "aer":
        from .sampled import Aer

        return _made(Aer, options)
    if name.startswith(("ibm_", "runtime:")):
        from .ibm.jobs import Hardware

        return _made(Hardware, options, name)
    if name.startswith("fake_"):
        from .ibm.devices import FakeDevice, PackedDevice

        if "copies" in options:
            return _made(PackedDevice, options, name)
        return _made(FakeDevice, options, name)
    from .noisy import RateNoise

    return _made(RateNoise, options, name)


def _from_object(
    runner: NoiseModel | BackendV2 | BaseSamplerV2, options: dict[str, Any]
) -> Backend:
    from qiskit.primitives import BaseSamplerV2
    from qiskit.providers import BackendV2
    from qiskit_aer.noise import NoiseModel

    if isinstance(runner, NoiseModel):
        from .noisy import NoiseModelBackend

        return _made(NoiseModelBackend, options, runner)
    if not isinstance(runner, BackendV2 | BaseSamplerV2):
        raise TypeError(
            "A backend is a name, an Aer NoiseModel, a Qiskit BackendV2 or a sampler, "
            f"not {type(runner).__name__}."
        )
    from qiskit_ibm_runtime import IBMBackend

    from ._wrapped import Wrapped
    from .ibm.jobs import Hardware
    from .sampled import device_of

    device = device_of(runner)
    if isinstance(device, IBMBackend):
        _check_options(Hardware, options, skip=1)
        return Hardware.around(device, runner, **options)
    return _made(Wrapped, options, runner)


def _made(kind: Callable[..., Backend], options: dict[str, Any], *arguments: object) -> Backend:
    """A backend of this kind, unless it lacks one of the options."""
    _check_options(kind, options, skip=len(arguments))
    return kind(*arguments, **options)


def _check_options(kind: Callable[..., Backend], options: Iterable[str], skip: int) -> None:
    """Refuse an option that is not among the parameters of ``kind``, after the first ``skip``."""
    for option in options:
        valid = list(inspect.signature(kind).parameters)[skip:]
        if option == "shots":
            raise ValueError("shots is not an option of a backend. Give it to the model or call.")
        if option not in valid:
            raise ValueError(unknown("backend option", option, valid))
