n_cells: 2000
platform: slideseq
tissue:
  proportions: [acinar, alpha, beta, ductal]
