tissue:
  proportions: [acinar, alpha, beta, ductal]
  delta: 3
  lambda: 0.95
