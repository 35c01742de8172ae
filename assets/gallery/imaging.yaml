n_cells: 8000
platform: imaging
tissue:
  proportions: [acinar, alpha, beta, ductal]
  lambda: 0.95
assay:
  genes: [PRSS1, GCG, INS, KRT19]
