# provides: STRIDE gensim scanpy
name: spotcube-stride
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - anndata=0.13.4
  - h5py=3.16.0
  - numpy=2.5.4  # newer than in the other environments, for gensim
  - pandas=2.3.3
  - pydantic=2.14.1
  - pyyaml=6.0.3
  - scipy=1.18.1
  - threadpoolctl=3.7.0
  - tqdm=4.70.1
  - gensim=4.4.0
  - matplotlib-base=3.11.2
  - numba=0.68.0
  - pytables=3.11.1
  - scanpy=1.12.4
  - scikit-learn=1.9.1
  - pip
  - pip:
      - stridespatial==1.0.4
variables:
  # STRIDE asks for gensim 3.8.3, which does not build on this Python.
  PIP_NO_DEPS: "1"
