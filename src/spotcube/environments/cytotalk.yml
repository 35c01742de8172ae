# provides: pcst_fast
name: spotcube-cytotalk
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
  - pip
  - pip:
      - pcst-fast2==1.1.0 # a rebuild of pcst-fast, whose own wheels give wrong answers under NumPy 2
variables:
  # All that these need is pinned above, so pip must add nothing.
  PIP_NO_DEPS: "1"
