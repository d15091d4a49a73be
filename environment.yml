# conda env create -f environment.yml && conda activate qnb
# Only Python comes from conda-forge, which lags on the Qiskit packages.
name: qnb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.14,<3.15  # As in .python-version: on 3.15, pip would compile scikit-image.
  - pip
  - pip:
      - -e .[test]
