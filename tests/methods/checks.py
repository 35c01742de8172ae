"""Comparisons of tables of shares, joined by id."""

import numpy as np

from spotcube.scoring.deconvolution import score


def distance(first, second):
    """The mean absolute difference; NaN if one table lacks a row or column of the other."""
    return np.abs((first - second).to_numpy()).mean()


def beats_the_mean_composition(shares, truth):
    return score(truth, shares)["jsd"] < score(truth, 0 * truth + truth.mean())["jsd"]
