"""Slides with known truth: synthspot, and cells -> tissue -> assay."""
