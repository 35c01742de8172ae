"""Numerical code that several layers share."""
