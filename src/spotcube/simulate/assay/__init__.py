"""The third step of a simulation: what a platform measures of a tissue."""
