"""Mocks of other vendors' backends and samplers, which count the jobs that they receive."""

from qiskit.primitives import BaseSamplerV2, StatevectorSampler
from qiskit.providers import BackendV2, Options
from qiskit.providers.basic_provider import BasicSimulator
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel


def build_readout_simulator():
    """Return Aer with enough readout error that a self-overlap is visibly below 1."""
    noise_model = NoiseModel(BasicSimulator().operation_names)
    noise_model.add_all_qubit_readout_error([[0.99, 0.01], [0.01, 0.99]])
    return AerSimulator(noise_model=noise_model, seed_simulator=0)


class MockDevice(BackendV2):
    """Returns counts and no per-shot memory. Like IonQ's backends, it has a noise_model option."""

    max_circuits = None

    def __init__(self, max_circuits=None, target=None):
        super().__init__(name="mock_device")
        self.max_circuits = max_circuits
        self.simulator = build_readout_simulator()
        self._target = target or BasicSimulator().target
        self.job_sizes = []
        self.job_options = []

    @property
    def target(self):
        return self._target

    @classmethod
    def _default_options(cls):
        return Options(shots=1024, noise_model="ideal")

    def run(self, circuits, **options):
        assert len(circuits) <= (self.max_circuits or len(circuits))
        self.job_sizes.append(len(circuits))
        self.job_options.append(options)
        job = self.simulator.run(circuits, shots=options["shots"])
        for experiment in job.result().results:
            self.format_experiment(experiment)
        return job

    def format_experiment(self, experiment):
        """Rewrite one circuit's result in the vendor's format."""


class BinaryMemoryDevice(MockDevice):
    """Returns counts and per-shot memory as binary strings."""

    def format_experiment(self, experiment):
        bit_count, data = experiment.header["memory_slots"], experiment.data
        data.counts = {f"{int(key, 16):0{bit_count}b}": n for key, n in data.counts.items()}
        data.memory = [bits for bits, count in data.counts.items() for _ in range(count)]
        experiment.header = {}


class MockSampler(BaseSamplerV2):
    """A sampler whose `backend` is only a name."""

    backend = "mock_qpu"

    def __init__(self):
        self.job_sizes = []

    def run(self, pubs, *, shots=None):
        job = StatevectorSampler(seed=0).run(pubs, shots=shots)
        self.job_sizes.append(sum(result.data.size for result in job.result()))
        return job
