# postBuild installs the package and the rest of its dependencies, which pyproject.toml lists.
name: celltransfer
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu=2.13.0  # PyPI's torch for Linux brings several GB of CUDA
  - jupyterlab>=4,<5
  - pip
