"""The regions of a tissue."""
