"""What a comparison means, in plain words."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
from qiskit import QuantumCircuit
from sklearn.base import BaseEstimator, clone

from ..models.circuits import unentangled
from ..models.kernels.estimators import QuantumRegressor, QuantumSVC
from ..refusals import check, listed
from .audit import Audit
from .candidates.encoding import Encoder, Encoding
from .candidates.own import parts_of
from .comparison import Comparison, Gap

WIDE = 0.1  # An interval that includes zero and a larger lead for either side is inconclusive.
SMALL = 0.04  # A plainer model may trail by this much, if that is within chance.
PROMISING = 0.3  # A score this share of the way from guessing to perfect may be no fluke.
# Plainest first. Any other model, such as a user's own, is chosen only if it scores best.
PLAIN = ("logistic regression", "ridge regression", "RBF SVM", "RBF ridge")
CANNOT_TELL = "Cannot tell: there are too few independent rows."
ANSWERS = {
    "quantum": "Yes: a quantum model did measurably better.",
    "level": "No measurable difference between quantum and classical models.",
    "classical": "No: a classical model did measurably better.",
}
WHY = {
    "quantum": "It runs in simulation, so you need no quantum computer to use it.",
    "level": "With no measurable lead, the classical model is the simpler choice.",
    "classical": "A quantum computer would add cost and nothing else.",
}
SEARCHED = (
    "qnb's quantum kernels tried six small angle scales. Where those left room to improve, the "
    "kernels of few qubits also tried two repetitions, large scales up to 2π and the unscaled "
    "values. Its RBF kernel was searched in the same way."
)


@dataclass
class Verdict:
    """Whether a quantum model helps, and which model to use.

    Attributes:
        outcome: The side that won, "quantum" or "classical", or else "level".
        model: The one to use.
        quantum, classical: The best of each side.
        gap: The quantum side's lead.
        learned: Whether any model beat guessing.
        too_few: Whether none did measurably, though the best scored well.
        reasons: All of it in words.
        doubts: The reasons that give a second score, for related rows or target leakage.
        known_group_score: The model's score on groups that occur in training, if it is saved with
            the group column.
        unentangled: The score of a winning kernel's circuit without its entangling gates.
    """

    outcome: str
    model: str
    quantum: str
    classical: str
    gap: Gap
    learned: bool
    too_few: bool = False
    reasons: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    known_group_score: float | None = None
    unentangled: float | None = None

    @property
    def is_inconclusive(self) -> bool:
        """Whether neither side won, and the interval is too wide to call them level."""
        return self.outcome == "level" and max(-self.gap.low, self.gap.high) > WIDE

    @property
    def answer(self) -> str:
        """Does a quantum model help?"""
        return CANNOT_TELL if self.too_few or self.is_inconclusive else ANSWERS[self.outcome]


def judge(result: Comparison, checked: Audit, quantum: Collection[str] | None = None) -> Verdict:
    """Choose a quantum model only where the whole interval of its lead is above zero.

    Every model counts. ``quantum`` names more that are, beside qnb's and qiskit-machine-learning's.
    """
    named = [quantum] if isinstance(quantum, str) else list(quantum or ())
    for name in named:
        check("model", name, *result.scores)
    quantum_models = list(dict.fromkeys(result.on_side("quantum") + named))
    rivals = [name for name in result.scores if name not in quantum_models]
    if not quantum_models or not rivals:
        raise ValueError("A verdict needs a quantum model and a classical one. See `quantum=`.")
    classical_models = [name for name in result.on_side("classical") if name in rivals]

    gap = result.gap(quantum_models, rivals)
    if gap.low > 0:
        outcome = "quantum"
    elif gap.high < 0:
        outcome = "classical"
    else:
        outcome = "level"
    best_quantum = result.best(quantum_models)
    best_classical = result.best(classical_models or rivals)
    wins = outcome == "quantum"
    usable = [name for name in quantum_models if not result.models[name].entry.measured]
    if wins and usable and result.gap(usable, rivals).low > 0:
        model = result.best(usable)
    else:
        model = _plainest(result, classical_models, best_classical)
    learned = wins or result.beats_guessing()
    known = result.known_groups
    known_scores = {}
    if known is not None:
        names = [name for name in known.scores if result.models[name].group_feature]
        known_scores = known.scores[names].mean().to_dict()
        if not learned:  # The model can only be of use on known groups, so their score chooses it.
            model = _plainest(known, names, known.best(names))
    best_score = result.scores[[best_quantum, best_classical]].mean().max()
    verdict = Verdict(
        outcome=outcome,
        model=model,
        quantum=best_quantum,
        classical=best_classical,
        gap=gap,
        learned=learned,
        too_few=not learned and best_score > result.chance + PROMISING * (1 - result.chance),
        known_group_score=known_scores.get(model),
        unentangled=_unentangled_score(result, checked, best_quantum) if wins else None,
    )
    verdict.doubts = _doubts(result, checked, verdict)
    advice, *evidence = _reasons(verdict, result, checked)
    verdict.reasons = [advice, *verdict.doubts, *evidence]
    return verdict


def _plainest(result: Comparison, names: list[str], best: str) -> str:
    """The plainest of these models over which the best has only a small lead, within chance."""
    for name in PLAIN:
        if name in names:
            lead = result.gap([best], [name])
            if lead.low <= 0 and lead.estimate <= SMALL:
                return name
    return best


def _doubts(result: Comparison, checked: Audit, verdict: Verdict) -> list[str]:
    """Each pair of scores between which only the user can choose, the cautious one first."""
    score = result.text(result.scores[verdict.model].mean())
    doubts = []
    if verdict.known_group_score is not None:
        column = repr(checked.group_column)
        doubts.append(
            f"It scores {score} on new values of {column}, and "
            f"{result.text(verdict.known_group_score)} on more rows of the values in this table. "
            f"The saved model uses {column} where it knows the value. Any other row is predicted "
            "without it, and gets a caution. The comparison below is on new values: set `related` "
            'to "none" to change that.'
        )
    elif checked.relation is not None and result.shuffled is not None:
        doubts.append(
            f"It scores {score} on new {checked.relation.name}, and the best model scores "
            f"{result.text(result.shuffled)} on more rows of the same ones. We assumed new ones: "
            'set `related` to "none" to change that.'
        )
    if result.without_leakage is not None:
        them = "it" if len(checked.leaking) == 1 else "them"
        doubts.append(
            f"Possible target leakage in {listed(map(repr, checked.leaking), 5)}: the score is "
            f"{result.text(result.without_leakage)} without {them}, and {score} with {them}. "
            "Leave out with `ignore` whatever is not known before the target is."
        )
    if sizes := [column for column in checked.giveaways if column not in checked.leaking]:
        doubts.append(
            f"Possible target leakage: the pictures' size ({listed(map(repr, sizes), 5)}) predicts "
            "the class, so a model may have learned how each class was photographed."
        )
    return doubts


def _reasons(verdict: Verdict, result: Comparison, checked: Audit) -> list[str]:
    is_classical = verdict.model in result.on_side("classical")
    has_measured = any(model.entry.measured for model in result.models.values())
    why = WHY[verdict.outcome]
    measured_won = verdict.outcome == "quantum" and is_classical and has_measured
    if measured_won:
        why = "Your measured results did better, but cannot predict a row that was not measured."
    if measured_won and result.table().loc[verdict.model, "low"] <= result.chance:
        advice = (
            f"{why} The {verdict.model} is saved, but do not rely on it: it did not measurably "
            "beat guessing."
        )
    elif verdict.learned:
        advice = (
            f"Use the {verdict.model}. On rows it had not seen, "
            f"{_performance(result, checked, verdict.model)}. {why}"
        )
    elif verdict.known_group_score is not None:
        advice = (
            f"Use the {verdict.model}, but only for the values of {checked.group_column!r} in this "
            "table. On new values no model did measurably better than guessing."
        )
    elif verdict.too_few:
        best = result.scores[[verdict.quantum, verdict.classical]].mean().max()
        advice = (
            f"The best score is {result.text(best)}, but that could be luck, since "
            f"{_scarcest(result, checked)}. More of those would help, and more rows of the same "
            f"groups would not. The {verdict.model} is saved all the same."
        )
    else:
        advice = (
            "No model did measurably better than guessing, so do not rely on any. The "
            f"{verdict.model} is saved all the same. More rows or other measurements may help."
        )
    score = result.scores.mean().map(result.text)
    reasons = [
        advice,
        f"The best quantum model, the {verdict.quantum}, scored {score[verdict.quantum]}. The best "
        f"classical one, the {verdict.classical}, scored {score[verdict.classical]}. Guessing "
        f"scores {result.text(result.chance)}.",
        f"Allowing for chance, quantum is between {_points(verdict.gap.low)} and "
        f"{_points(verdict.gap.high)} (95% interval).{_why_wide(result, checked, verdict)}",
    ]
    is_chosen_here = verdict.learned or result.known_groups is None
    if (
        is_classical
        and is_chosen_here
        and verdict.model not in (verdict.quantum, verdict.classical)
    ):
        reasons.append(
            f"The {verdict.model} scored {score[verdict.model]}. That is within chance of the "
            f"{verdict.classical}, and it is the plainer model."
        )
    for name, model in result.models.items():
        if model.entry.measured:
            gap = result.gap([name], result.on_side("classical", "guess") or [verdict.classical])
            reasons.append(
                f"The {name} scored {score[name]}: between {_points(gap.low)} and "
                f"{_points(gap.high)} of the best classical model. It cannot predict new rows, "
                "which would have to be measured too."
            )
    if verdict.unentangled is not None:
        reasons.append(
            f"Without its entangling gates it scores {result.text(verdict.unentangled)}."
        )
    reasons.append(f"Tried: {listed(result.scores, 20)}.")
    if not all(model.entry.own for model in result.models.values()):
        reasons[-1] += f" {SEARCHED}"
    return reasons


def _performance(result: Comparison, checked: Audit, name: str) -> str:
    """A model's typical error, or its recalls and its lowest precision."""
    if result.recalls.empty:
        error = np.sqrt(np.mean((result.predictions[name] - checked.y) ** 2))
        return f"its typical error was {error:.3g}, against {checked.y.std():.3g} for the mean"
    recalls = [f"{share:.0%} of {str(label)!r}" for label, share in result.recalls[name].items()]
    counts = result.confusion(name, checked.y)
    precision = (np.diag(counts) / counts.sum()).dropna()
    return (
        f"it recognised {listed(recalls)}. When it said {str(precision.idxmin())!r}, it was right "
        f"{precision.min():.0%} of the time"
    )


