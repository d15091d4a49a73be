"""A quantum candidate on a device: what noise does to it, and what it would cost."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .. import splits
from ..execution import registry
from ..execution.backend import Backend
from ..execution.budget import OVERHEAD, estimate_seconds
from ..models.kernels.estimators import QuantumRegressor, QuantumSVC, RbfRegressor, RbfSVC
from ..models.kernels.gram import QuantumKernel
from ..models.kernels.planning import NoPlanError, Plan
from ..models.mitigation import NoSignalError
from ..parallel.tasks import spread
from .audit import Audit
from .candidates import Candidate
from .comparison import Comparison
from .diagnostics import diagnose

# A trial's training rows. It has as many test rows.
SIMULATED_ROWS = 60  # On a simulated device. Each qubit past eight halves it.
PLANNED_ROWS = 300  # On a simulated device, with a plan.
SAMPLED_ROWS = 14  # On Aer and hardware, which run each circuit on its own.
PLANNED_QUBITS = 4  # Of an entangled kernel, so that a plan can measure its states.
SHOTS = 4096  # Where neither the user nor a plan sets them.
QUANTUM_KERNELS = QuantumSVC, QuantumRegressor


@dataclass
class Trial:
    """The scores of a model that was fitted on a sample.

    Attributes:
        exact: The score without noise.
        on_device: The score on the device, or None if noise leaves no signal or no plan fits.
        summary: Both in words.
        plan: A kernel's plan, priced for all the rows.
    """

    exact: float
    on_device: float | None
    summary: str
    plan: Plan | None = None


def for_a_device(result: Comparison) -> str:
    """The best of the quantum models that take a few qubits, and so suit any backend."""
    names = [name for name in result.on_side("quantum") if result.models[name].qubits]
    if not names:
        raise ValueError("A device trial needs one of the quantum models of `candidates`.")
    return result.best(names)


def device_trial(
    model: Candidate,
    checked: Audit,
    backend: str | Backend,
    *,
    shots: int | None = None,
    seconds: float | None = None,
) -> Trial:
    """Fit on a sample twice: exactly, and with the noise and shots of ``backend``.

    With ``seconds`` for training on all the rows, a kernel follows the plan that fits in them.
    """
    _check_runs_a_circuit(model)
    device = registry.backend(backend)
    if not isinstance(model.model, QUANTUM_KERNELS):  # Only a kernel has a plan.
        seconds = None
    planned = seconds is not None
    small = _narrowed(model, device, planned).with_options(landmarks=None)
    size = _sample_size(small, device, planned)
    train, test = _balanced_sample(checked, size, np.random.default_rng(model.random_state))

    def fit_and_score(candidate: Candidate) -> float:
        candidate.fit(checked.X.iloc[train], checked.y[train], checked.unit[train])
        return checked.score(candidate.predict(checked.X.iloc[test]), checked.y[test])

    as_text = "R² {:.2f}".format if checked.continuous else "{:.0%}".format
    exact = fit_and_score(small)
    summary = f"Trained on {len(train)} rows and tested on {len(test)}, the {model.name} "
    if small.qubits and small.qubits != model.qubits and small.qubits < checked.X.shape[1]:
        summary += f"(on at most {small.qubits} qubits) "
    summary += f"scored {as_text(exact)} without noise"

    if seconds is not None:
        share = max(0, seconds - OVERHEAD) * len(train) / len(checked.y)  # The sample's seconds.
        noisy = small.with_options(backend=device, shots=shots, device_seconds=OVERHEAD + share)
    else:
        noisy = small.with_options(backend=device, shots=shots or SHOTS)
    try:
        on_device = fit_and_score(noisy)
    except NoSignalError:
        summary += f", but on {device.name} noise drowns the circuit. Try fewer qubits."
        return Trial(exact=exact, on_device=None, summary=summary)
    except NoPlanError:
        summary += f", but no plan fits in {seconds:g} device seconds."
        return Trial(exact=exact, on_device=None, summary=summary)

    plan = noisy.model_.plan_for(len(checked.y), model.landmarks) if planned else None
    used = plan.shots if plan else shots or SHOTS
    best_case = (
        ", which is a best case for a real device" if device.simulated and device.noisy else ""
    )
    summary += (
        f", and {as_text(on_device)} on {device.name} at {used:,} shots{best_case}. "
        f"A change of up to {len(test) ** -0.5 * 100:.0f} points can be chance."
    )
    return Trial(exact=exact, on_device=on_device, summary=summary, plan=plan)


def _check_runs_a_circuit(model: Candidate) -> None:
    if model.entry.side != "quantum" or model.entry.measured:
        raise ValueError(f"The {model.name} runs no circuit, so it needs no device.")


def _narrowed(model: Candidate, device: Backend, planned: bool) -> Candidate:
    """The model on no more qubits than the device has, or than a plan can measure."""
    if model.qubits is None:
        return model
    qubits = min(model.qubits, device.num_qubits or model.qubits)
    if planned and model.model.feature_map == "z_zz":
        qubits = min(qubits, PLANNED_QUBITS)
    return replace(model, encoding=replace(model.encoding, qubits=qubits))


def _sample_size(model: Candidate, device: Backend, planned: bool) -> int:
    if not device.simulated:
        return SAMPLED_ROWS
    if planned:
        return PLANNED_ROWS
    qubits_past_eight = max(0, (model.qubits or 0) - 8)
    return SIMULATED_ROWS // 2**qubits_past_eight


def _balanced_sample(checked: Audit, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Training rows and test rows: up to ``size`` of each, taken from each class in turn."""
    classes = checked.codes
    totals = np.bincount(classes)
    held = splits.hold_out(classes, checked.unit, totals // 2, rng)
    sides = [rng.permutation(np.flatnonzero(side)) for side in (~held, held)]
    equally = np.ones(len(totals))
    return [splits.interleave(rows, classes, equally)[: max(size, len(totals))] for rows in sides]


def device_seconds(model: Candidate, checked: Audit, *, shots: int | None = None) -> pd.Series:
    """The device time to ``train`` on all the rows and ``predict`` 1,000 new ones, with no plan.

    Tuning, and the training of the variational circuit, run in simulation and cost none.
    """
    _check_runs_a_circuit(model)
    rows = splits.sample(checked.codes, 12, np.random.default_rng(0))
    fitted = model.with_options(shots=shots).fit(checked.X.iloc[rows], checked.y[rows]).model_
    if isinstance(fitted, QUANTUM_KERNELS):
        plan = fitted.plan_for(len(checked.y), model.landmarks)
        return pd.Series({"train": plan.seconds, "predict": plan.seconds_for(1000)})
    circuits = 1000 * len(np.atleast_2d(fitted.weights_))
    return pd.Series({"train": 0.0, "predict": estimate_seconds(circuits, shots or SHOTS)})


def in_words(seconds: float) -> str:
    """Seconds, and the same in minutes or hours where those are easier to grasp."""
    if seconds >= 7200:
        return f"{seconds:,.0f} s ({seconds / 3600:,.0f} hours)"
    if seconds >= 120:
        return f"{seconds:,.0f} s ({seconds / 60:,.0f} minutes)"
    return f"{seconds:,.0f} s"


def kernel_diagnostics(
    models: dict[str, Candidate], checked: Audit, rows: int = 300, *, n_jobs: int | None = None
) -> pd.DataFrame:
    """``diagnose`` for each tuned quantum kernel against the tuned RBF kernel, on a sample."""
    reduced = [model for model in models.values() if model.qubits]
    rbf = next(model for model in reduced if isinstance(model.model, RbfSVC | RbfRegressor))
    kernels = [model for model in reduced if isinstance(model.model, QUANTUM_KERNELS)]
    kernels += [model for model in models.values() if model.entry.measured]
    sample = splits.sample(checked.codes, rows, np.random.default_rng(rbf.random_state))
    X, y, groups = checked.X.iloc[sample], checked.y[sample], checked.unit[sample]

    tasks = [(model, X, y, groups) for model in [rbf, *kernels]]
    (classical_gram, _), *tuned = spread(_tuned_gram, tasks, n_jobs=n_jobs)
    reports = {}
    for model, (gram, is_fidelity) in zip(kernels, tuned, strict=True):
        reports[model.name] = diagnose(gram, classical_gram, y)
        if not is_fidelity:  # Only its entries are exact probabilities.
            reports[model.name]["shots_needed"] = np.nan
    return pd.DataFrame(reports).T.rename(columns=lambda name: name.replace("_", " "))


def _tuned_gram(
    model: Candidate, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, bool]:
    """The Gram matrix of the tuned model's training rows, and whether it is a fidelity kernel's."""
    fitted = model.with_options(landmarks=None).fit(X, y, groups).model_
    return fitted.kernel_.evaluate(fitted.angles_), isinstance(fitted.kernel_, QuantumKernel)
