# provides: tacco
name: spotcube-tacco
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
  - matplotlib-base=3.11.2
  - mkl-service=2.6.1
  - numba=0.63.1
  - pyamg=5.3.0
  - requests=2.34.2
  - scanpy=1.12.4
  - scikit-learn=1.9.1
  - sparse_dot_mkl=0.9.10
  - pip
  - pip:
      - tacco==0.5.0
variables:
  # All that these need is pinned above, so pip must add nothing.
  PIP_NO_DEPS: "1"
