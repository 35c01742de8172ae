"""The share of each cell type in each spot."""
