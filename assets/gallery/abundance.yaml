tissue:
  kind: abundance
  pattern: artificial_diverse_overlap
  n_regions: 5
  arrangement: patches
