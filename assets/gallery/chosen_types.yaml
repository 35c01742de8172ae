tissue:
  proportions: {acinar: 3, ductal: 2, alpha: 2, beta: 2, endothelial: 1}
  patterned: [endothelial]
  shared:
    islet: [alpha, beta]
  delta: 6
  lambda: 1
