# provides: stlearn scanpy
name: spotcube-stlearn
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
  - numba=0.63.1
  - scanpy=1.12.4
  - scikit-learn=1.9.1
  - pip
  - pip:
      - stlearn==1.4.1
variables:
  # stLearn also asks for libraries of images and plots, which its smoothing never uses.
  PIP_NO_DEPS: "1"
