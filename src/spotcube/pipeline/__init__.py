"""Params, the plan, its stages and the one-machine runner."""
