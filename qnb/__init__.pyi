from .analysis.findings import conclude as conclude
from .analysis.findings import headline as headline
from .analysis.findings import note_data as note_data
from .analysis.learning import learning_curves as learning_curves
from .data.features import image_features as image_features
from .data.loading import example as example
from .data.loading import load as load
from .execution.registry import backend as backend
from .models.autoencoder import QuantumAutoencoder as QuantumAutoencoder
from .models.circuits import feature_map as feature_map
from .models.clustering.coresets import coreset as coreset
from .models.clustering.kmeans import CoresetKMeans as CoresetKMeans
from .models.kernels.estimators import QuantumRegressor as QuantumRegressor
from .models.kernels.estimators import QuantumSVC as QuantumSVC
from .models.kernels.estimators import RbfRegressor as RbfRegressor
from .models.kernels.estimators import RbfSVC as RbfSVC
from .models.kernels.gram import ProjectedKernel as ProjectedKernel
from .models.kernels.gram import QuantumKernel as QuantumKernel
from .models.variational.classifier import VariationalClassifier as VariationalClassifier

__version__: str
