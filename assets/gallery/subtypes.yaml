tissue:
  proportions: {acinar: 2, activated_stellate: 1, quiescent_stellate: 1}
  subtypes:
    stellate: [activated_stellate, quiescent_stellate]
  delta: 8
  lambda: 0.95
