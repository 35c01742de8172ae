# One method under several settings, ranked side by side.
demo: true
methods: [nnls, rctd, rctd_cells, dirichlet]
variants:
  rctd_doublet:
    method: rctd
    args: --doublet_mode doublet
grids:
  rctd:
    fc_cutoff_reg: [0.5, 1.0]
