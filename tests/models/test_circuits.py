import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.circuit.library import raw_feature_vector

import qnb
from qnb.models.circuits import MAPS, own_map, resolve_parameters, variational_circuit
from tests.circuits import gram_by_qiskit


def test_z_zz_is_qiskits_zz_map():
    X = [[0.1, 0.5, 0.9], [0.2, 0.4, 1.0]]
    ours, theirs = qnb.feature_map("z_zz", 3), zz_feature_map(3, reps=1)
    assert gram_by_qiskit(ours, X, X) == pytest.approx(gram_by_qiskit(theirs, X, X))


@pytest.mark.parametrize("name", MAPS)
def test_default_reps_tell_rows_apart(name):
    assert gram_by_qiskit(qnb.feature_map(name, 2), [[0.1, 0.2]], [[0.7, 0.9]]) < 0.9


def test_bad_requests_name_the_cause():
    with pytest.raises(ValueError, match="Did you mean 'z_zz'"):
        qnb.feature_map("zzz", 2)
    with pytest.raises(ValueError, match="not 1 feature"):
        qnb.feature_map("z_zz", 1)
    with pytest.raises(ValueError, match="reps"):
        qnb.feature_map("z", 2, reps=0)
    with pytest.raises(ValueError, match="takes 2 features"):
        variational_circuit("paper10", 3)
    with pytest.raises(ValueError, match="reps"):  # It would read no feature.
        variational_circuit("general", 3, reps=0)


@pytest.mark.parametrize("n_features", [1, 2, 5, 100])
def test_the_general_circuit_reads_every_feature_on_few_qubits(n_features):
    circuit = variational_circuit("general", n_features)
    assert circuit.num_qubits <= 4
    assert sum(p.name.startswith("x[") for p in circuit.parameters) == n_features


def build_circuit(names):
    circuit = QuantumCircuit(1)
    for name in names.split():
        circuit.ry(Parameter(name), 0)
    return circuit


@pytest.mark.parametrize(
    ("n_features", "columns", "inputs", "weights"),
    [
        (2, ["b", "a"], "b a", "w_2 w_10"),
        (2, ["x[1]", "x[0]"], "x[1] x[0]", ""),
        (2, ["c", "d"], "a b", ""),
        (3, [], "x[0] x[2] x[10]", "layer1_q2 layer1_q10 layer2_q0 layer10_q0"),
        (None, ["b", "c", "a"], "b a", "w"),
        (None, ["a", "b", "c"], "x[0] x[1]", "a b"),
        (None, ["a", "c", "d"], "a b", ""),
    ],
)
def test_resolve_parameters(n_features, columns, inputs, weights):
    resolved = resolve_parameters(build_circuit(f"{weights} {inputs}"), n_features, columns)
    assert [" ".join(p.name for p in group) for group in resolved] == [inputs, weights]


@pytest.mark.parametrize(
    ("names", "columns", "message"),
    [
        ("a b", ["b", "c"], "no column is named 'a'"),
        ("p2 p10", [], "Qiskit puts p10 before p2"),
        ("x[0] x[1] x[2]", [], "3 are inputs"),
        ("a b c", [], "0 are inputs"),
        ("a", [], "1 parameters"),
    ],
)
def test_ambiguous_inputs_raise(names, columns, message):
    with pytest.raises(ValueError, match=message):
        resolve_parameters(build_circuit(names), 2, columns)


def test_feature_map_weights_are_in_numerical_order():
    circuit = own_map(build_circuit("x[0] w_2 w_10"), 1, ()).circuit
    assert [item.params[0] for item in circuit.data] == list(circuit.parameters)


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_row_of_zeros_has_equal_amplitudes_at_any_depth(depth):
    circuit = raw_feature_vector(4)
    for _ in range(depth):
        circuit = QuantumCircuit(2).compose(circuit.to_instruction())
    states = qnb.backend("ideal").statevectors(
        own_map(circuit, 4, ()), [[0] * 4, [0, 3e-9, 0, 4e-9]]
    )
    np.testing.assert_allclose(states, [[0.5] * 4, [0, 0.6, 0, 0.8]], atol=1e-7)


def test_whole_floats_are_counts():
    assert qnb.feature_map("z_zz", 3.0, reps=2.0).num_qubits == 3
    assert variational_circuit("general", 3.0, reps=1.0).num_parameters == 12
