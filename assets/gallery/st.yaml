n_cells: 8000
platform: st
tissue:
  proportions: [acinar, alpha, beta, ductal]
