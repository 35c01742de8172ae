"""Simulate spatial transcriptomics data with known truth, and find out which method to trust."""

__version__ = "0.1.0"
