n_cells: 30000
tissue:
  proportions: [acinar, alpha, beta, ductal]
  dimensions: 3
  slices: 4
  slice_axis: z
  delta: 15
  lambda: 0.9
