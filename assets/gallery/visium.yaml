n_cells: 8000
platform: visium
tissue:
  proportions: [acinar, alpha, beta, ductal]
