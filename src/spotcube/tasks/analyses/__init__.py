"""The analyses that every task has."""
