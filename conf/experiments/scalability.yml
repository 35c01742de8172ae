# Spotless' grid of spots by genes, with a reference of 5,000 cells. Add --sc_input.
mode: scalability
preset: silver
scalability:
  spots: [100, 1000, 5000, 10000]
  genes: [5000, 10000, 20000, 30000]
  cells: 5000
