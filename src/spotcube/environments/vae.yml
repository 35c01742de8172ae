# provides: torch
name: spotcube-vae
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
  - jinja2=3.1.6
  - joblib=1.6.0
  - matplotlib-base=3.11.2
  - numba=0.63.1
  - pillow=12.3.0
  - plotly=7.1.0
  - pot=0.9.6.post1
  - pytorch-cpu=2.13.0
  - pyarrow=25.0.0
  - rdata=1.1.0
  - scikit-learn=1.9.1
  - seaborn-base=0.13.2
  - shapely=2.1.2
  - statsmodels=0.15.0
  - xlsxwriter=3.2.9
  - pip
  - pip:
      - graspologic-native==1.3.1
      - scanpro==0.4.1
variables:
  # All that these need is pinned above, so pip must add nothing.
  PIP_NO_DEPS: "1"
