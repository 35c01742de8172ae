"""Metrics and rankings."""
