# provides: rpy2
name: spotcube-seurat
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
  - r-base=4.5.3
  - r-sctransform=0.4.3
  - r-seurat=5.5.1
  - r-seuratobject=5.4.0
  - rdata=1.1.0
  - rpy2=3.6.8
