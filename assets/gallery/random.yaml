tissue:
  delta: 25
  lambda: 0.75