def _points(gap: float) -> str:
    return f"{100 * min(abs(gap), 1):.1f} points {'ahead' if gap > 0 else 'behind'}"


def _why_wide(result: Comparison, checked: Audit, verdict: Verdict) -> str:
    if not verdict.is_inconclusive:
        return ""
    return f" That is too wide to tell: {_scarcest(result, checked)}."


def _scarcest(result: Comparison, checked: Audit) -> str:
    independent = checked.independent
    rare = "the data"
    if not result.recalls.empty:
        rare = f"the class {str(result.recalls.index[independent.argmin()])!r}"
    rows = "row or group" if independent.min() == 1 else "rows or groups"
    return f"{rare} has only {independent.min():,} independent {rows}"


def _unentangled_score(result: Comparison, checked: Audit, name: str) -> float | None:
    """The score on the same splits of a kernel's circuit without entanglement, if it has any."""
    candidate = result.models[name]
    if _quantum_kernel_in(candidate.model) is None:
        return None
    predicted = []
    for test in result.tests:  # Each split has its own columns, repetitions and trained weights.
        train = ~test
        X, y, groups = checked.X[train], checked.y[train], checked.unit[train]
        encoders: dict[Encoding, Encoder] = {}
        fitted = clone(candidate).fit(X, y, groups, encoders).model_
        kernel_model = _quantum_kernel_in(fitted)
        if kernel_model is None or not hasattr(kernel_model, "kernel_"):
            return None  # It is inside a search, which fits copies of it.
        product_map = unentangled(kernel_model.kernel_.circuit)
        if product_map is None:
            return None
        if product_map.constant:
            return result.chance
        control = replace(candidate, model=_with_map(fitted, kernel_model, product_map.circuit))
        predicted.append(control.fit(X, y, groups, encoders).predict(checked.X[test]))
    truth = np.concatenate([checked.y[test] for test in result.tests])
    return checked.score(np.concatenate(predicted), truth)


def _quantum_kernel_in(model: BaseEstimator) -> QuantumSVC | QuantumRegressor | None:
    kernels = (part for part in parts_of(model) if isinstance(part, QuantumSVC | QuantumRegressor))
    return next(kernels, None)


def _with_map(model: BaseEstimator, part: BaseEstimator, circuit: QuantumCircuit) -> BaseEstimator:
    """An unfitted copy of a model, in which this part has another feature map."""
    changed = clone(part).set_params(feature_map=circuit, reps=None, entanglement=None)
    if part is model:
        return changed
    steps = {name: changed for name, step in model.get_params().items() if step is part}
    return clone(model).set_params(**steps)
