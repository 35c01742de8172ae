"""Slides made by mixing real cells in the abundance patterns of synthspot (Sang-aram et al. 2024)."""
