"""Expression and composition on a finer grid than the spots."""
