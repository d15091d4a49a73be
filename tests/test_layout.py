"""Imports run one way, and the import paths of the first release are still the code's homes."""

import ast
import importlib
import importlib.metadata
import importlib.util
from pathlib import Path

import pytest

import qnb

ROOT = Path(qnb.__file__).parents[1]
MODULES = sorted(path.relative_to(ROOT) for path in ROOT.glob("qnb/**/*.py"))
FOUNDATIONS = {"_duplicates", "compiling", "memory", "parallel", "refusals", "settings", "splits"}
MAY_IMPORT = {
    "data": set(),
    "simulator": set(),
    "execution": {"simulator"},
    "models": {"simulator", "execution"},
    "analysis": {"data", "simulator", "execution", "models"},
    "cli": {"data", "execution", "analysis"},
    "__main__": {"cli"},
}
# Shown by the docs or the notebooks of 0.1.0.
RELEASED = {
    "analysis.audit": "audit",
    "analysis.candidates": "candidates",
    "analysis.clusters": "PAPER agreement cluster_scores compare_clusterers full_kmeans",
    "analysis.comparison": "compare",
    "analysis.denoising": "best_constant bit_flips bottleneck_bound depolarised ghz_bound "
    "ghz_states overlaps pure",
    "analysis.diagnostics": "diagnose",
    "analysis.draws": "nested_draws",
    "analysis.fitting": "fit_with_groups",
    "analysis.plots.classifiers": "agreement gram parities regions series",
    "analysis.plots.clusters": "cluster_map coupling_graph histogram panels score_plot",
    "analysis.plots.comparison": "lead scores",
    "analysis.plots.curves": "balance learning roc_paths",
    "analysis.plots.denoising": "fidelities training",
    "analysis.plots.inspection": "confusion trade_off variance",
    "analysis.plots.pictures": "frame pairs spot",
    "analysis.plots.style": "plain use",
    "analysis.prediction": "Inputs SavedModel write_predictions",
    "analysis.protocols": "sound_scores sound_split",
    "analysis.statement": "Statement",
    "analysis.threshold": "recall_threshold",
    "analysis.trial": "device_seconds device_trial in_words kernel_diagnostics",
    "analysis.verdict": "judge",
    "data.cache": "NotFetchedError folder",
    "data.discharge": "FEATURES PAIRS device_counts paper_split published_rows",
    "data.features": "SIZE_COLUMNS",
    "data.folders": "load_any load_unlabelled",
    "data.loading": "for_display",
    "data.pictures": "grey read",
    "execution.budget": "BudgetError estimate_seconds",
    "execution.noisy": "Noisy",
    "execution.sampled": "Local Sampled",
    "models.circuits": "MAPS PUBLISHED_WEIGHTS variational_circuit",
    "models.mitigation": "NoSignalError repair",
    "models.qaoa": "OPTIMIZERS MaxCut top_cut",
}


def imported(path):
    """The full name of everything that a module imports, inside its functions too."""
    package = ".".join(path.parent.parts)
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", MODULES, ids=Path.as_posix)
def test_imports_run_one_way(path):
    layer, names = path.with_suffix("").parts[1], list(imported(path))
    used = {name.split(".")[1] for name in names if name.startswith("qnb.")}
    assert used <= FOUNDATIONS | MAY_IMPORT.get(layer, set()) | {layer}
    if layer not in ("simulator", "execution", "models", "analysis"):
        assert not [name for name in names if name.startswith("qiskit")]


@pytest.mark.parametrize("path", RELEASED)
def test_a_released_path_is_public_and_the_home_of_its_code(path):
    module = importlib.import_module(f"qnb.{path}")
    package, _, name = module.__name__.rpartition(".")
    assert name in importlib.import_module(package).__all__
    for thing in (getattr(module, name) for name in RELEASED[path].split()):
        assert not callable(thing) or f"{thing.__module__}.".startswith(f"{module.__name__}.")


def test_version_equals_the_installed_metadata():
    assert qnb.__version__ == importlib.metadata.version("qnb")
