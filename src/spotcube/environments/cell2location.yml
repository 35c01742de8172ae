# provides: cell2location scvi torch
name: spotcube-cell2location
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - anndata=0.13.4
  - h5py=3.16.0
  - numpy=2.3.5
  - pandas=2.3.3
  - pydantic=2.14.1
  - pyyaml=6.0.3
  - scipy=1.18.1
  - threadpoolctl=3.7.0
  - tqdm=4.70.1
  - docrep=0.3.2
  - lightning=2.6.6
  - matplotlib-base=3.11.2
  - ml-collections=1.0.0
  - mudata=0.3.10
  - numba=0.63.1
  - pyro-ppl=1.9.1
  - pytorch-cpu=2.13.0
  - rich=15.0.0
  - scanpy=1.12.4
  - scikit-learn=1.9.1
  - scikit-misc=0.5.2
  - sparse=0.19.2
  - xarray=2026.9.0
  - pip
  - pip:
      - cell2location==0.1.5
      - scvi-tools==1.5.1
variables:
  # All that these need is pinned above, so pip must add nothing.
  PIP_NO_DEPS: "1"
