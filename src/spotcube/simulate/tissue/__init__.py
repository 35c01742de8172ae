"""The second step of a simulation: where each cell lies."""
