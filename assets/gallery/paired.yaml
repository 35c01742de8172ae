platform: st
tissue:
  proportions: [acinar, alpha, beta, ductal]
  delta: 5
  lambda: 0.9
assay:
  gapless: true
  spots_across: 11
  subspots: 3
