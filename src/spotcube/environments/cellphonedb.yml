# provides: cellphonedb
name: spotcube-cellphonedb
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
  - scikit-learn=1.9.1
  - pip
  - pip:
      - cellphonedb==5.0.1
      - fbpca==1.0
      - geosketch==1.3
      - numpy-groupies==0.16.0
variables:
  # All that these need is pinned above, so pip must add nothing.
  PIP_NO_DEPS: "1"
